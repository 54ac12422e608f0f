"""The graph through a real server: order, skips, stopping, locks, hooks and defer."""

import json
import shutil
from contextlib import suppress

import pytest

from rpc_server import Workspace
from rpc_server.errors import Error
from tests.support import project as small
from tests.support.runs import by_name, messages, only, statuses
from tests.support.server import until, write_project

PROJECT = """
name: shop
profile: shop
on-run-start:
  - "{% if var('hooks', false) %}create table if not exists {{ target.schema }}.seen (line text){% endif %}"
  - "{% if var('bad_hook', false) %}select * from no_such_table{% endif %}"
on-run-end: "{{ record(results, schemas, database_schemas) if var('hooks', false) }}"
"""
RECORD = """
{% macro record(results, schemas, database_schemas) %}
  {% if execute %}
    delete from {{ target.schema }}.seen;
    insert into {{ target.schema }}.seen values ('{{ schemas | sort | join(",") }} {{ database_schemas[0] | length }}')
    {% for r in results %}
      , ('{{ r.node.name }} {{ r.status }} {{ r.node.config.materialized }} {{ r.timing[0].started_at.year > 2000 }}
      {{- " " ~ r.to_dict().timing[0].name }} {{ r.node.to_dict().unique_id }}')
    {% endfor %}
  {% endif %}
{% endmacro %}
"""
# Long enough that only a cancellation ends it.
SLOW = """{{ config(materialized='table') }}
{% if target.type == 'postgres' %}select 1 as id from pg_sleep({{ var('work', 0) }})
{% else %}select sum(hash(range) % 2) as id from range({{ var('work', 0) }} * 1000000000::bigint){% endif %}"""
FILES = {
    "dbt_project.yml": PROJECT,
    "macros/record.sql": RECORD,
    "seeds/raw.csv": "id\n1\n2\n",
    "models/chain/base.sql": """{{ config(materialized='table') }}
        select {{ var('id', 'id') }} as id from {{ ref('raw') }}""",
    "models/chain/inlined.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('base') }}",
    "models/chain/middle.sql": "{{ config(materialized='table') }} select * from {{ ref('inlined') }}",
    "models/chain/top.sql": "{{ config(materialized='table', schema='marts') }} select * from {{ ref('middle') }}",
    "models/chain/schema.yml": "models: [{name: base, columns: [{name: id, data_tests: [unique]}]}]",
    "models/apart.sql": "select 1 as id",
    "models/fails.sql": "select * from no_such_table",
    "models/broken.sql": "select 1\n{{ ref('nowhere') }}",
    "models/below_broken.sql": "select * from {{ ref('broken') }}",
    "models/slow_a.sql": SLOW,
    "models/slow_b.sql": SLOW,
    "models/after_slow.sql": "select * from {{ ref('slow_a') }}",
    "models/counter.sql": """{{ config(materialized='incremental') }}
        select {% if is_incremental() %}max(n) + 1 as n from {{ this }}{% else %}1 as n{% endif %}""",
    "models/upstream.sql": """{{ config(materialized='table', schema=var('env', 'dev')) }}
        select '{{ var('env', 'dev') }}' as env""",
    "models/downstream.sql": "{{ config(materialized='table') }} select * from {{ ref('upstream') }}",
}


@pytest.fixture(scope="module")
def server(module_serve, tmp_path_factory, output):
    server = module_serve(write_project(tmp_path_factory.mktemp("runs"), FILES, output), "--no-watch")
    assert server.task("build", select="+top")["state"] == "success"
    return server


def started(server, token, count):
    def found():
        return sum("START table model" in line for line in messages(server.call("poll", **token))) >= count

    until(found, "the models to start")


def test_build_follows_the_graph_and_reports_as_it_goes(server):
    answer = server.call("build", select="+top", threads=3, wait=True)
    data = answer["data"]
    assert answer["result"] == "Success."
    assert list(statuses(data).items()) == [
        ("raw", "success"),
        ("base", "success"),
        ("unique_base_id", "pass"),
        ("middle", "success"),
        ("top", "success"),
    ]
    assert "__dbt__cte__inlined" in by_name(data)["middle"]["node"]["compiled_sql"]
    assert [step["name"] for step in by_name(data)["top"]["timing"]] == ["compile", "execute"]
    assert sum("Concurrency: 3 threads" in line for line in messages(data)) == 1
    assert data["progress"] == {"done": 8, "total": 8}
    assert server.rows("select id from {{ ref('top') }} order by 1") == [[1], [2]]


def test_a_failing_test_skips_what_is_downstream_even_past_unselected_nodes(server):
    answer = server.call("build", select="base top apart", vars={"id": "7"}, wait=True)
    assert answer["result"] == "Failed."
    assert statuses(answer["data"]) == {
        "base": "success",
        "unique_base_id": "fail",
        "top": "skipped",
        "apart": "success",
    }
    assert "unique_base_id" in by_name(answer["data"])["top"]["message"]


def test_errors_name_their_place_and_stop_only_their_dependants(server):
    data = server.task("run", models=["fails", "broken+", "apart"])
    assert statuses(data) == {"fails": "error", "broken": "error", "below_broken": "skipped", "apart": "success"}
    results = by_name(data)
    assert "models/broken.sql, line 2" in results["broken"]["message"]
    assert "no_such_table" in results["fails"]["message"]
    assert results["fails"]["node"]["compiled_sql"] == "select * from no_such_table"


def test_an_empty_selection_succeeds_with_no_results(server):
    data = server.task("run", select="tag:none")
    assert (data["state"], data["results"]) == ("success", [])
    assert "warn_error" in server.error("run", select="tag:none", warn_error=True, wait=True).message


def test_fail_fast_stops_running_queries_and_skips_the_rest(server):
    data = server.task("run", select="slow_a+ fails", fail_fast=True, vars={"work": 600})
    assert data["state"] == "failed"
    assert statuses(data)["after_slow"] == "skipped"
    assert "fail-fast" in by_name(data)["slow_a"]["message"]


def test_kill_and_timeout_reach_every_query_and_free_the_relations(server):
    token = server.call("run", select="slow_a+ slow_b", vars={"work": 600})
    started(server, token, 2)
    assert server.rows("select 1") == [[1]]
    server.call("kill", task_id=token["request_token"])
    assert server.finish(token)["state"] == "killed"
    assert server.error("run", select="slow_a slow_b", vars={"work": 600}, timeout=0.3, wait=True).code == 10008
    assert set(statuses(server.task("run", select="slow_a slow_b")).values()) == {"success"}


def test_two_runs_never_write_one_relation_at_once(server):
    tokens = [server.call("run", select="counter") for _ in range(6)]
    assert {server.finish(token)["state"] for token in tokens} == {"success"}
    assert server.rows("select n from {{ ref('counter') }} order by 1") == [[n] for n in range(1, 7)]
    server.task("run", select="counter", full_refresh=True)
    assert server.rows("select n from {{ ref('counter') }}") == [[1]]


def test_on_run_end_sees_results_and_schemas(server):
    data = server.task("run", select="top fails", vars={"hooks": True})
    assert set(statuses(data)) == {"top", "fails"}
    schema = server.compiled("{{ target.schema }}")
    assert sorted(line for (line,) in server.rows("select line from {{ target.schema }}.seen")) == [
        "fails error view True compile model.shop.fails",
        f"{schema}_marts 2",
        "top success table True compile model.shop.top",
    ]


def test_a_failed_hook_fails_the_run(server):
    data = server.task("run", select="apart", vars={"bad_hook": True})
    assert (data["state"], statuses(data)) == ("failed", {"shop-on-run-start-1": "error", "apart": "skipped"})


def test_empty_builds_the_columns_alone(server):
    server.task("run", select="top", empty=True)
    assert server.rows("select count(id) from {{ ref('top') }}") == [[0]]


def test_defer_reads_what_is_not_built_here_and_favor_state_what_is_not_selected(server):
    def downstream(**params):
        assert server.task("run", state="prod", **params)["state"] == "success"
        return server.rows("select env from {{ ref('downstream') }}")

    server.task("run", select="upstream", vars={"env": "prod"})
    manifest = server.task("get-manifest", vars={"env": "prod"})["manifest"]
    server.write({"prod/manifest.json": json.dumps(manifest)})
    assert only(server.task("run", select="downstream"))["status"] == "error"
    assert downstream(select="downstream", defer=True) == [["prod"]]
    assert downstream(select="+downstream", defer=True, favor_state=True) == [["dev"]]
    assert downstream(select="downstream", defer=True) == [["dev"]]
    assert downstream(select="downstream", defer=True, favor_state=True) == [["prod"]]
    assert server.error("run", defer=True, wait=True).data["param"] == "state"


def test_the_last_results_select_what_to_run_again(server):
    server.task("run", select="fails apart")
    shutil.copytree(server.project_dir / "target", server.project_dir / "last")
    assert only(server.task("run", select="result:error", state="last"))["node"]["name"] == "fails"


@pytest.mark.parametrize(("fail_fast", "status"), [(False, "success"), (True, "skipped")])
def test_a_flag_lets_nodes_run_after_a_failed_hook(tmp_path, fail_fast, status):
    project = small.PROJECT + "on-run-start: select nope\nflags: {skip_nodes_if_on_run_start_fails: false}"
    small.Loaded(tmp_path, {"dbt_project.yml": project, "models/m.sql": "select 1"})
    with Workspace.open(tmp_path, profiles_dir=tmp_path) as workspace, suppress(Error):
        workspace.call("run", fail_fast=fail_fast)
    written = [json.loads((tmp_path / "target" / name).read_text()) for name in ("run_results.json", "manifest.json")]
    assert [result["status"] for result in written[0]["results"]] == ["error", status]
    assert written[0]["metadata"]["invocation_id"] == written[1]["metadata"]["invocation_id"]
    assert written[0]["args"]["profiles_dir"] == str(tmp_path)
