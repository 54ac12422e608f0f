"""How the server finds its project and its settings, and what it leaves alone."""

import subprocess
import sys

import duckdb
import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

from rpc_server import Workspace
from rpc_server.errors import ConfigError
from rpc_server.lsp.positions import Lines
from rpc_server.lsp.settings import Settings, project_above, project_near
from tests.support.lsp import EditorSession
from tests.support.server import until, write_files, write_project

A, B = "models/a.sql", "models/b.sql"
FILES = {A: "select {{ var('n', 1) }} as n", B: "select n from {{ ref('a') }}"}
TWO_TARGETS = """
shop:
  target: dev
  outputs:
    dev: {type: duckdb, path: shop.duckdb, schema: dev}
    prod: {type: duckdb, path: shop.duckdb, schema: prod}
"""


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_projects_in_subfolders_are_found_and_typing_changes_nothing(tmp_path):
    first, _ = (write_project(tmp_path / "data" / name, FILES) for name in ("first", "second"))
    typed = "{{ log('noise', info=true) }}{{ print('noise') }}{% do run_query('create table t (n int)') %}select wrong"
    write_files(first, {"models/s.yml": "sources: [{name: main, tables: [{name: raw}]}]"})
    duckdb.connect(first / "shop.duckdb").execute("create table raw (kept int)").close()
    before = snapshot(tmp_path)
    with EditorSession(tmp_path, workspace_folders=[types.WorkspaceFolder(tmp_path.as_uri(), "all")]) as editor:
        assert [each.name for each in editor.request("workspace/symbol", types.WorkspaceSymbolParams("b"))] == ["b"]
        assert editor.definition(f"data/second/{B}", "select ▸n") == [f"data/second/{A}:1:n"]
        editor.type(f"data/first/{B}", typed)
        editor.diagnostics(f"data/first/{B}", 1)
        # A request does not wait for a warehouse that is slow to answer.
        items = until(lambda: editor.complete(f"data/first/{B}", "select kep▸ from {{ source('main', 'raw') }}"))
        assert items[0].label == "kept"
        # As dbt would, while the editor is open.
        duckdb.connect(first / "shop.duckdb").close()
    assert snapshot(tmp_path) == before


def test_a_project_that_does_not_load_is_reported_and_then_served(tmp_path):
    write_project(tmp_path, FILES | {"dbt_project.yml": "name: shop\nprofile: [shop"})
    with EditorSession(tmp_path, root_path=str(tmp_path), client=types.ClientCapabilities()) as editor:
        assert "does not load" in editor.diagnostics("dbt_project.yml", 1)[0].message
        assert editor.hover(B, "select ▸n") is None
        with pytest.raises(JsonRpcException, match="does not load"):
            editor.execute("rpc-server.compile", editor.uri(B))
        write_project(tmp_path)
        editor.diagnostics("dbt_project.yml", 0)
        assert "a.n: INTEGER" in editor.hover(B, "select ▸n")


def test_flags_and_options_reach_previews_and_builds(tmp_path):
    write_project(tmp_path, FILES | {"profiles.yml": TWO_TARGETS})
    with Workspace.open(tmp_path, target="prod", target_path="prod", vars={"n": 7}, watch=False) as production:
        production.build()
    options = {"state": "prod", "vars": {"n": 2}}
    with EditorSession(tmp_path, "--defer", client="neovim@v0.11.0", initialization_options=options) as editor:

        def preview():
            return editor.execute("rpc-server.preview", editor.uri(B))["table"]["rows"]

        assert preview() == [[7]]
        shown = until(lambda: editor.client.shown_documents)[0]
        with open(to_fs_path(shown.uri)) as file:
            assert file.read() == "n\n-\n7\n(1 row)\n"
        built = editor.execute("rpc-server.build", editor.uri(A))
        assert [(each["unique_id"], each["status"]) for each in built["results"]] == [("model.shop.a", "success")]
        assert preview() == [[2]]


def test_the_missing_extra_is_named():
    code = "import sys; sys.modules['pygls'] = None; from rpc_server.cli.main import main; sys.exit(main(['lsp']))"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert ended.stderr.endswith("pip install 'rpc-server[lsp]'\n")


def test_options_may_be_spelled_in_three_ways_and_a_wrong_one_is_refused(tmp_path):
    options = {"favorState": True, "project-dir": "dbt", "profiles_dir": "", "vars": []}
    expected = Settings(target="ci", favor_state=True, project_dir=str(tmp_path / "dbt"))
    assert Settings(target="ci").with_options(options, tmp_path) == expected
    for wrong, said in (({"taget": "ci"}, "taget"), ({"threads": "4"}, "threads"), ("ci", "an object")):
        with pytest.raises(ConfigError, match=said):
            Settings().with_options(wrong, tmp_path)


def test_an_installed_package_is_no_project(tmp_path):
    write_files(tmp_path, dict.fromkeys(("a/dbt_packages/p/dbt_project.yml", "b/c/dbt_project.yml"), ""))
    write_files(tmp_path, {"b/c/dbt_packages/p/dbt_project.yml": ""})
    assert project_near(tmp_path) == project_above(tmp_path / "b/c/dbt_packages/p/models") == tmp_path / "b/c"


@pytest.mark.parametrize(("encoding", "units"), [("utf-8", 6), ("utf-16", 3), ("utf-32", 2)])
def test_positions_count_in_the_clients_units(encoding, units):
    lines = Lines("a\f\u2028\r\né😀x\ry", encoding)
    assert lines.position(2, 3) == types.Position(1, units)
    assert lines.place(types.Position(1, units)) == (2, 3)
    assert lines.place(types.Position(9, 9)) == (3, 2)
