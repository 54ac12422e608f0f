"""The built-in macros, relations, columns and query results give the SQL that real dbt gives."""

import json
import shutil
from pathlib import Path

import pytest

from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.context.invocation import Invocation
from tests.support.dbt import run_dbt
from tests.support.warehouse import Warehouse

PROJECT = Path(__file__).parents[1] / "projects" / "builtins"


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_same_sql_as_dbt(engine, tmp_path, request):
    shutil.copytree(PROJECT, tmp_path, dirs_exist_ok=True)
    output = {"type": "duckdb", "path": "shop.duckdb"}
    if engine == "postgres":
        output = request.getfixturevalue("postgres_output")
    with Warehouse(tmp_path, output) as warehouse:
        warehouse.rows("create table existing (a int, b varchar(10), c numeric(12,2), d text, e int[], f timestamptz)")
        project = warehouse.load()
        compiler = Compiler(project, Invocation(Scope(), "compile"))
        with project.adapter.session(Scope()) as session:
            ours = {key: compiler.compile(node, session).sql for key, node in project.manifest.nodes.items()}

    run_dbt(tmp_path, "compile")
    nodes = json.loads((tmp_path / "target" / "manifest.json").read_text())["nodes"]
    assert ours.keys() == nodes.keys()
    for key, node in nodes.items():
        assert ours[key].split() == node["compiled_code"].split(), key
