import pytest

from rpc_server.materializations.row_diff import MAX_DIFF_ROWS, describe_difference
from tests.support.runs import by_name, statuses
from tests.support.server import write_project

UNIT_TESTS = """
sources:
  - {name: shop, schema: "{{ target.schema }}", tables: [{name: orders}]}
models:
  - {name: doubled, latest_version: 2, versions: [{v: 1}, {v: 2}]}
unit_tests:
  - name: dict_rows
    model: totals
    given:
      - input: ref('orders')
        rows: [{ID: 1, amount: 1.5, day: 2024-01-31, note: "it's longer than five"}, {id: 1, amount: 2}]
    expect:
      rows: [{id: 1, total: 3.5, due: 2024-02-01, note: "it's longer than five"}]
  - name: csv_rows
    model: totals
    given: [{input: ref('orders'), format: csv, rows: "id,amount\\n2,4\\n1,\\n"}]
    expect: {format: csv, rows: "id,total\\n1,\\n2,4\\n"}
  - name: fixture_file
    model: totals
    given: [{input: ref('orders'), format: csv, fixture: two_orders}]
    expect: {rows: [{total: 5}, {total: 5}]}
  - name: no_rows
    model: totals
    given: [{input: ref('orders'), rows: []}]
    expect: {rows: []}
  - name: sql_rows
    model: over_ephemeral
    given: [{input: ref('inlined'), format: sql, rows: select 9 as id}]
    expect: {format: sql, rows: select 9 as id}
  - name: ephemeral_rows
    model: over_ephemeral
    given: [{input: ref('inlined'), rows: [{id: 8}]}]
    expect: {rows: [{id: 8}]}
  - name: same_name_twice
    model: joined
    given: [{input: ref('orders'), rows: [{id: 1}]}, {input: "source('shop', 'orders')", rows: [{id: 2}]}]
    expect: {rows: [{ours: 1, theirs: 2}]}
  - name: overridden
    model: settings
    overrides: {macros: {greeting: mocked}, vars: {size: 5}, env_vars: {SHOP_REGION: north}}
    given: []
    expect: {rows: [{greeting: mocked, size: 5, region: north}]}
  - name: incrementally
    model: events
    overrides: {macros: {is_incremental: true}}
    given: [{input: ref('orders'), rows: [{id: 1}, {id: 7}]}, {input: this, rows: [{id: 5}]}]
    expect: {rows: [{id: 7}]}
  - name: each_version
    model: doubled
    given: [{input: ref('orders'), rows: [{id: 3}]}]
    expect: {rows: [{id: 6}]}
  - name: wrong
    model: guarded
    given: [{input: ref('orders'), rows: [{id: 1, note: a}, {id: 2, note: b}]}]
    expect: {rows: [{id: 1, note: a}, {id: 2, note: "b "}]}
  - name: unknown_column
    model: joined
    given: [{input: ref('orders'), rows: [{idd: 1}]}, {input: "source('shop', 'orders')", rows: []}]
    expect: {rows: []}
  - name: input_left_out
    model: joined
    given: [{input: ref('orders'), rows: []}]
    expect: {rows: []}
"""
FILES = {
    "models/schema.yml": UNIT_TESTS,
    "macros/greeting.sql": "{% macro greeting() %}hello{% endmacro %}",
    "tests/fixtures/two_orders.csv": "id,amount\n1,5\n2,5\n",
    "models/orders.sql": "select 0 as id, 0::numeric(8, 2) as amount, current_date as day, 'x'::varchar(5) as note",
    "models/totals.sql": """with o as (select * from {{ ref('orders') }})
        select id, sum(amount) as total, max(day) + 1 as due, max(note) as note from o group by id""",
    "models/inlined.sql": "{{ config(materialized='ephemeral') }} select id from {{ ref('orders') }}",
    "models/over_ephemeral.sql": "select * from {{ ref('inlined') }}",
    "models/joined.sql": """select a.id as ours, b.id as theirs
        from {{ ref('orders') }} a, {{ source('shop', 'orders') }} b""",
    "models/settings.sql": """select '{{ greeting() }}' as greeting, {{ var('size', 1) }} as size,
        '{{ env_var('SHOP_REGION', 'south') }}' as region""",
    "models/events.sql": """{{ config(materialized='incremental') }} select id from {{ ref('orders') }}
        {% if is_incremental() %}where id > (select max(id) from {{ this }}){% endif %}""",
    "models/doubled_v1.sql": "select id + id as id from {{ ref('orders') }}",
    "models/doubled_v2.sql": "select id * 2 as id from {{ ref('orders') }}",
    "models/guarded.sql": "select id, note from {{ ref('orders') }}",
    "models/after_guarded.sql": "select * from {{ ref('guarded') }}",
}
REFUSED = {
    "unknown_column": "Invalid column name 'idd'",
    "input_left_out": "`given` leaves out",
}


@pytest.fixture(scope="module")
def server(module_serve, tmp_path_factory, output):
    server = module_serve(write_project(tmp_path_factory.mktemp("units"), FILES, output), "--no-watch")
    assert server.task("run", select="+events")["state"] == "success"
    return server


def test_every_kind_of_fixture_and_override(server):
    data = server.task("test", exclude=["wrong", *REFUSED])
    assert [result["message"] for result in data["results"]] == [None] * 11
    assert set(statuses(data).values()) == {"pass"}


def test_a_faulty_unit_test_is_an_error_that_says_why(server):
    results = by_name(server.task("test", select=list(REFUSED)))
    for name, reason in REFUSED.items():
        assert results[name]["status"] == "error"
        assert reason in results[name]["message"]


def test_a_failure_shows_the_rows_and_keeps_the_model_from_being_built(server):
    data = server.task("build", select="guarded+")
    assert statuses(data) == {"wrong": "fail", "guarded": "skipped", "after_guarded": "skipped"}
    assert by_name(data)["wrong"]["message"].splitlines() == [
        "The actual rows differ from the expected: 1 missing (-), 1 unexpected (+), 1 matching.",
        "",
        "  | id | note",
        "- | 2  | 'b '",
        "+ | 2  | 'b'",
    ]


def test_rows_are_compared_without_order_and_with_repeats():
    nan = float("nan")
    rows = [(1, [1, nan]), (2, {"a": [None]})]
    assert describe_difference("ab", rows, [(2, {"a": [None]}), (1, [1, float("nan")])]) is None
    assert "1 unexpected" in describe_difference("ab", rows, [*rows, rows[0]])
    assert len(describe_difference("a", [], [(n,) for n in range(1000)]).splitlines()) == MAX_DIFF_ROWS + 3
