"""`compile_sql` and `run_sql`."""

import base64
import uuid

import pytest

from tests.support.server import b64

FOREVER = "{% for i in range(100000) %}{% for j in range(100000) %}{% endfor %}{% endfor %}"


def test_compile_sql_answers_in_the_envelope(server):
    text = "select {{ double('id') }} from {{ ref('orders') }}"
    result = server.call("compile_sql", sql=b64(text))
    assert uuid.UUID(result["id"]).version == 4
    assert result["result"] == "Success."
    (step,) = result["data"].pop("timing")
    assert step["type"] == "compilation"
    assert step["started_at"] <= step["finished_at"]
    assert result["data"] == {"raw_sql": text, "compiled_sql": 'select (id * 2) from "shop"."main"."orders"'}


def test_run_sql_adds_the_table(server):
    data = server.sql("run_sql", "select count(*) as n from {{ ref('numbers') }}")
    assert [step["type"] for step in data["timing"]] == ["compilation", "execute"]
    assert data["table"] == {"column_names": ["n"], "column_types": ["BIGINT"], "rows": [[3]], "truncated": False}


def test_line_breaks_in_base64_are_fine(server):
    text = "select 'é' -- " + "long " * 50 + "end"
    encoded = base64.encodebytes(text.encode()).decode()
    for sql in (encoded, encoded.replace("\n", "\r\n")):
        assert server.call("compile_sql", sql=sql)["data"]["compiled_sql"] == text


@pytest.mark.parametrize("sql", ["select 1", "select 1 as a", "select * from t", "é", "/w=="])
def test_sql_that_is_not_base64_shows_how_to_encode(server, sql):
    error = server.error("run_sql", sql=sql)
    assert (error.code, error.data["param"]) == (-32602, "sql")
    assert "| base64" in error.message


def test_an_unknown_ref_gets_the_nearest_name(server):
    error = server.error("compile_sql", sql=b64("select 1\nfrom {{ ref('ordrs') }}"))
    assert (error.code, error.data["line"]) == (10004, 2)
    assert "'orders'" in error.message


def test_a_jinja_error_has_its_line_and_column(server):
    error = server.error("compile_sql", sql=b64("select\n  1,\n  {{ 1 + }}"), task_tags={"tab": 3})
    assert (error.code, error.data["line"], error.data["tags"]) == (10004, 3, {"tab": 3})
    assert error.data["column"] >= 3


def test_a_database_error_has_the_compiled_sql(server):
    error = server.error("run_sql", sql=b64("select {{ double('nothing') }}"))
    assert (error.code, error.data["compiled_code"]) == (10003, "select (nothing * 2)")
    assert "nothing" in error.message


def test_a_database_error_is_placed_in_the_text_as_typed(server):
    error = server.error("run_sql", sql=b64("{# a\ncomment #}select\n  nothing\nfrom {{ ref('numbers') }}"))
    assert (error.code, error.data["line"], error.data["column"]) == (10003, 3, 3)


def test_name_and_model_set_this(server):
    assert server.compiled("{{ this }}", name="draft") == '"shop"."main"."draft"'
    for model in ("orders", "models/orders.sql"):
        text = "{{ this }} {{ model.name }} {{ config.get('materialized') }}"
        assert server.compiled(text, model=model) == '"shop"."main"."orders" orders table'


def test_vars_reach_configs_for_one_request(server):
    text = "{{ var('which') }} {{ ref('chosen').identifier }}"
    assert server.compiled(text, vars={"which": "refunds"}) == "refunds refunds_copy"
    assert server.compiled(text) == "orders orders_copy"


def test_macros_of_a_request_are_its_own(server):
    macro = "{% macro double(x) %}mine{% endmacro %}"
    assert server.compiled(macro + "{{ double(1) }}") == "mine"
    assert server.compiled("{{ double(1) }}", macros=b64(macro)) == "mine"
    assert server.compiled("{{ double(1) }}") == "(1 * 2)"


@pytest.mark.parametrize(
    ("change", "look"),
    [
        ("{% do var('sizes').append('xl') %}", "{{ var('sizes') }}"),
        ("{% do graph.nodes.pop('model.shop.orders') %}", "{{ graph.nodes | list }}"),
        ("{% do graph.nodes['model.shop.orders'].config.tags.append('x') %}", "{{ graph.nodes['model.shop.orders'] }}"),
        ("{% do config.get('tags').append('x') %}", "{{ config.get('tags') }}"),
        ("{% do model.config.update({'materialized': 'view'}) %}", "{{ model.config }}"),
        ("{% do target.update({'schema': 'other'}) %}", "{{ target.schema }}"),
    ],
)
def test_what_a_template_changes_stays_in_its_request(server, change, look):
    before = server.compiled(look, model="orders")
    server.compiled(change, model="orders")
    assert server.compiled(look, model="orders") == before


@pytest.mark.parametrize(
    ("limit", "rows", "truncated"), [(0, [], True), (2, [[3], [2]], True), (3.0, [[3], [2], [1]], False)]
)
def test_limit_keeps_the_order(server, limit, rows, truncated):
    table = server.sql("run_sql", "select n from {{ ref('numbers') }} order by n desc limit 5;", limit=limit)["table"]
    assert (table["rows"], table["truncated"]) == (rows, truncated)


def test_a_large_answer_arrives_whole_on_a_connection_that_lives_on(server):
    for _ in range(2):
        assert server.rows("select repeat('x', 5000000), 1") == [["x" * 5_000_000, 1]]


def test_cte_returns_the_rows_of_one_cte(server):
    assert server.rows("with a as (select 1 as n), b as (select n + 1 as n from a) select 9", cte="b") == [[2]]


def test_commit_is_the_default_and_a_failure_rolls_back(server):
    server.rows("create table kept as select 1 as n")
    server.rows("insert into kept values (10)", commit=False)
    server.error("run_sql", sql=b64("insert into kept values (100); select nothing"))
    server.compiled("{% do run_query('insert into kept values (1000)') %}")
    assert server.rows("select sum(n) from kept") == [[1]]


@pytest.mark.parametrize("param", ["timeout_seconds", "timeout"])
def test_a_timeout_stops_a_jinja_loop(server, param):
    error = server.error("compile_sql", sql=b64(FOREVER), **{param: 0.05})
    assert (error.code, error.data["timeout"]) == (10008, 0.05)


def test_text_with_no_json_form_is_a_plain_error(server):
    assert server.error("compile_sql", sql=b64("{{ '%c' % 55296 }}")).code in (10001, 10004)


def test_python_compiles_but_does_not_run(server):
    assert server.compiled("def model(dbt, session): ...", language="python").startswith("def model(")
    assert server.error("run_sql", sql=b64("pass"), language="python").data["param"] == "language"
