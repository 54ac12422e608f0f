"""Errors' places, `on_error`, version pointers, inline operations, samples and files that change during a run."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from rpc_server import Workspace
from rpc_server.errors import InvalidParams
from tests.support.runs import by_name, only, statuses
from tests.support.server import until, write_files, write_project

TYPO = """
{{ config(materialized=var('kind', 'table')) }}
{# A comment
   of two lines. #}
select
{% for n in range(3) %}
    {{ n }} as n{{ n }},
{% endfor %}
    {{ column(var('in_macro', 'id')) }},
    id + {% if var('here', false) %}missing{% else %}1{% endif %} as total
from {{ ref('inlined') }}
"""
PROPERTIES = """
models:
  - name: people
    latest_version: 2
    config: {latest_version_pointer: {enabled: true, alias: "{{ var('pointer', '') }}"}}
    versions: [{v: 1}, {v: 2}]
unit_tests:
  - {name: exact, model: prices, given: [], expect: {rows: [{price: 1.230, n: 1.0, day: "2024-01-01 00:00:00"}]}}
  - {name: rounded, model: prices, given: [], expect: {rows: [{price: 1.234}]}}
  - {name: rounded_csv, model: prices, given: [], expect: {format: csv, rows: "price\\n1.234\\n"}}
  - {name: fraction, model: prices, given: [], expect: {rows: [{n: 1.4}]}}
  - {name: time_of_day, model: prices, given: [], expect: {rows: [{day: "2024-01-01 10:00:00"}]}}
"""
FILES = {
    "macros/column.sql": "{% macro column(name) %}\n\n{{ name }}\n{% endmacro %}",
    "models/properties.yml": PROPERTIES,
    "models/inlined.sql": "{{ config(materialized='ephemeral') }}\nselect\n  {{ var('in_parent', 1) }} as id",
    "models/typo.sql": TYPO,
    "tests/headed.sql": "{{ config(sql_header='create temp table t as select 1 as n') }} select * from t where n > 1",
    "tests/singular.sql": "select 1\nwhere missing",
    "models/fails.sql": "{{ config(on_error=var('on_error', 'skip_children')) }} select missing",
    "models/after_fails.sql": "select 1 as id -- {{ ref('fails') }}",
    "models/people_v1.sql": "select 1 as v",
    "models/people_v2.sql": "{{ config(materialized='table') }} select 2 as v",
    "models/prices.sql": "select cast(1.23 as numeric(10,2)) as price, 1 as n, cast('2024-01-01' as date) as day",
    "models/events.sql": """{{ config(event_time='day') }}
        select cast('2024-01-01' as date) as day union all select cast('2024-01-05' as date)
        union all select current_date - 1""",
    "models/sampled.sql": "{{ config(materialized='table') }} select * from {{ ref('events') }}",
    "seeds/late.csv": "branch\nmain\n",
}
FLAGS = {"require_sql_header_in_test_configs": True}
WAIT = "{% for _ in range(100000) if execute and var('wait', false) %}"
WAIT += "{% if run_query('select * from signals') | length %}{% break %}{% endif %}{% endfor %}"


@pytest.fixture(scope="module")
def root(tmp_path_factory, output):
    project = json.dumps({"name": "shop", "profile": "shop", "on-run-start": WAIT, "flags": FLAGS})
    return write_project(tmp_path_factory.mktemp("options"), {**FILES, "dbt_project.yml": project}, output)


@pytest.fixture(scope="module")
def workspace(root):
    with Workspace.open(root) as workspace:
        yield workspace


def rows(workspace, sql):
    return workspace.run_sql(sql)["table"]["rows"]


@pytest.mark.parametrize("kind", ["table", "view", "incremental"])
@pytest.mark.parametrize(
    ("vars", "file", "line"),
    [
        ({"here": True}, "models/typo.sql", 10),
        ({"in_macro": "missing"}, "models/typo.sql", 9),
        ({"in_parent": "missing"}, "models/inlined.sql", 3),
    ],
)
def test_a_database_error_is_placed_in_the_model(workspace, kind, vars, file, line):
    result = only(workspace.run(select="typo", vars={"kind": kind, **vars}))
    assert (result["file"], result["line"]) == (file, line)
    assert f"({file}, line {line}, column " in result["message"]
    shown = result["message"].splitlines()
    caret = next(index for index, text in enumerate(shown) if text.endswith(" ^"))
    assert shown[caret - 1].lstrip().startswith(f"{line} |")
    assert shown[caret - 1][len(shown[caret]) - 1 :].startswith("missing")


def test_a_test_can_have_a_header(workspace):
    assert statuses(workspace.test(select="headed")) == {"headed": "pass"}


def test_a_database_error_is_placed_in_a_singular_test(workspace):
    result = only(workspace.test(select="singular"))
    assert (result["file"], result["line"], result["column"]) == ("tests/singular.sql", 2, 7)


@pytest.mark.parametrize(("on_error", "child"), [("skip_children", "skipped"), ("continue", "success")])
def test_on_error_decides_whether_children_run(workspace, on_error, child):
    data = workspace.run(select="fails+", vars={"on_error": on_error})
    assert statuses(data) == {"fails": "error", "after_fails": child}


def test_the_latest_version_gets_a_pointer(workspace):
    for _ in range(2):
        assert [result["status"] for result in workspace.run(select="people")["results"]] == ["success"] * 2
        assert rows(workspace, "select * from {{ target.schema }}.people") == [[2]]
    clash = only(workspace.run(select="people.v2", vars={"pointer": "people_v1"}))
    assert "model.shop.people.v1 is already aliased to 'people_v1'" in clash["message"]
    assert rows(workspace, "select * from {{ ref('people', v=1) }}") == [[1]]


def test_an_operation_can_be_sql(workspace):
    assert workspace.run_operation(sql="create table made as select {{ 1 + 1 }} as n")["message"] is None
    assert workspace.cli_args(cli="run-operation --sql 'insert into made values (3)'")["message"] is None
    assert "missing" in workspace.run_operation(sql="delete from made; select missing")["message"]
    assert rows(workspace, "select * from made order by 1") == [[2], [3]]
    for params in ({}, {"sql": "select 1", "macro": "column"}, {"sql": "select 1", "args": {"a": 1}}):
        with pytest.raises(InvalidParams):
            workspace.run_operation(**params)


def test_a_unit_test_does_not_round_what_it_expects(workspace):
    data = workspace.test(select="prices")
    failing = dict.fromkeys(("rounded", "rounded_csv", "fraction", "time_of_day"), "fail")
    assert statuses(data) == {"exact": "pass", **failing}
    assert "1.234" in by_name(data)["rounded"]["message"]


@pytest.mark.parametrize(
    ("sample", "count"),
    [("3 days", 1), ({"start": "2024-01-01", "end": "2024-01-05"}, 1), ("{start: 2024-01-01, end: 2024-01-06}", 2)],
)
def test_a_sample_cuts_down_the_inputs(workspace, sample, count):
    workspace.run(select="+sampled", sample=sample)
    assert rows(workspace, "select count(*) from {{ ref('sampled') }}") == [[count]]


@pytest.mark.parametrize("sample", ["3 weeks", "{start: 2024-01-02, end: 2024-01-01}", {"start": "soon"}, "{"])
def test_a_bad_sample_is_refused(workspace, sample):
    with pytest.raises(InvalidParams, match="such as '3 days'"):
        workspace.run(select="sampled", sample=sample)


def test_a_run_keeps_the_seeds_that_it_began_with(workspace, root):
    workspace.run_sql("create table signals (n int)")
    token = workspace.call("seed", vars={"wait": True}, wait=False)["request_token"]
    until(lambda: "START" in str(workspace.call("poll", request_token=token)["logs"]))
    write_files(root, {"seeds/late.csv": "branch\nother\n"})
    workspace.run_sql("insert into signals values (1)")
    until(lambda: workspace.call("poll", request_token=token)["state"] == "success")
    assert rows(workspace, "select * from {{ ref('late') }}") == [["main"]]


def test_a_large_run_still_repairs_a_crash_and_notices_letter_case(tmp_path, output):
    counter = "{{ config(materialized='incremental', schema='many') }} select {{ 2 if is_incremental() else 1 }} as n"
    with Workspace.open(write_project(tmp_path, {f"models/m{n}.sql": counter for n in range(20)}, output)) as workspace:
        workspace.run()
        rename = "alter table {{ ref('m0') }} rename to m0__dbt_backup; alter table {{ ref('m1') }} rename to \"M1\""
        workspace.run_sql(rename)
        data = workspace.run()
        assert rows(workspace, "select n from {{ ref('m0') }} order by 1") == [[1], [2]]
        assert ("letter case" in by_name(data)["m1"]["message"]) == (output is not None)


def test_two_servers_do_not_add_the_same_rows(tmp_path, postgres_output, serve):
    model = """{{ config(materialized='incremental', post_hook='select pg_sleep(0.3)') }}
        {% set newest = run_query('select max(n) from ' ~ this)[0][0] if is_incremental() else 0 %}
        select n from generate_series({{ newest }} + 1, {{ var('upto', 3) }}) as n"""
    servers = [serve(write_project(tmp_path / name, {"models/m.sql": model}, postgres_output)) for name in "ab"]
    with ThreadPoolExecutor() as pool:
        for upto in (3, 6):
            runs = pool.map(lambda server, upto=upto: server.task("run", vars={"upto": upto}), servers)
            assert [statuses(data) for data in runs] == [{"m": "success"}] * 2
    with Workspace.open(tmp_path / "a", watch=False) as workspace:
        assert rows(workspace, "select count(*) from m") == [[6]]
