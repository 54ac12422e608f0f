"""`rpc-server demo`: the example project, copied, built and served."""

from __future__ import annotations

import argparse
import base64
import json
import shutil
import tempfile
from functools import partial
from pathlib import Path

from rpc_server.cli import flags, serve
from rpc_server.config import Options
from rpc_server.errors import Error
from rpc_server.workspace import Workspace

EXAMPLE = Path(__file__).parent.with_name("example")
QUERY = "select * from {{ ref('product_sales') }} order by revenue desc limit 5"
# Left in the copy by a first start whose build succeeded.
_BUILT = ".built"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dir", type=Path, help="keep the copy here, with your edits (default: a temporary folder)")
    flags.add_server_flags(parser)


def run(args: argparse.Namespace) -> int:
    if args.dir:
        return _serve_copy(args, args.dir.resolve())
    with tempfile.TemporaryDirectory(prefix="rpc-server-demo-", ignore_cleanup_errors=True) as folder:
        return _serve_copy(args, Path(folder))


def _serve_copy(args: argparse.Namespace, folder: Path) -> int:
    if not (folder / _BUILT).exists():
        if folder.exists() and any(folder.iterdir()):
            raise Error(f"{folder} is not empty, and is not a demo that was built before. Name a new folder.")
        shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    # Named outright, so that the user's own DBT_* variables cannot point the demo at a real warehouse.
    options = Options(folder, folder, profile="shop", target="dev", target_path="target")
    if not (folder / _BUILT).exists():
        _build(options)
        (folder / _BUILT).touch()
    return serve.serve(args, options, partial(_greet, folder))


def _greet(folder: Path, workspace: Workspace, url: str, token: str | None) -> None:
    params = {"sql": base64.b64encode(QUERY.encode()).decode()} | (
        {"wait": True} if workspace.services.policy.dbt_rpc else {}
    )
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "run_sql", "params": params})
    header = ' -H "Authorization: Bearer $TOKEN"' if token else ""
    print(
        f"\nThe example project is built, in {folder}. Edits to it show in the next answer.\n\n"
        f"Open the scratch tab at {url}/\n\n"
        f"Or run `{QUERY}` from a shell:\n\n"
        f"  curl -s {url}/jsonrpc{header} -d '{request}'\n",
        flush=True,
    )


def _build(options: Options) -> None:
    with Workspace(options) as workspace:
        # The seeds stand in for a loader's tables, and the models reach them as sources, so they must come first.
        for method, params in (("seed", {}), ("build", {"exclude": "resource_type:seed"})):
            if (outcome := workspace.call(method, **params))["state"] != "success":
                log = "\n".join(entry["message"] for entry in outcome["logs"])
                raise Error(f"The example project did not build.\n{log}")
