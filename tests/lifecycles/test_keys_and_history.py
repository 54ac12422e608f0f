"""Keys with nulls in them, struct fields, and the history of rows that are deleted and come back."""

import random
from itertools import pairwise

import pytest


def snapshot(config):
    return {"snapshots/s.sql": f"{{% snapshot s %}}{{{{ config({config}) }}}} select * from src {{% endsnapshot %}}"}


@pytest.mark.parametrize("strategy", ["delete+insert", "merge"])
def test_a_null_in_a_composite_key_matches(warehouse, strategy):
    warehouse.rows("create table src (a int, b varchar(5), n int)")
    warehouse.rows("insert into src values (1, 'x', 0), (1, null, 0), (1, '', 0), (null, 'x', 0), (null, null, 0)")
    config = f"{{{{ config(materialized='incremental', unique_key=['a', 'b'], incremental_strategy='{strategy}') }}}}"
    warehouse.model(config + "select cast(a as bigint) as a, cast(b as text) as b, n from src")
    warehouse.model(config + "select a, b, 1 as n from src")
    assert warehouse.rows("select * from m order by 1, 2, 3") == [
        *[(1, "", 1), (1, "x", 1), (1, None, 1), (None, "x", 1)],
        *[(None, None, 0), (None, None, 1)],
    ]


@pytest.mark.parametrize("deletes", ["ignore", "invalidate", "new_record"])
def test_a_snapshot_follows_a_key_with_a_null_in_it(warehouse, deletes):
    warehouse.rows("create table src (a int, b text, n int); insert into src values (1, null, 0), (null, 'x', 0)")
    warehouse.write(snapshot(f"unique_key=['a', 'b'], strategy='check', check_cols=['n'], hard_deletes='{deletes}'"))
    warehouse.build()
    warehouse.build()
    assert warehouse.rows("select count(*), count(dbt_valid_to) from s") == [(2, 0)]
    # dbt leaves several open versions of such a key.
    warehouse.rows("insert into s select * from s; update src set n = 1")
    warehouse.build()
    assert warehouse.rows("select a, b, n from s where dbt_valid_to is null order by 1") == [
        (1, None, 1),
        (None, "x", 1),
    ]


@pytest.mark.parametrize("deletes", ["invalidate", "new_record"])
@pytest.mark.parametrize("strategy", ["'timestamp'", "'check', check_cols=['n']"])
def test_history_stays_in_order_as_rows_go_and_come_back(warehouse, deletes, strategy):
    warehouse.rows("create table src (id int, n int, changed timestamp)")
    warehouse.write(snapshot(f"unique_key='id', updated_at='changed', hard_deletes='{deletes}', strategy={strategy}"))
    chance, days = random.Random(3), dict.fromkeys(range(12), 1)
    for _ in range(7):
        days = {key: day + (chance.random() < 0.4) for key, day in days.items()}
        present = [(key, day) for key, day in days.items() if chance.random() < 0.6]
        # A source's clock may be ahead of the warehouse's.
        values = ", ".join(f"({key}, {day}, '{2024 if key else 2999}-01-0{day}')" for key, day in present)
        warehouse.rows(f"delete from src; insert into src values {values}")
        warehouse.build()
        live = "dbt_valid_to is null" + (" and dbt_is_deleted = 'False'" if deletes == "new_record" else "")
        assert warehouse.rows(f"select id, n from s where {live} order by 1") == present
    history = warehouse.rows("select id, dbt_valid_from, dbt_valid_to, dbt_scd_id from s order by 1, 2, 3")
    assert len({row[3] for row in history}) == len(history) > 24
    assert all(end is None or start <= end for _, start, end, _ in history)
    assert all(earlier[2] <= later[1] for earlier, later in pairwise(history) if earlier[0] == later[0])


def test_new_struct_fields_are_appended(on_duckdb):
    config = "{{ config(materialized='incremental', on_schema_change='append_new_columns') }}"
    on_duckdb.model(config + "select 1 as id, {'a': 1, 'old': 2, 'in': {'x': 1}} as s, [{'a': 1}] as l")
    on_duckdb.model(config + "select 2 as id, {'b c': 3, 'A': 4, 'in': {'x': 5, 'y': 6}} as s, [{'a': 7, 'b': 8}] as l")
    assert on_duckdb.rows("select s, l from m order by id") == [
        ({"a": 1, "old": 2, "in": {"x": 1, "y": None}, "b c": None}, [{"a": 1, "b": None}]),
        ({"a": 4, "old": None, "in": {"x": 5, "y": 6}, "b c": 3}, [{"a": 7, "b": 8}]),
    ]
