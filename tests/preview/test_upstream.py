"""Previews that read their parents from production, or as CTEs."""

from datetime import date

import pytest

from rpc_server.errors import DatabaseError, InvalidParams

TOTAL = "select sum(amount) from {{ ref('orders') }}"
PRODUCTION = {"defer": True, "state": "prod"}


def answer(shop, sql=TOTAL, **params):
    """The rows, and the names of the nodes that were deferred and inlined."""
    data = shop.dev.run_sql(sql, **params)
    names = ({unique_id.split(".")[2] for unique_id in data[kind]} for kind in ("deferred", "inlined"))
    return data["table"]["rows"], *names


def test_an_unbuilt_parent_is_read_from_production(shop):
    shop.build_production()
    with pytest.raises(DatabaseError):
        shop.rows(TOTAL)
    assert answer(shop, **PRODUCTION) == ([[5.5]], {"orders"}, set())

    shop.dev.run(select="staged orders", vars={"rate": 2}, **PRODUCTION)
    assert answer(shop, **PRODUCTION) == ([[11]], set(), set())
    assert answer(shop, **PRODUCTION, favor_state=True) == ([[5.5]], {"orders"}, set())
    for params in ({"defer": True}, {"defer": True, "state": "nowhere"}):
        with pytest.raises(InvalidParams, match="state"):
            shop.rows(TOTAL, **params)


def test_the_servers_flags_are_the_defaults(shop, serve):
    shop.build_production()
    server = serve(shop.folder, "--defer", "--state", "prod")
    assert server.rows(TOTAL) == [[5.5]]
    assert '"dev"' in server.compiled(TOTAL, defer=False)
    assert server.call("diff", model="orders")["data"]["rows"]["same"] == 3


def test_full_refresh_previews_an_incremental_model_whole(shop):
    shop.dev.build()
    sql = (shop.folder / "models/log.sql").read_text()
    assert (len(shop.rows(sql, model="log")), len(shop.rows(sql, model="log", full_refresh=True))) == (1, 3)


def test_with_nothing_built_every_parent_is_inlined_and_nothing_is_written(shop):
    assert answer(shop, "select count(*) from {{ ref('log') }};", inline_upstream=True) == (
        [[3]],
        set(),
        {"log", "orders", "staged", "raw"},
    )
    inlined = shop.dev.run_sql("select * from {{ ref('raw') }} order by id", inline_upstream=True)["table"]
    assert shop.rows("select count(*) from information_schema.tables where table_schema = 'dev'") == [[0]]
    shop.dev.seed()
    assert inlined == shop.dev.run_sql("select * from {{ ref('raw') }} order by id")["table"]
    assert inlined["rows"][0] == [1, 1.5, str(date(2024, 1, 1)), "it's"]


@pytest.mark.parametrize(
    ("files", "params", "inlined"),
    [
        ({}, {}, set()),
        (
            {
                "models/passed.sql": "{{ config(materialized='ephemeral') }}"
                "select id, amount * 2 as amount from {{ ref('staged') }}"
            },
            {},
            {"orders"},
        ),
        ({"macros/rate.sql": "{% macro rate() %}2{% endmacro %}"}, {}, {"orders", "staged"}),
        ({}, {"vars": {"rate": 2}}, {"orders", "staged"}),
        ({"seeds/raw.csv": "id,amount\n1,11\n"}, {}, {"orders", "staged", "raw"}),
    ],
)
def test_only_what_changed_since_it_was_built_is_inlined(shop, files, params, inlined):
    shop.dev.build()
    shop.write(files)
    assert answer(shop, inline_upstream=True, **params) == ([[11 if inlined else 5.5]], set(), inlined)


def test_a_table_stays_outdated_until_it_is_built_after_its_changed_parent(shop):
    shop.dev.build()
    shop.write({"macros/rate.sql": "{% macro rate() %}2{% endmacro %}"})
    shop.dev.run(select="staged")
    assert answer(shop, inline_upstream=True) == ([[11]], set(), {"orders"})
    shop.dev.run(select="orders", empty=True)
    assert answer(shop, inline_upstream=True) == ([[11]], set(), {"orders"})
    shop.dev.run(select="orders")
    assert answer(shop, inline_upstream=True) == ([[11]], set(), set())


def test_what_differs_from_production_is_inlined_on_top_of_it(shop):
    shop.build_production()
    assert answer(shop, inline_upstream=True, **PRODUCTION) == ([[5.5]], {"orders"}, set())
    shop.write({"models/staged.sql": "select id, amount * 2 as amount from {{ ref('raw') }} -- doubled"})
    assert answer(shop, inline_upstream=True, **PRODUCTION) == ([[11]], {"raw"}, {"orders", "staged"})


def test_an_inlined_parent_answers_to_its_name_and_to_macros_that_look_at_it(shop):
    sql = """
    {% set parent = ref('orders') %}
    {% set names = adapter.get_columns_in_relation(parent) | map(attribute='name') | join(' ') %}
    {% set rows = run_query('select count(*) from ' ~ parent)[0][0] if execute and load_relation(parent) %}
    with staged as (select max(orders.id) as n from {{ parent }} join {{ ref('staged') }} s on s.id = orders.id)
    select '{{ names }}', {{ rows }}, n from staged
    """
    assert shop.rows(sql, inline_upstream=True) == [["id amount", 3, 3]]
    assert shop.rows(sql, inline_upstream=True, cte="staged") == [[3]]
