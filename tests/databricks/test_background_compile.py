"""The compile that follows each load, on a warehouse that cannot roll back."""

from tests.support.server import write_project


def test_a_templates_write_is_refused_and_reported(serve, databricks_output, tmp_path):
    files = {"models/m.sql": "{% do run_query('create table made as select 1 as id') %} select 1 as id"}
    server = serve(write_project(tmp_path, files, databricks_output))
    diagnostics = server.wait_until_ready()["diagnostics"]
    assert server.call("tables", schema=databricks_output["schema"])["data"]["tables"] == []
    assert [each["unique_id"] for each in diagnostics] == ["model.shop.m"]

    assert server.task("run")["state"] == "success"
    assert server.rows("select id from made") == [[1]]
