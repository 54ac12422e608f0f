"""Behind PgBouncer, whose clients take turns on one connection to the server."""

import shutil
import socket
import subprocess
import time

import psycopg
import pytest

from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError
from rpc_server.testing.conformance import Transactions, adapter_for, run, value
from tests.support.postgres import unprivileged_account

STATE = "select current_user, current_setting('work_mem'), to_regclass('pg_temp.own')::text"


@pytest.fixture(scope="module")
def pooled(postgres):
    """A profile's output that leads through PgBouncer, in transaction mode."""
    output = postgres.create_database()
    with postgres.connect(output["dbname"]) as connection:
        connection.execute("create role pooled_analyst; create role pooled_other")
        connection.execute(f"grant all on database {output['dbname']} to pooled_analyst")
    with socket.socket() as probe:
        probe.bind((postgres.host, 0))
        port = probe.getsockname()[1]
    (postgres.folder / "users.txt").write_text(f'"{postgres.user}" "{postgres.password}"')
    (config := postgres.folder / "pgbouncer.ini").write_text(
        f"[databases]\none = host={postgres.host} port={postgres.port} dbname={output['dbname']} pool_size=1\n"
        f"several = host={postgres.host} port={postgres.port} dbname={output['dbname']}\n"
        f"[pgbouncer]\nlisten_addr = {postgres.host}\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = plain\nauth_file = {postgres.folder}/users.txt\npool_mode = transaction\nserver_round_robin = 1\n"
    )
    command = [shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", "-q", config]
    with subprocess.Popen(command, **unprivileged_account()) as process:
        while process.poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex((postgres.host, port)):
                    break
            time.sleep(0.02)
        yield output | {"port": port, "dbname": "one"}
        process.kill()


@pytest.fixture
def other_client(pooled):
    """What another program sees of the server's connection."""
    login = {name: pooled[name] for name in ("host", "port", "user", "password", "dbname")}
    with psycopg.connect(**login, autocommit=True, prepare_threshold=None) as connection:
        yield lambda sql=STATE: connection.execute(sql).fetchone()


@pytest.mark.parametrize(
    "sql",
    [
        "select 1",
        "set role pooled_other; set work_mem = '9MB'; create temporary table own (a int)",
        "begin; set role pooled_other; commit; select set_config('work_mem', '9MB', false)",
        "do $$ begin set role pooled_other; end $$",
    ],
)
def test_no_role_or_setting_reaches_another_client(pooled, other_client, tmp_path, sql):
    before = other_client()
    with adapter_for(pooled | {"role": "pooled_analyst"}, tmp_path) as adapter:
        with adapter.session(Scope(), writes=True) as session:
            session.run(sql)
            assert other_client() == before
        assert value(adapter, "current_user") == "pooled_analyst"


def test_every_statement_has_the_profiles_role_and_its_sessions_settings(pooled, other_client, tmp_path):
    before = other_client()
    with adapter_for(pooled | {"role": "pooled_analyst"}, tmp_path) as adapter:
        with adapter.session(Scope(), writes=True) as session:
            session.execute("set work_mem = '9MB'")
            session.execute("begin; set work_mem = '7MB'; rollback")
            with pytest.raises(DatabaseError):
                session.execute("select nope")
            assert other_client() == before
            assert tuple(session.execute(STATE).rows[0]) == ("pooled_analyst", "9MB", None)
        with adapter.session(Scope()) as session:
            assert tuple(session.execute(STATE + " -- ;").rows[0]) == ("pooled_analyst", *before[1:])
    assert other_client() == before


class TestTransactionsBehindAPooler(Transactions):
    numbers = "select generate_series(1, {count}) as n"

    @pytest.fixture
    def adapter(self, pooled, tmp_path):
        with adapter_for(pooled | {"dbname": "several"}, tmp_path) as adapter:
            yield adapter

    @pytest.fixture
    def table(self, adapter):
        run(adapter, "drop schema public cascade; create schema public; create table things (id int, name text)")
        return adapter.Relation.create(None, "public", "things")
