"""A build that fails or is killed at any statement leaves the earlier data, and the next one succeeds."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rpc_server.cancellation import Scope
from rpc_server.errors import Cancelled, DatabaseError, Error, TimedOut

SHARED = {
    "+pre-hook": "insert into log values ('pre')",
    "+post-hook": "insert into log values ('post')",
    "+persist_docs": {"relation": True, "columns": True},
    "+grants": {"select": ["public"]},
}
ROWS = "select {{ var('n') }} as id, cast('2024-01-0{{ var('n') }}' as timestamp) as changed"
WIDER = ROWS + "{% if var('n') > 1 %}, 'x' as extra{% endif %}"
DOCS = "models: [{name: m, description: d, columns: [{name: id, description: d}]}]"
CONTRACT = """models:
- name: m
  config: {contract: {enforced: true}}
  constraints: [{type: primary_key, name: m_key, columns: [id]}]
  columns: [{name: id, data_type: integer}, {name: changed, data_type: timestamp}]
"""
SNAPSHOT = (
    "{% snapshot m %}{{ config(unique_key='id', hard_deletes='new_record', CONFIG) }}" + WIDER + "{% endsnapshot %}"
)
BATCHES = (
    "event_time='changed', batch_size='day', begin='2024-01-01', unique_key='id' if target.type == 'postgres' else none"
)


def model(config, sql=ROWS, properties=DOCS):
    return {"models/m.sql": f"{{{{ config({config}) }}}}{sql}", "models/m.yml": properties}


def incremental(config, sql=ROWS):
    return model(f"materialized='incremental', {config}", sql)


LIFECYCLES = {
    "table": model("materialized='table', indexes=[{'columns': ['id']}]"),
    "contract": model("materialized='table'", properties=CONTRACT),
    "view": model("materialized='view'"),
    "altered view": model("materialized='view', update_via_alter=true"),
    "view to table": model("materialized='view' if var('n') == 1 else 'table'"),
    "table to view": model("materialized='table' if var('n') == 1 else 'view'"),
    "append": incremental("incremental_strategy='append'"),
    "merge": incremental("incremental_strategy='merge', unique_key='id', on_schema_change='append_new_columns'", WIDER),
    "delete+insert": incremental("unique_key='id', on_schema_change='sync_all_columns'", WIDER),
    "full refresh": incremental("full_refresh=true, indexes=[{'columns': ['id']}]"),
    "microbatch": incremental(f"incremental_strategy='microbatch', {BATCHES}"),
    "microbatch full refresh": incremental(f"incremental_strategy='microbatch', full_refresh=true, {BATCHES}"),
    "timestamp snapshot": {"snapshots/m.sql": SNAPSHOT.replace("CONFIG", "strategy='timestamp', updated_at='changed'")},
    "check snapshot": {"snapshots/m.sql": SNAPSHOT.replace("CONFIG", "strategy='check', check_cols='all'")},
    "seed": {"seeds/m.csv": "id\n1\n"},
    "changed seed": {"seeds/m.csv": "id,gone\n1,x\n"},
}
WINDOW = {"event_time_start": "2024-01-01", "event_time_end": "2024-01-03"}


class Fault:
    """Makes the session's nth call fail in the database, or kills the task just before it."""

    def __init__(self, at, kill):
        self.at, self.kill, self.calls = at, kill, 0
        self.committed = False

    def __call__(self, session):
        execute = session.execute

        def guarded(name):
            method = getattr(session, name)

            def call(*args, **kwargs):
                self.calls += 1
                if self.calls == self.at:
                    session.scope.cancel() if self.kill else execute("select injected_failure")
                commits = name == "commit" and session.in_transaction
                result = method(*args, **kwargs)
                self.committed |= commits
                return result

            return call

        for name in ("execute", "load_rows", "commit", "find_relations"):
            setattr(session, name, guarded(name))


def state(warehouse):
    return warehouse.rows("select * from m order by 1"), warehouse.rows("select * from log")


def assert_safe_at_every_statement(warehouse, files):
    warehouse.configure(vars={"n": 1}, models=SHARED, seeds=SHARED, snapshots=SHARED)
    warehouse.write(files)
    warehouse.rows("create table log (what text)")
    warehouse.build(args=WINDOW)
    before = state(warehouse)
    if "seeds/m.csv" in files:
        warehouse.write({"seeds/m.csv": "id\n2\n"})
    for at in itertools.count(1):
        fault = Fault(at, kill=False)
        try:
            warehouse.build(vars={"n": 2}, args=WINDOW, tamper=fault)
        except DatabaseError as error:
            assert "injected_failure" in error.message
        if fault.committed:
            break
        assert state(warehouse) == before, f"after a failure at call {at}"
        with pytest.raises(Cancelled):
            warehouse.build(vars={"n": 2}, args=WINDOW, tamper=Fault(at, kill=True))
        assert state(warehouse) == before, f"after a kill at call {at}"
    assert at > 5
    rows, log = state(warehouse)
    assert (rows[-1][0], len(log)) == (2, 4)
    warehouse.build(vars={"n": 2}, args=WINDOW)
    assert sorted(warehouse.contents()) == ["log", "m"]


@pytest.mark.parametrize("lifecycle", LIFECYCLES)
def test_a_failure_or_a_kill_at_any_statement_leaves_the_earlier_data(warehouse, lifecycle):
    assert_safe_at_every_statement(warehouse, LIFECYCLES[lifecycle])


def test_so_it_does_for_a_materialized_view(on_postgres):
    assert_safe_at_every_statement(on_postgres, model("materialized='materialized_view', full_refresh=true"))


def test_so_it_does_for_a_python_model(on_duckdb):
    code = "def model(dbt, session):\n    return session.sql(f\"select {dbt.config.get('n')} as id\")\n"
    properties = "models: [{name: m, config: {materialized: incremental, n: \"{{ var('n') }}\"}}]"
    assert_safe_at_every_statement(on_duckdb, {"models/m.py": code, "models/m.yml": properties})


def test_a_timeout_in_the_query_leaves_the_earlier_data(warehouse):
    warehouse.model("{{ config(materialized='table') }} select 1 as id")
    slow = (
        "select count(*) as id from generate_series(1, 100000) a(x), generate_series(1, 1000000) b(y) where x + y = 0"
    )
    with pytest.raises(TimedOut):
        warehouse.model("{{ config(materialized='table') }}" + slow.replace("+", "* x +"), scope=Scope(0.3))
    assert warehouse.rows("select * from m") == [(1,)]


COUNTER = (
    "{{ config(materialized='incremental') }}"
    "select {% if is_incremental() %}max(id) + 1 as id from {{ this }}{% else %}1 as id{% endif %}"
)


def test_the_next_run_recovers_from_a_crash_between_two_renames(warehouse):
    warehouse.model(COUNTER)
    warehouse.model(COUNTER)
    warehouse.rows("alter table m rename to m__dbt_backup; create table m__dbt_tmp as select 99 as id")
    warehouse.model(COUNTER)
    assert {name: table["rows"] for name, table in warehouse.contents().items()} == {"m": [(1,), (2,), (3,)]}


def test_leftovers_beside_a_finished_swap_are_dropped(warehouse):
    warehouse.model(COUNTER)
    warehouse.rows("create table m__dbt_backup as select 98 as id; create view m__dbt_tmp as select 99 as id")
    warehouse.model(COUNTER)
    assert {name: table["rows"] for name, table in warehouse.contents().items()} == {"m": [(1,), (2,)]}
    assert sum("Dropping" in line for line in warehouse.logs) == 2


def test_a_node_named_like_a_leftover_is_neither_dropped_nor_taken_for_a_backup(warehouse):
    warehouse.model(COUNTER, name="m__dbt_backup")
    with pytest.raises(Error, match=r"belongs to model\.warehouse\.m__dbt_backup"):
        warehouse.model(COUNTER)
    assert list(warehouse.contents()) == ["m__dbt_backup"]


def test_runs_of_two_servers_take_turns_at_a_relation(on_postgres):
    model = "{{ config(post_hook='select pg_sleep(0.1)') }}" + COUNTER
    on_postgres.model(model)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: on_postgres.build(), range(3)))
    assert on_postgres.rows("select id from m order by 1") == [(1,), (2,), (3,), (4,)]


def test_long_names_do_not_share_a_backup(on_postgres):
    first, second = "x" * 62 + "a", "x" * 62 + "b"
    on_postgres.write({f"models/{name}.sql": COUNTER for name in (first, second)})
    project = on_postgres.load()
    backups = {
        project.adapter.statements.suffixed(project.relation(node), "__dbt_backup").identifier
        for node in project.manifest.nodes.values()
    }
    assert [len(name) for name in backups] == [63, 63]
    on_postgres.build()
    on_postgres.build(full_refresh=True)
    assert sorted(on_postgres.contents()) == [first, second]


def test_threads_rebuild_tables_that_share_views(warehouse):
    tables = [f"t{n}" for n in range(4)]
    warehouse.write(
        {f"models/{t}.sql": "{{ config(materialized='table') }} select {{ var('n', 0) }} as n" for t in tables}
    )
    for name, order in (("forwards", tables), ("backwards", tables[::-1])):
        warehouse.write(
            {f"models/{name}.sql": " union all ".join(f"select n from {{{{ ref('{t}') }}}}" for t in order)}
        )
    warehouse.write(
        {"models/top.sql": "select * from {{ ref('forwards') }} union all select * from {{ ref('backwards') }}"}
    )
    warehouse.build()
    for n in range(1, 4):
        project, together = warehouse.load({"n": n}), threading.Barrier(len(tables))
        warehouse.load = lambda vars=None, project=project: project
        with ThreadPoolExecutor(len(tables)) as pool:
            list(pool.map(lambda t, together=together: warehouse.build(t, tamper=lambda _: together.wait()), tables))
        del warehouse.load
        assert warehouse.rows("select * from top") == [(n,)] * 8
    assert len(warehouse.contents()) == 7
