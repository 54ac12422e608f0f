import random
import re

import pytest

from rpc_server.adapters.databricks.dialect import DATABRICKS as DATABRICKS_SQL
from rpc_server.adapters.duckdb.describer import DuckDBDescriber
from rpc_server.editor import rendering
from rpc_server.editor.sql.grammar import Grammar
from rpc_server.errors import InvalidParams
from tests.support.editor import SHOP

DATABRICKS = {"type": "databricks", "host": "127.0.0.1:1", "http_path": "/sql/1.0/warehouses/w", "token": "not-a-token"}
DATABRICKS |= {"catalog": "main", "schema": "shop"}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "-- nothing yet",
        "{{ config(materialized='table') }}",
        "select order_id, ▸nope from {{ ref('orders') }}",
        "select amount, ▸id from {{ ref('stg_orders') }}",
        "select \"order note\", ▸note from {{ ref('raw_orders') }}",
        "select ▸customer_id from {{ ref('orders') }}, {{ ref('customers') }}",
        "select day_number, ▸nope from {{ ref('tools', 'days') }}",
        # A property file is no proof of absence.
        "select event_id, anything from {{ source('web', 'events') }}",
        "select anything, o.▸nope from {{ ref('visits') }} v, {{ ref('orders') }} o",
        "select event_id from {{ source('web', 'events') }} a, {{ ref('visits') }} b",
        # Positions are those of the text as typed.
        "{% set a = 1 %}\n{# note #}\n\nselect {{ a }} as a,\n\t▸nope from {{ ref('orders') }}",
        "select\r\n  'é😀', ▸nope\r\nfrom {{ ref('orders') }}",
        "{%- if true -%}\n\n  select ▸nope {%- endif %} from {{ ref('orders') }}",
        "select {% for n in [1, 2, 3] %} ▸nope + {{ n }}, {% endfor %} 1 from {{ ref('orders') }}",
        "select {{ cents('▸nope') }} from {{ ref('orders') }}",
        "{% macro m() %}\nnope\n{% endmacro %}\nselect ▸{{ m() }}, ▸nada from {{ ref('orders') }}",
        "select {% raw %}'{{', ▸nope{% endraw %} from {{ ref('orders') }}",
        "select 'é😀' from {{ ref('stg_orders') }}\nwhere amount = ▸= 1",
        "with a as (select 1),\nb as (▸select from a) select 1",
        "select\n  {{ ▸ref('nope') }}",
        "select {{ ▸var('nope') }}",
        "select 1\n▸{% if true %}",
    ],
)
def test_marks(shop, text):
    shop.expect(text)


def test_a_diagnostic_names_the_table_and_the_nearest_column(shop):
    [problem] = shop.check("select amout from {{ ref('stg_orders') }} o")
    assert problem.message == "Unknown column 'amout' in stg_orders. Did you mean 'amount'?"
    assert (problem.code, problem.severity, problem.column, problem.end_column) == ("unknown_column", "error", 8, 13)


def test_an_error_in_a_macro_is_at_its_call(desk):
    shop = desk({"macros/bad.sql": "{% macro bad() %}\n{{ exceptions.raise_compiler_error('No.') }}{% endmacro %}"})
    [problem] = shop.expect("\n\nselect {{ ▸bad() }}")
    assert "No." in problem.message
    assert "macros/bad.sql, line 2" in problem.message


def test_a_macro_may_need_what_a_hook_stores(desk):
    macro = "{% macro stored() %}{{ graph.get('cache').pop('a') if execute else 1 }}{% endmacro %}"
    hook = "on-run-start: \"{% do graph.update({'cache': {'a': 1}}) %}\"\n"
    desk({"macros/stored.sql": macro, "dbt_project.yml": SHOP["dbt_project.yml"] + hook}).expect(
        "select {{ stored() }}"
    )


def test_a_broken_model_is_a_warning_at_its_ref(desk):
    [problem] = desk({"models/bad.sql": "{% if %}"}).expect("select *\nfrom {{ ▸ref('bad') }}")
    assert (problem.code, problem.severity) == ("broken_dependency", "warning")


def test_an_unknown_model_is_a_bad_param(shop):
    with pytest.raises(InvalidParams, match="no model named 'nope'"):
        shop.check("select 1", "nope")


def test_the_incremental_part_of_a_model_is_checked(desk):
    head = "{{ config(materialized='incremental') }}\nselect order_id, amount as new from {{ ref('orders') }}\n"
    shop = desk({"models/latest.sql": head})
    shop.expect(head + "{% if is_incremental() %}where ▸nope > (select max(new) from {{ this }}){% endif %}", "latest")


@pytest.mark.parametrize(
    ("files", "text"),
    [
        ({"models/m.sql": "select 1 as a union all select 2 as b"}, "select a, ▸b"),
        ({"models/m.sql": "select * from read_csv('x.csv')"}, "select a"),
        ({"models/m.sql": "this is not SQL"}, "select a"),
        ({"models/m.sql": "{{ config(materialized='tabel') }} select 1 as a"}, "select a, ▸b"),
        (
            {
                "models/m.sql": "{{ config(materialized='own') }} select 1 as a",
                "macros/own.sql": "{% materialization own, default %}{% endmaterialization %}",
            },
            "select a, b",
        ),
        ({"models/m.py": "def model(dbt, session):\n    return None"}, "select a"),
        ({"models/m.sql": "{{ config(post_hook='alter table {{ this }} add b int') }} select 1 as a"}, "select b"),
        ({"models/m.sql": "select 1 as a {% for r in run_query('select 1') or [] %}, 2 as b{% endfor %}"}, "select b"),
        (
            {
                "snapshots/m.sql": "{% snapshot m %}{{ config(unique_key='a', strategy='check', check_cols='all') }}"
                "select 1 as a{% endsnapshot %}"
            },
            "select a, dbt_valid_to, ▸b",
        ),
    ],
)
def test_a_models_columns(desk, files, text):
    desk(files).expect(text + " from {{ ref('m') }}")


@pytest.mark.parametrize(
    "text",
    [
        "{% set found = run_query('select 1') %}{% if execute %}{% set names = found.columns[0].values() %}{% endif %}"
        "with x as (select order_id {% for n in names %}, 1 as {{ n }}{% endfor %} from {{ ref('orders') }} "
        "where ▸nope) select made_by_the_loop from x",
        "select a from {{ ref('orders') }} {% for t in run_query('select 1') or [] %} join {{ t }} {% endfor %}",
        "select {{ run_query('select 1').rows[0][0] }}",
        "select case {% for r in run_query('select 1') or [] %} when a then 1 {% endfor %} end as k",
        "select 1 where {% for r in run_query('select 1') or [] %} true {% endfor %}",
        "{% do run_query('select 1') %} select 1 + 2 a ▸b from t",
        "select {% for c in adapter.get_columns_in_relation(ref('orders')) %}{{ c.name }}, {% endfor %} ▸nope "
        "from {{ ref('orders') }}",
    ],
)
def test_text_that_depends_on_the_warehouse(shop, text):
    shop.expect(text)


def test_edits_reach_the_models_downstream(desk):
    shop, text = desk(), "select %sdiscount, %samount from {{ ref('orders') }}"
    shop.expect(text % ("▸", ""))
    shop.edit({"models/stg_orders.sql": "select * from {{ ref('raw_orders') }}"})
    shop.expect(text % ("▸", ""))
    shop.edit({"seeds/raw_orders.csv": "id,discount\n1,2\n"})
    shop.expect(text % ("", "▸"))


def test_a_reload_binds_only_what_changed(desk, monkeypatch):
    shop, bound = desk(), []
    shop.check("select amount from {{ ref('orders') }}")
    shop.edit({"models/other.sql": "select 1 as a"})
    describe = DuckDBDescriber.describe
    monkeypatch.setattr(DuckDBDescriber, "describe", lambda *given: bound.append(given) or describe(*given))
    shop.expect("select ▸nope from {{ ref('orders') }}")
    assert len(bound) == 1


def test_a_chain_of_stars_deeper_than_the_stack(desk):
    chain = {f"models/m{n}.sql": f"select * from {{{{ ref('m{n - 1}') }}}}" for n in range(1, 1100)}
    desk(chain | {"models/m0.sql": "select 1 as a"}).expect("select a, ▸b from {{ ref('m1099') }}")


def test_an_endless_template_is_a_diagnostic(shop, monkeypatch):
    monkeypatch.setattr(rendering, "RENDER_SECONDS", 0.05)
    [problem] = shop.check("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}")
    assert "limit" in problem.message


@pytest.mark.parametrize(
    "text",
    [
        "select `order_id`, AMOUNT, _metadata.file_path, ▸nope from @",
        "select amount + 1 as k, k + 1, transform(array(1), (v, i) -> v + i + amount) from @",
        "select v, p from @ lateral view posexplode(array(1)) e as p, v",
        "select ▸amount from (select * except (amount) from @)",
        "select k from (select explode(map(1, 2)) as (k, v) from @) order by k",
        "select date_add(day, 1, amount), timestampdiff(hour, amount, amount), amount:a.b from @",
        "select cast(amount as array<int>), cast(amount as map<int, array<int>>) as m from @ sort by m",
        "select identifier('amount') from @ version as of 1",
        "from @ |> where amount > 1 |> select amount |> where amount > 2",
        "optimize @ zorder by (amount)",
        "select amount▸, from @",
        "select amount from @ where ▸order by 1",
        "select * ▸form orders",
        "▸selec 1",
        "with a as (▸selct amount x from @) select 1",
        "select 1 ▸unoin all select 2",
        "select sum▸(amount from @",
        "select ▸case when true then 1 from @",
        "select order_id amount ▸customer_id from @",
        "with a as (select 1) ▸b as (select 2) select 1",
        "select 1 from @ group by 1 ▸where true",
        "select ▸'open from @",
    ],
)
def test_databricks(desk, text):
    desk(output=DATABRICKS).expect(text.replace("@", "{{ ref('orders') }}"))


@pytest.mark.parametrize(
    "sql",
    [
        "select 1 from t " + "join t " * 40,
        "select " + "date(" * 40 + "1" + ")" * 40,
        "select 1 from t " + "join t " * 20_000,
        "select a::" + "array<" * 20_000 + "int" + ">" * 20_000,
        "select 1 from " + "(" * 20_000 + "t" + ")" * 20_000,
    ],
    ids=["backtracking joins", "backtracking calls", "nested joins", "nested types", "nested tables"],
)
def test_sql_that_would_hang_or_crash_the_parser_is_passed_over(sql):
    assert Grammar(DATABRICKS_SQL).parse(sql) is None


def test_damaged_text_never_fails_a_request(shop):
    chance = random.Random(7)
    texts = [text for name, text in SHOP.items() if name.endswith(".sql")]
    for _ in range(300):
        words = re.findall(r"\w+|\W", chance.choice(texts))
        for _ in range(chance.randint(1, 3)):
            words[chance.randrange(len(words))] = chance.choice(["", "(", ")", "'", '"', ".", "{{", "*", *words])
        text = "".join(words)
        lines = text.split("\n")
        for problem in shop.check(text):
            assert problem.column <= len(lines[problem.line - 1]) + 1, text
        at = chance.randint(0, len(text))
        shop.complete(f"{text[:at]}▸{text[at:]}")
        shop.definition(f"{text[:at]}▸{text[at:]}")


@pytest.mark.parametrize(
    "condition",
    [
        "where t.▸day = 5",
        "where ▸id <> current_date",
        "join (select 1 as n) on ▸n = day",
        "where ▸day in (1, 2)",
        "where id > '1' and day < '2024-01-01' and ▸id > 'ten'",
        "where id = 1 and ▸day >= '2024-13-01'",
        "where ▸id = ''",
    ],
)
def test_a_comparison_that_would_fail_at_the_first_row(desk, condition):
    shop = desk({"seeds/t.csv": "id,day\n1,2024-01-01\n"})
    [problem] = shop.expect("select 'é' from {{ ref('t') }} " + condition)
    assert problem.code == "type_mismatch"
