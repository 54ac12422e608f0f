"""What is particular to PostgreSQL: its pool, its faults, its session state and its own types."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from rpc_server.cancellation import Scope
from rpc_server.errors import Cancelled, CompilationError, ConfigError, DatabaseError, TimedOut
from tests.adapters.bed import adapter_for, run, value
from tests.support.server import until


@pytest.fixture
def adapter(postgres_output, tmp_path):
    with adapter_for(postgres_output, tmp_path) as adapter:
        yield adapter


@pytest.fixture
def outside(postgres, postgres_output):
    """Asks the database for one value, on a connection of its own."""
    with postgres.connect(postgres_output["dbname"]) as connection:
        yield lambda sql: connection.execute(sql).fetchone()[0]


OURS = "from pg_stat_activity where datname = current_database() and application_name = 'dbt'"
SLEEPING = f"select count(*) {OURS} and wait_event = 'PgSleep'"


def test_one_connection_serves_requests_in_turn(adapter):
    first = value(adapter, "pg_backend_pid()")
    with pytest.raises(DatabaseError):
        run(adapter, "select 1 / 0")
    run(adapter, "select 1", commit=False, limit=0)
    assert value(adapter, "pg_backend_pid()") == first


def test_a_full_pool_makes_others_wait(adapter):
    adapter._pool._size = 1
    with adapter.session(Scope(), writes=True) as holder:
        holder.execute("select 1")
        with pytest.raises(TimedOut):
            run(adapter, "select 1", Scope(0.1))
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(lambda _: value(adapter, "pg_backend_pid()"), range(20)))) == 1


@pytest.mark.parametrize(
    ("change", "probe"),
    [
        ("set search_path = pg_catalog", "current_schema()"),
        ("set role pg_monitor", "current_user"),
        ("set session authorization pg_monitor", "session_user"),
        ("select set_config('work_mem', '7MB', false)", "current_setting('work_mem')"),
        ("prepare p as select $1::int", "count(*) from pg_prepared_statements"),
        ("select pg_advisory_lock(1)", "count(*) from pg_locks where locktype = 'advisory'"),
        ("declare c cursor with hold for select 1", "count(*) from pg_cursors"),
        ("listen news", "count(*) from pg_listening_channels()"),
        ("create temp table scratch (a int)", "to_regclass('scratch')"),
    ],
)
def test_state_does_not_pass_on(adapter, change, probe):
    before = value(adapter, probe)
    assert run(adapter, f"{change}; commit; select {probe}").rows != [[before]]
    assert value(adapter, probe) == before


def test_profile(postgres_output, tmp_path):
    output = postgres_output | {"role": "pg_monitor", "search_path": "a, public", "sslmode": "disable"}
    output |= {"pass": output.pop("password"), "port": str(output["port"]), "keepalives_idle": 30}
    output.pop("password", None)
    with adapter_for(output, tmp_path) as adapter:
        run(adapter, "reset role; set search_path = pg_catalog")
        assert run(adapter, "select current_user, current_setting('search_path')").rows == [["pg_monitor", "a, public"]]
        assert output["pass"] not in repr(adapter.target_fields()) + adapter.mask(output["pass"])
        assert adapter.target_fields()["dbname"] == adapter.target_fields()["database"] == output["dbname"]


def test_a_bad_profile_names_the_field(tmp_path):
    with pytest.raises(ConfigError, match="`host`"):
        adapter_for({"type": "postgres", "user": "u", "dbname": "d", "schema": "s"}, tmp_path)


def test_a_name_that_would_be_cut_short_is_refused(adapter):
    with pytest.raises(CompilationError, match="63"):
        adapter.Relation.create("d", "s", "x" * 64).incorporate(type="table")


def test_the_next_request_works_after_a_restart(adapter, postgres):
    run(adapter, "create table t as select 1 as a")
    postgres.stop()
    with pytest.raises(DatabaseError, match="Could not connect"):
        run(adapter, "select 1")
    postgres.start()
    assert value(adapter, "a from t") == 1


@pytest.mark.parametrize("ping_after", [0, 1000])
def test_dropped_idle_connections_cost_no_request_and_repeat_no_write(adapter, outside, monkeypatch, ping_after):
    monkeypatch.setattr("rpc_server.adapters.postgres.connection.PING_AFTER_SECONDS", ping_after)
    run(adapter, "create sequence calls")
    for number in range(1, 16):
        outside(f"select count(pg_terminate_backend(pid)) {OURS}")
        assert value(adapter, "nextval('calls')") == number


def test_a_statement_whose_connection_dies_is_not_sent_again(adapter, outside):
    run(adapter, "create sequence calls")
    with ThreadPoolExecutor() as threads:
        request = threads.submit(run, adapter, "select nextval('calls'), pg_sleep(60)")
        until(lambda: outside(SLEEPING))
        outside(f"select count(pg_terminate_backend(pid)) {OURS}")
        assert "terminating connection" in request.exception().message
    assert value(adapter, "nextval('calls')") == 2


def test_half_a_transaction_is_never_committed(adapter, outside):
    run(adapter, "create table t (a int)")
    with adapter.session(Scope(), writes=True) as session:
        session.begin()
        session.execute("insert into t values (1)")
        outside(f"select count(pg_terminate_backend(pid)) {OURS}")
        for step in (lambda: session.execute("insert into t values (2)"),) * 2 + (session.commit,):
            with pytest.raises(DatabaseError):
                step()
    assert value(adapter, "count(*) from t") == 0


def test_a_kill_reaches_the_database(adapter, outside):
    scope = Scope()
    with ThreadPoolExecutor() as threads:
        request = threads.submit(run, adapter, "select pg_sleep(60)", scope)
        until(lambda: outside(SLEEPING))
        scope.cancel()
        assert isinstance(request.exception(), Cancelled)
    assert outside(SLEEPING) == 0


def test_a_bulk_load_that_waits_for_a_lock_can_be_stopped(adapter):
    run(adapter, "create table t (a int)")
    with adapter.session(Scope(), writes=True) as holder, adapter.session(Scope(0.3), writes=True) as loader:
        holder.execute("begin; lock table t")
        with pytest.raises(TimedOut):
            loader.load_rows(adapter.Relation.create(identifier="t"), ["a"], [(1,)])
    assert value(adapter, "count(*) from t") == 0


def test_a_silent_host_is_waited_for_once_in_a_task(postgres_output, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        output = postgres_output | {"port": silent.getsockname()[1], "connect_timeout": 2}
        with adapter_for(output, tmp_path) as adapter:
            with pytest.raises(TimedOut):
                run(adapter, "select 1", Scope(0.05))
            scope = Scope(60)
            for _ in range(200):
                with pytest.raises(DatabaseError, match="Could not connect"):
                    run(adapter, "select 1", scope)


def test_limit_lets_a_function_finish_its_writes(adapter):
    body = "begin atomic insert into t values (n); select case when true then n end; end"
    run(adapter, f"create table t (a int); create function note(n int) returns int {body}")
    assert run(adapter, "select note(n) from generate_series(1, 50) n", limit=2).rows == [[1], [2]]
    assert value(adapter, "count(*) from t") == 50


def test_statements_that_refuse_a_transaction(adapter):
    run(adapter, "create table t (a int); create index concurrently on t (a)")
    run(adapter, "do $$ begin insert into t values (1); commit; end $$;")
    with pytest.raises(DatabaseError, match="transaction block"):
        run(adapter, "create index concurrently on t (a)", commit=False)
    assert value(adapter, "count(*) from pg_indexes, t where tablename = 't'") == 1


@pytest.mark.parametrize("direction", ["to stdout", "from stdin"])
def test_copy_through_the_client_is_refused(adapter, direction):
    with pytest.raises(DatabaseError, match="stdin or stdout"):
        run(adapter, f"create table t (a int); copy t {direction}")
    assert value(adapter, "to_regclass('t')") is None


def test_a_databases_own_types(adapter):
    table = run(
        adapter,
        """create type mood as enum ('up', 'down'); create domain amount as numeric;
        create type entry as (moods mood[], total amount, day date);
        select 'up'::mood, array[row('{down}', 'NaN', '2024-01-02')::entry, null] from generate_series(1, 3)""",
        limit=1,
    )
    assert (table.types, table.truncated) == (["mood", "entry[]"], True)
    assert table.rows == [["up", [{"moods": ["down"], "total": "NaN", "day": "2024-01-02"}, None]]]


def test_values_do_not_depend_on_the_sessions_formats(adapter):
    settings = "set datestyle = german; set intervalstyle = sql_standard; set timezone = 'Asia/Kolkata'"
    query = "select date '2024-01-02', interval '1 month 1 hour', timestamptz '1800-01-01 00:00+00'"
    assert run(adapter, f"{settings}; {query}").rows == [["2024-01-02", "P1MT1H", "1800-01-01T00:00:00Z"]]


def test_described_types_are_whole(adapter):
    with adapter.session(Scope(), writes=True) as session:
        columns = session.describe("select 'a'::varchar(10) a, 1::numeric(12,2) b, array[1] c -- note")
    assert [column.dtype for column in columns] == ["character varying(10)", "numeric(12,2)", "integer[]"]
