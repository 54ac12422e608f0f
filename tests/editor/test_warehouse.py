import threading

import duckdb
import pytest

from rpc_server.editor import warehouse
from rpc_server.editor.store import Store
from tests.support.server import DUCKDB

EVENTS = " from {{ source('web', 'events') }}"


@pytest.fixture
def built(desk):
    shop = desk()
    shop.execute("create table events (event_id int, url text)")
    return shop


def test_the_catalog_completes_a_source_and_the_models_over_it(built):
    built.expect("select url, ▸nope" + EVENTS)
    built.expect("select url, ▸nope from {{ ref('visits') }}")
    assert [(item.label, item.detail) for item in built.complete("select e.▸" + EVENTS + " e").items] == [
        ("event_id", "INTEGER"),
        ("url", "VARCHAR"),
    ]


def test_our_own_ddl_shows_at_once(built):
    assert built.labels("select v.▸ from {{ ref('visits') }} v") == ["event_id", "url"]
    built.execute("alter table events add column seen date")
    assert built.labels("select v.▸ from {{ ref('visits') }} v") == ["event_id", "url", "seen"]


def test_another_programs_ddl_raises_no_false_alarm(built):
    built.expect("select ▸seen from {{ ref('visits') }}")
    changes = built.project.adapter.changes
    built.execute("alter table events add column seen date")
    built.project.adapter.changes = changes
    built.expect("select seen from {{ ref('visits') }}")


def test_a_models_sql_wins_over_its_last_build(built):
    built.execute("create table orders (old int)")
    built.expect("select amount, ▸old from {{ ref('orders') }}")


def test_the_last_build_only_suggests_what_sql_does_not_tell(desk):
    shop = desk({"models/loaded.sql": "select * from read_csv('x.csv')"})
    shop.execute("create table loaded (a int)")
    assert shop.labels("select l.▸ from {{ ref('loaded') }} l") == ["a"]
    shop.expect("select b from {{ ref('loaded') }}")


def test_nothing_typed_can_write(built):
    built.execute("create sequence numbers")
    for statement in ("drop table events; commit", "select nextval('numbers')"):
        for text in (f'{{% do run_query("{statement}") %}}', f'{{% do adapter.execute("{statement}") %}}', statement):
            built.check(text)
            built.complete(text + "; select ▸")
    assert built.execute("select count(*), nextval('numbers') from events") == [(0, 1)]


def test_the_database_file_is_not_created(desk):
    shop = desk()
    shop.expect("select anything" + EVENTS)
    assert not (shop.folder / DUCKDB["path"]).exists()


def test_duckdb_2_reads_a_file_that_another_program_holds(desk):
    shop = desk()
    # DuckDB refuses a second opening of a file with other settings.
    with duckdb.connect(shop.folder / DUCKDB["path"]) as other:
        other.execute("create table events (event_id int)")
        shop.expect("select event_id, ▸anything, o.▸nope" + EVENTS + ", {{ ref('orders') }} o")


def test_a_damaged_warehouse_is_silence(desk):
    shop = desk({DUCKDB["path"]: "not a database" * 1000})
    shop.expect("select anything, o.▸nope" + EVENTS + ", {{ ref('orders') }} o")


def test_no_request_waits_twice_for_a_slow_warehouse(built, monkeypatch):
    monkeypatch.setattr(warehouse, "PATIENCE_SECONDS", 0.01)
    slow, release = warehouse.Warehouse(built.project.adapter), threading.Event()
    assert slow.ask(lambda session: release.wait()) is None
    # Waiting now would outlast the test run.
    monkeypatch.setattr(warehouse, "PATIENCE_SECONDS", 3600)
    assert [slow.ask(lambda session: release.wait()) for _ in range(10)] == [None] * 10
    release.set()


def test_an_unreachable_postgres_leaves_the_sure_errors(desk):
    output = {"type": "postgres", "host": "127.0.0.1", "port": 1, "user": "u", "password": "", "dbname": "d"}
    shop = desk(output=output | {"schema": "public"})
    shop.expect("select anything" + EVENTS + " order by 1 using <")
    shop.expect("select ▸nope from {{ ref('orders') }}")
    shop.expect("select 1 from {{ ref('orders') }} where a = ▸= 1")


def test_the_store_drops_what_was_used_longest_ago():
    store = Store(capacity=30)
    for key in "ab":
        store.put(key, key, columns=10)
    store.get("a")
    store.put("c", "c", columns=10)
    assert [store.get(key) for key in "abc"] == ["a", None, "c"]
