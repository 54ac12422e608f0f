"""The compile that follows each load, on a warehouse that cannot roll back and that bills for being woken."""

from rpc_server.cancellation import Scope
from tests.support.server import b64, write_project


def test_starting_saving_and_typing_send_nothing(serve, databricks_output, bed, tmp_path):
    files = {
        "models/m.sql": "{% do run_query('create table made as select 1 as id') %} select 1 as id",
        "models/asks.sql": "select {{ run_query('select 41 + 1')[0][0] if execute }} as n",
        "models/grows.sql": "{{ config(materialized='incremental') }} select {{ is_incremental() }} as a",
        "models/sources.yml": "sources: [{name: raw, tables: [{name: events}]}]",
    }
    server = serve(write_project(tmp_path, files, databricks_output))
    assert server.wait_until_ready()["diagnostics"] == []
    server.call("reload")
    server.wait_until_ready()
    server.call("check_sql", sql=b64("select nope from {{ source('raw', 'events') }}"))
    assert bed.statements == []

    assert server.call("compile_sql", sql=b64(files["models/asks.sql"]))["data"]["compiled_sql"] == "select 42 as n"
    assert server.call("tables", schema=databricks_output["schema"])["data"]["tables"] == []
    assert server.task("run")["state"] == "success"
    assert server.rows("select id from made") == [[1]]


def test_unasked_look_ups_go_to_unity_catalog_and_wake_no_warehouse(bed, adapter):
    bed.execute(f"create table {adapter.schema}.events (id bigint)")
    with adapter.browsing_session(Scope()) as session:
        events = session.get_relation("main", adapter.schema, "Events")
        assert [(column.name, column.dtype) for column in session.get_columns(events)] == [("id", "bigint")]
        assert session.list_relations("main", adapter.schema) == [events]
        assert session.get_relation("main", adapter.schema, "absent") is None
    assert (events.is_table, bed.statements, bed.rest.sent("/token")) == (True, [], [])
