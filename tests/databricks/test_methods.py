"""Every method that reaches the warehouse, through one real server."""

import json
import shutil
from pathlib import Path

from tests.support.databricks.fixtures import ENDLESS
from tests.support.runs import statuses
from tests.support.server import b64, until, write_files

PROJECT = Path(__file__).parents[1] / "projects" / "databricks"
EXTRAS = {
    "macros/count.sql": "{% macro count() %}{{ print(run_query('select * from merged') | length) }}{% endmacro %}",
    "models/unit.yml": """unit_tests: [{name: passes_through, model: clustered, expect: {rows: [{id: 7}]},
      given: [{input: "ref('current_orders')", rows: [{id: 7, customer: "it's"}]}]}]""",
    "tests/small_ids.sql": "{{ config(store_failures=true) }} select id from {{ ref('merged') }} where id > 99",
}


def test_every_method(serve, databricks_output, tmp_path):
    shutil.copytree(PROJECT, tmp_path, dirs_exist_ok=True)
    profile = {"lakehouse": {"target": "dev", "outputs": {"dev": {**databricks_output, "threads": 2}}}}
    write_files(tmp_path, {**EXTRAS, "profiles.yml": json.dumps(profile)})
    server = serve(tmp_path)
    assert server.wait_until_ready()["diagnostics"] == []
    schema = databricks_output["schema"]

    def outcomes(method, **params):
        data = server.task(method, **params)
        return set(statuses(data).values()), [result["message"] for result in data["results"]]

    built, messages = outcomes("build")
    assert built == {"success", "pass"}, messages
    server.rows(f"drop schema {schema}_dbt_test__audit cascade")
    for method, select in (("seed", "orders"), ("run", "current_orders merged"), ("snapshot", "history")):
        assert outcomes(method, select=select, vars={"round": 2})[0] == {"success"}
    assert outcomes("test", select="unique_merged_id")[0] == {"pass"}
    assert outcomes("cli_args", cli="run --select appended --empty")[0] == {"success"}
    assert outcomes("source-freshness")[0] == {"warn"}
    assert server.task("compile", select="merged")["results"]
    assert "4" in [record["message"] for record in server.task("run-operation", macro="count")["logs"]]
    assert server.task("docs.generate")["state"] == "success"
    catalog = json.loads((tmp_path / "target" / "catalog.json").read_text())
    assert catalog["nodes"]["model.lakehouse.merged"]["columns"]["amount"]["type"] == "double"

    query = "select id, customer from {{ ref('merged') }} order by id"
    assert f"`{schema}`.`merged`" in server.compiled(query)
    table = server.sql("run_sql", query, limit=2)["table"]
    assert (table["column_types"], table["truncated"]) == (["BIGINT", "STRING"], True)
    assert table["rows"] == [[1, "Changed"], [2, "back\\slash"]]
    assert server.rows("with a as (select 1 as x), b as (select 2) select * from b", cte="a") == [[1]]
    assert server.rows("select count(*) from {{ ref('history') }}", commit=False) == [[5]]
    assert server.error("run_sql", sql=b64("delete from merged"), commit=False).code == 10003
    compiled = server.call("compile_sql", sql=b64("{% do run_query('delete from merged') %}"))
    assert compiled["data"]["left_out"] == ["delete from merged"]
    assert server.error("run_sql", sql=b64(ENDLESS), timeout_seconds=0.2).code == 10008
    token = server.call("run_sql", sql=b64(ENDLESS), wait=False)["request_token"]
    until(lambda: server.call("poll", request_token=token)["state"] == "running")
    server.call("kill", task_id=token)
    assert server.finish(token)["state"] == "killed"

    assert "nope" in server.sql("check_sql", "select nope from {{ ref('merged') }}")["diagnostics"][0]["message"]
    items = server.sql("complete", "select cu from {{ ref('merged') }}", line=1, column=10)["items"]
    assert "customer" in [item["label"] for item in items]
    assert server.sql("definition", query, line=1, column=36)["file"].endswith("merged.sql")
    assert server.call("lineage", model="merged", column="id", direction="upstream")["data"]["edges"]
    assert schema in str(server.call("schemas")["data"]["schemas"])
    assert "merged" in str(server.call("tables", schema=schema)["data"]["tables"])
    assert len(server.call("resolve", schema=schema, table="merged")["data"]["columns"]) == 5
    assert "merge into" in str(server.call("specify", select="merged")["data"]["steps"])
