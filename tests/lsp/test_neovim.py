"""A real Neovim, with no plug-in, edits a project through the language server."""

import json
import os
import subprocess
from pathlib import Path

from rpc_server import Workspace
from tests.support.editor import SHOP
from tests.support.lsp import COMMAND
from tests.support.server import write_project

REPORT = "select\r\n  '😀é' as face, oder_id\r\nfrom {{ ref('orders') }}\r\n"


def test_neovim_mends_a_mistake_and_renames(tmp_path):
    shop = write_project(tmp_path / "shop", SHOP | {"models/report.sql": REPORT})
    homes = {f"XDG_{name}_HOME": str(tmp_path / name) for name in ("CONFIG", "DATA", "CACHE", "STATE")}
    ended = subprocess.run(
        ["nvim", "--headless", "--clean", "-n", "-S", Path(__file__).with_name("neovim.lua")],
        cwd=shop,
        env=os.environ | homes | {"SERVER": json.dumps(COMMAND)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=180,
    )
    seen = json.loads(ended.stdout)
    assert "error" not in seen, ended.stderr
    assert (seen["marked"], seen["completion"]) == ("oder_id", "order_id")
    assert "orders.order_id: integer" in seen["hover"]
    assert Path(seen["definition"]) == shop / "models/stg_orders.sql"
    renamed = REPORT.replace("oder_id", "order_key").replace("orders", "sales")
    assert (shop / "models/report.sql").read_bytes() == renamed.encode()
    assert not (shop / "models/orders.sql").exists()
    with Workspace.open(shop, watch=False) as workspace:
        assert {each["status"] for each in workspace.build(select="+report")["results"]} == {"success", "pass"}
