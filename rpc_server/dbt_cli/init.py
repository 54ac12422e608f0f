"""`rpc-dbt init`: a new project that builds at once on DuckDB, or a profile for a project that has none."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rpc_server.config import Options
from rpc_server.config.loading import read_project_file
from rpc_server.config.options import PROFILES_FILE, PROJECT_FILE
from rpc_server.dbt_cli.log import EventLog
from rpc_server.errors import Error
from rpc_server.files import read_text
from rpc_server.yamlio import load_yaml

_FILES = {
    PROJECT_FILE: """\
name: NAME
version: "1.0.0"
profile: PROFILE

clean-targets: [target, dbt_packages]

models:
  NAME:
    +materialized: view
""",
    "models/orders.sql": """\
select 1 as order_id, 'tea' as product, 4 as amount
union all
select 2, 'tea', 6
union all
select 3, 'cake', 5
""",
    "models/product_sales.sql": """\
{{ config(materialized='table') }}

select product, sum(amount) as revenue
from {{ ref('orders') }}
group by product
""",
    "models/properties.yml": """\
models:
  - name: orders
    description: One row for each order.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
""",
    ".gitignore": "target/\ndbt_packages/\nlogs/\n*.duckdb\n*.duckdb.wal\n.env\n",
}
_FOLDERS = ("analyses", "macros", "seeds", "snapshots", "tests")
_PROFILE = """\
PROFILE:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: dev.duckdb
      threads: 4
"""


def init(options: Options, settings: Mapping[str, Any], log: EventLog) -> int:
    """Create what is missing. No file is ever overwritten."""
    folder, name = options.find_project_dir(os.environ), settings.get("project_name")
    try:
        if name is None and (folder / PROJECT_FILE).exists():
            profile = options.profile or read_project_file(options, os.environ).get("profile", str, folder.name)
        else:
            name = _checked(name or (input("Name of the new project: ").strip() if sys.stdin.isatty() else ""))
            folder, profile = (
                Path(options.project_dir or options.working_dir).absolute() / name,
                options.profile or name,
            )
            _write_project(folder, name, profile)
            log.send("Note", "info", f"Created the project '{name}' in {folder}.")
        if not settings.get("skip_profile_setup"):
            log.send("Note", "info", _ensure_profile(options, folder, profile))
    except OSError as error:
        raise Error(f"Cannot write {error.filename}: {error.strerror}.") from None
    log.send("Note", "info", f"Next: run `rpc-dbt build` in {folder}.")
    return 0


def _checked(name: str) -> str:
    if not re.fullmatch(r"[^\d\W]\w*", name) or name == "dbt":
        raise Error(f"Name the project with letters, digits and underscores, as in `rpc-dbt init shop`, not '{name}'.")
    return name


def _write_project(folder: Path, name: str, profile: str) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise Error(f"{folder} already exists. Choose another name.")
    for each in ("models", *_FOLDERS):
        (folder / each).mkdir(parents=True)
    for path, text in _FILES.items():
        (folder / path).write_text(_filled(text, NAME=name, PROFILE=profile), encoding="utf-8")


def _ensure_profile(options: Options, folder: Path, profile: str) -> str:
    """Write a DuckDB profile unless the user has one of this name, and return a sentence that says which."""
    for file in options.profile_files(os.environ, folder):
        if file.exists() and profile in (load_yaml(read_text(file), str(file)) or {}):
            return f"It uses the profile '{profile}' in {file}."
    if options.profile:
        raise Error(f"There is no profile named '{profile}'. Leave --profile out to get one for DuckDB.")
    file = Path(options.profiles_dir or folder) / PROFILES_FILE
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a", encoding="utf-8") as stream:
        stream.write(("\n" if stream.tell() else "") + _filled(_PROFILE, PROFILE=profile))
    return f"Wrote the profile '{profile}', for DuckDB, to {file}. Change it to use another warehouse."


def _filled(text: str, **values: str) -> str:
    """Return the text with each placeholder as a quoted YAML string, since a name such as `no` would be a boolean."""
    return re.sub("|".join(values), lambda found: json.dumps(values[found[0]]), text)
