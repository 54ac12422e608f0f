"""Builds keep the rows that were there: after a failure, under `empty` and `sample`, and beside another server."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from rpc_server.errors import DatabaseError

WINDOW = {"event_time_start": "2024-01-01", "event_time_end": "2024-01-04"}
EVENTS = (
    "{{ config(materialized='table', event_time='changed') }}"
    "select n as id, cast('2024-01-0' || n || ' 12:00' as timestamp) as changed from generate_series(1, 3) as t(n)"
)
BATCHES = (
    "incremental_strategy='microbatch', event_time='changed', batch_size='day', begin='2024-01-01', "
    "unique_key='id' if target.type == 'postgres' else none"
)
SNAPSHOT = (
    "{% snapshot m %}{{ config(unique_key='id', strategy='timestamp', updated_at='changed', hard_deletes='MODE') }}"
    "select * from {{ ref('events') }}{% endsnapshot %}"
)


def incremental(config, sql="select * from {{ ref('events') }}"):
    return {"models/m.sql": f"{{{{ config(materialized='incremental', {config}) }}}} {sql}"}


def test_a_failed_build_undoes_what_its_template_deleted(warehouse):
    delete = "{% if is_incremental() %}{% do run_query('delete from ' ~ this ~ ' where id > 1') %}{% endif %}"
    query = "select {{ var('column', 'id') }} from {{ ref('events') }}"
    warehouse.write({"models/events.sql": EVENTS, **incremental("", delete + query)})
    warehouse.build()
    with pytest.raises(DatabaseError, match="missing"):
        warehouse.build("m", vars={"column": "missing"})
    assert warehouse.rows("select id from m order by 1") == [(1,), (2,), (3,)]
    warehouse.build("m")
    assert warehouse.rows("select id from m order by 1") == [(1,), (1,), (2,), (3,)]


def test_a_template_can_still_write_to_another_duckdb_database(on_duckdb):
    log = "{% do run_query(\"attach ':memory:' as audit; create table audit.log as select 1 as n\") if execute %}"
    on_duckdb.model("{{ config(materialized='table') }}" + log + "select * from audit.log")
    assert on_duckdb.rows("select * from m") == [(1,)]


@pytest.mark.parametrize(
    "write",
    ["insert into log values (2)", 'INSERT INTO {{ target.schema }}."log" select 2', "create table new (n int)"],
)
def test_a_failed_build_undoes_what_its_template_added(warehouse, write):
    warehouse.rows("create table log as select 1 as n")
    before = warehouse.contents()
    with pytest.raises(DatabaseError, match="missing"):
        warehouse.model(f"{{% call statement() %}}{write}{{% endcall %}} select missing")
    assert warehouse.contents() == before


@pytest.mark.parametrize("strategy", ["delete+insert", "merge"])
def test_a_key_of_names_and_commas_is_a_composite_key(warehouse, strategy):
    config = f"unique_key='a, b', incremental_strategy='{strategy}'"
    warehouse.write(incremental(config, "select 1 as a, cast(null as int) as b"))
    warehouse.build()
    warehouse.build()
    assert warehouse.rows("select * from m") == [(1, None)]


WIPE = "{% if is_incremental() %}{% do run_query('delete from ' ~ this) %}{% do adapter.commit() %}{% endif %}"
KEEPERS = {
    "aggregate": incremental("unique_key='id'", "select 1 as id, max(changed) as changed from {{ ref('events') }}"),
    "microbatch": incremental(BATCHES),
    "own strategy": {
        **incremental("incremental_strategy='wipe'"),
        "macros/wipe.sql": "{% macro get_incremental_wipe_sql(a) %}delete from {{ a.target_relation }}{% endmacro %}",
    },
    "hook": incremental(
        "pre_hook='{% if is_incremental() %}delete from {{ this }} "
        """where id not in (select id from {{ ref("events") }}){% endif %}'"""
    ),
    "hook that commits": incremental("pre_hook='{% if is_incremental() %}delete from {{ this }}; commit{% endif %}'"),
    "template": incremental("", WIPE + "select * from {{ ref('events') }}"),
    "own materialization": {
        **incremental(""),
        "macros/own.sql": "{% materialization incremental, default %}{% call statement('main') %}"
        "drop table if exists {{ this }}; create table {{ this }} as {{ sql }}{% endcall %}"
        "{% do adapter.commit() %}{{ return({'relations': [this]}) }}{% endmaterialization %}",
    },
    "full refresh": incremental("full_refresh=true"),
    "invalidate": {"snapshots/m.sql": SNAPSHOT.replace("MODE", "invalidate")},
    "new_record": {"snapshots/m.sql": SNAPSHOT.replace("MODE", "new_record")},
}


@pytest.mark.parametrize("kind", KEEPERS)
def test_empty_keeps_the_rows(warehouse, kind):
    warehouse.write({"models/events.sql": EVENTS, **KEEPERS[kind]})
    warehouse.build(args=WINDOW)
    before = warehouse.contents()["m"]
    warehouse.build(args=WINDOW, empty=True)
    assert warehouse.contents()["m"] == before
    assert before["rows"]


def test_empty_checks_the_query_and_adds_columns_but_drops_none(warehouse):
    def files(columns):
        return incremental("on_schema_change='sync_all_columns'", f"select {columns} from {{{{ ref('events') }}}}")

    warehouse.write({"models/events.sql": EVENTS, **files("id, 5 as old")})
    warehouse.build()
    warehouse.write(files("missing"))
    with pytest.raises(DatabaseError, match="missing"):
        warehouse.build("m", empty=True)
    warehouse.write(files("id, 6 as added"))
    warehouse.build("m", empty=True)
    assert warehouse.rows("select id, old, added from m where id = 1") == [(1, 5, None)]


@pytest.mark.parametrize("kind", ["microbatch", "invalidate", "new_record"])
def test_a_sample_keeps_the_rows_outside_it(warehouse, kind):
    warehouse.write({"models/events.sql": EVENTS, **KEEPERS[kind]})
    warehouse.build(args=WINDOW)
    before = warehouse.contents()["m"]
    warehouse.build("m", sample=(datetime(2024, 1, 1, 18, tzinfo=UTC), datetime(2024, 1, 3, 6, tzinfo=UTC)))
    assert warehouse.contents()["m"] == before


@pytest.mark.parametrize("hook", ["select 1", {"sql": "select pg_sleep(0.05)", "transaction": False}, "commit"])
def test_servers_take_turns_before_they_compile(on_postgres, hook):
    newest = "{{ run_query('select max(id) from ' ~ this)[0][0] if is_incremental() else 0 }}"
    on_postgres.write(
        incremental(f"pre_hook={hook!r}, post_hook='select pg_sleep(0.05)'", f"select {newest} + 1 as id")
    )
    project, together = on_postgres.load(), threading.Barrier(3)
    on_postgres.load = lambda vars=None: project
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: on_postgres.build(tamper=lambda _: together.wait()), range(3)))
    assert on_postgres.rows("select id from m order by 1") == [(1,), (2,), (3,)]
