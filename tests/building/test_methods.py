"""The project methods that do not depend on the engine."""

import pytest

from tests.support.runs import messages, only, statuses
from tests.support.server import write_project

FILES = {
    "selectors.yml": "selectors: [{name: nightly, definition: 'tag:nightly'}]",
    "seeds/raw.csv": "id,colour\n1,teal\n",
    "models/staging/orders.sql": """{{ config(tags='nightly', materialized=var('kind', 'view')) }}
        select {{ var('n', 1) }} as id""",
    "models/inlined.sql": "{{ config(materialized='ephemeral') }} select 1 as id",
    "models/schema.yml": "sources: [{name: app, tables: [{name: events}]}]",
    "analyses/idea.sql": """{% if var('write', false) %}{% do run_query('create table left_over (id int)') %}{% endif %}
        select * from {{ ref('orders') }}""",
    "macros/operations.sql": """
        {% macro note(text) %}
          {% call statement() %}create table notes as select '{{ text }}' as text{% endcall %}
        {% endmacro %}
        {% macro refuse() %}{{ exceptions.raise_compiler_error('No: ' ~ flags.WHICH) }}{% endmacro %}""",
}


@pytest.fixture(scope="module")
def server(module_serve, tmp_path_factory):
    return module_serve(write_project(tmp_path_factory.mktemp("methods"), FILES), "--no-watch")


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"output": "name"}, ["inlined", "orders", "raw", "app.events"]),
        ({"output": "selector", "select": "orders source:*"}, ["shop.staging.orders", "source:shop.app.events"]),
        ({"output": "path", "resource_types": ["analysis", "seed"]}, ["analyses/idea.sql", "seeds/raw.csv"]),
        ({"output": "name", "models": "*", "exclude": "inlined"}, ["orders"]),
        (
            {"selector": "nightly", "output_keys": ["name", "config.materialized"], "vars": {"kind": "table"}},
            [{"name": "orders", "config.materialized": "table"}],
        ),
    ],
)
def test_list(server, params, expected):
    assert server.call("list", **params)["output"] == expected


def test_list_gives_dbts_keys_and_refuses_what_makes_no_sense(server):
    (found,) = server.task("list", select="orders")["output"]
    keys = "name resource_type package_name original_file_path unique_id alias config tags depends_on"
    assert set(found) == set(keys.split())
    assert server.error("list", models="a", select="b").data["param"] == "models"
    assert "'modle'" in server.error("list", resource_types="modle").message


def test_compile_writes_sql_and_nothing_in_the_warehouse(server):
    assert statuses(server.task("compile", vars={"write": True})) == dict.fromkeys(["idea", "orders", "raw"], "success")
    assert server.rows("select count(*) from duckdb_tables() where table_name = 'left_over'") == [[0]]
    assert only(server.task("compile", select="inlined"))["node"]["compiled_sql"].strip() == "select 1 as id"
    assert (server.project_dir / "target/compiled/shop/analyses/idea.sql").read_text().endswith('"main"."orders"')
    nodes = server.task("get-manifest")["manifest"]["nodes"]
    assert nodes["model.shop.orders"]["compiled_code"].strip() == "select 1 as id"


def test_vars_reach_configs_for_one_request_only(server):
    node = only(server.task("cli_args", cli="run --selector nightly --vars '{kind: table}'", vars={"n": 2}))["node"]
    assert (node["config"]["materialized"], node["compiled_sql"].strip()) == ("table", "select 2 as id")
    assert only(server.task("run"))["node"]["config"]["materialized"] == "view"


def test_seed_can_show_its_rows(server):
    assert any("1  | teal" in line for line in messages(server.task("seed", show=True)))


def test_run_operation(server):
    data = server.task("run-operation", macro="shop.note", args={"text": "hello"})
    assert (data["state"], data["results"]) == ("success", [])
    assert server.rows("select * from notes") == [["hello"]]
    for macro, reason in (("refuse", "No: run-operation"), ("notes", "Did you mean 'note'?")):
        data = server.task("cli_args", cli=f"run-operation {macro}")
        assert data["state"] == "failed"
        assert reason in data["message"]


def test_cli_args_runs_each_kind_of_command(server):
    assert server.task("cli_args", cli="ls -s orders -t dev --profiles-dir .")["output"] == ["shop.staging.orders"]
    assert server.task("cli_args", cli="docs generate --empty-catalog")["nodes"] == {}
    assert server.finish(server.call("cli_args", cli="source freshness"))["results"] == []


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("test --empty", "--empty"),
        ("run --target prod", "--target"),
        ("run --threads 0", "threads"),
        ("docs serve", "'docs serve' needs a terminal"),
    ],
)
def test_cli_args_refuses_before_it_gives_a_token(server, line, named):
    error = server.error("cli_args", cli=line)
    assert (error.code, error.data["param"]) == (-32602, "cli")
    assert named in error.message


def test_deps_works_while_the_project_does_not_load_and_a_failure_keeps_the_packages(serve, tmp_path):
    files = {
        "packages.yml": "packages: [{local: vendor}]",
        "vendor/dbt_project.yml": "name: tools\nversion: '1.0'",
        "vendor/macros/answer.sql": "{% macro answer() %}42{% endmacro %}",
    }
    server = serve(write_project(tmp_path, files), "--no-watch")
    assert server.error("run").code == 10011
    assert server.task("deps")["packages"] == ["tools"]
    assert server.compiled("{{ tools.answer() }}") == "42"
    server.write({"packages.yml": "packages: [{local: elsewhere}]"})
    assert server.error("cli_args", cli="deps", wait=True).code == 10006
    assert (tmp_path / "dbt_packages/tools/macros/answer.sql").exists()


def test_for_dbt_rpcs_clients_a_failure_is_the_last_result(serve, tmp_path):
    files = {
        "models/a.sql": "select nothing",
        "models/b.sql": "select * from {{ ref('a') }}",
        "models/c.sql": "select 1",
    }
    server = serve(write_project(tmp_path, files), "--dbt-rpc")
    assert "nothing" in server.finish(server.call("run", threads=1))["results"][-1]["message"]


def test_a_run_does_not_write_its_sql_over_that_of_a_later_edit(serve, tmp_path):
    waits = """{% if flags.WHICH == 'run' %}{% for _ in range(100000) %}
        {% if run_query("select * from glob('go')").rows %}{% break %}{% endif %}{% endfor %}{% endif %} select 1"""
    server = serve(write_project(tmp_path, {"models/a.sql": waits}), "--no-watch")
    token = server.call("run")
    server.write({"models/a.sql": "select 2"})
    server.call("reload")
    assert server.compiled("1") == "1"
    server.wait_until_ready()
    server.write({"go": ""})
    assert only(server.finish(token))["node"]["compiled_sql"].strip() == "select 1"
    assert (tmp_path / "target/compiled/shop/models/a.sql").read_text() == "select 2"


def test_a_target_folder_that_cannot_be_written_does_not_lose_the_results(serve, tmp_path):
    server = serve(write_project(tmp_path, {"models/a.sql": "select 1", "target/run_results.json/in_the_way": ""}))
    data = server.task("run")
    assert only(data)["status"] == "success"
    assert any("could be written" in line for line in messages(data))


def test_cli_args_takes_the_commands_of_rpc_dbt(server):
    shown = server.task("cli_args", cli="show --inline 'select {{ 1 + 1 }} as n'")
    assert shown["table"]["rows"] == [[2]]
    assert server.task("cli_args", cli="parse")["counts"]["model"] > 0
    assert server.task("cli_args", cli="debug")["checks"][-1] == {"name": "connection", "error": None}
    assert "No closing quotation" in server.error("cli_args", cli="run --select 'a").message
