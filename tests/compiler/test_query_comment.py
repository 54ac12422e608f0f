import json

import pytest

from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.context.invocation import Invocation
from rpc_server.errors import CompilationError, DatabaseError
from tests.support.project import PROJECT, Loaded

COMMENT = "{{ team() }}\n{{ connection_name }}\n{{ node.config.materialized }}{{ node.lacking }}\n{{ var('v', 1) }} /*"
SENT = "/* data\nrpc.shop.request\nview\n1 / * */"


@pytest.fixture(params=["duckdb", "postgres"])
def load(request, tmp_path):
    output = {"type": "duckdb"} if request.param == "duckdb" else request.getfixturevalue("postgres_output")
    files = {
        "profiles.yml": json.dumps({"shop": {"target": "dev", "outputs": {"dev": output}}}),
        "macros/team.sql": "{% macro team() %}data{% endmacro %}",
        "models/inner.sql": "{{ config(materialized='ephemeral') }}select 1 as id",
    }
    loaded = []

    def load(setting):
        project_file = f"{PROJECT}query-comment: {json.dumps(setting)}\n"
        loaded.append(Loaded(tmp_path, {**files, "dbt_project.yml": project_file}))
        return loaded[-1].project

    yield load
    for each in loaded:
        each.loader.close()


def run(project, text):
    compiler = Compiler(project, Invocation(Scope()))
    with project.adapter.session(Scope()) as session:
        sql = compiler.compile(compiler.request_node(text), session).sql
        return sql, json.loads(bytes(session.run(sql, limit=5).rows))


@pytest.mark.parametrize("append", [False, True])
def test_the_warehouse_sees_the_comment_and_the_caller_does_not(load, append):
    project = load({"comment": COMMENT, "append": append})
    sql, [[seen]] = run(project, "select 1; select current_query();")
    assert "/*" not in sql
    assert SENT in seen
    assert (seen.index(SENT) > seen.index("current_query")) == append
    assert SENT in run(project, "select current_query() from {{ ref('inner') }}")[1][0][0]


@pytest.mark.parametrize("text", ["select 1,\n  2,\n  nope\nfrom (select 1) t", "select\n1 +\n from from", "select (1"])
def test_errors_keep_their_place(load, text):
    def failure(setting):
        with pytest.raises(DatabaseError) as caught:
            run(load(setting), text)
        return caught.value.message, caught.value.data.get("position")

    assert failure(COMMENT) == failure({"comment": COMMENT, "append": True}) == failure(None)


@pytest.mark.parametrize("setting", [None, {"append": True}, "{{ '' }}"])
def test_no_comment_is_sent_unless_the_project_gives_one(load, setting):
    assert "/*" not in run(load(setting), "select current_query()")[1][0][0]


def test_a_comment_cannot_end_itself(load):
    with pytest.raises(CompilationError, match="cannot hold") as caught:
        run(load("*/ drop table t; /*"), "select 1")
    assert (caught.value.file, caught.value.line) == ("dbt_project.yml", 3)
