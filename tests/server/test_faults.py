"""Faults, on each engine where they apply."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import psycopg
import pytest

from rpc_server.tasks.store import MAX_QUEUED, MAX_RUNNING
from tests.support.server import DUCKDB, RPCError, b64, until, write_project

SLOW = {
    "duckdb": "select max(hash(n)) as n from range(100000000000000) t(n)",
    "postgres": "select count(*) as n from pg_sleep(600)",
}
MODEL = "{{ config(materialized='table') }} "


@pytest.fixture(params=["duckdb", "postgres"])
def output(request):
    return DUCKDB if request.param == "duckdb" else request.getfixturevalue("postgres_output")


@pytest.fixture
def shop(tmp_path, output):
    return write_project(tmp_path, {"models/kept.sql": MODEL + "select 1 as n"}, output)


def connect(output):
    settings = {key: output[key] for key in ("host", "port", "user", "password", "dbname")}
    return psycopg.connect(**settings, autocommit=True)


def sleepers(output):
    with connect(output) as connection:
        query = "select pid from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'"
        return [pid for (pid,) in connection.execute(query)]


def is_working(server, output):
    """Whether the database is at work on a slow query. DuckDB's work is the server's own processor time."""
    if output["type"] == "postgres":
        return bool(sleepers(output))
    return psutil.Process(server.pid).cpu_percent(0.1) > 5


def running_task(server):
    return until(lambda: server.call("ps")["rows"])[0]["task_id"]


def test_a_timeout_a_kill_and_a_hang_up_each_cancel_the_query(serve, shop, output):
    server, slow = serve(shop), b64(SLOW[output["type"]])
    server.wait_until_ready()
    assert server.rows("select 1") == [[1]]

    assert server.error("run_sql", sql=slow, timeout_seconds=0.2).code == 10008
    until(lambda: not is_working(server, output))

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.error, "run_sql", sql=slow)
        task_id = running_task(server)
        until(lambda: is_working(server, output))
        assert server.call("kill", task_id=task_id)["state"] == "killed"
        assert waiting.result().code == 10009
    until(lambda: not is_working(server, output))

    connection = server.connect()
    connection.request(
        "POST", "/jsonrpc", json.dumps({"jsonrpc": "2.0", "id": 1, "method": "run_sql", "params": {"sql": slow}})
    )
    task_id = running_task(server)
    until(lambda: is_working(server, output))
    connection.close()
    assert server.finish(task_id)["state"] == "killed"
    until(lambda: not is_working(server, output))
    assert server.rows("select 1") == [[1]]


def test_nothing_passes_from_one_request_to_the_next(serve, shop, output):
    server = serve(shop)
    setting = "select current_setting('TimeZone')"
    before = server.rows(setting)
    server.rows("create table shared (n int)")
    server.rows("create temporary table private as select 1 as n")
    server.rows("set TimeZone = 'Asia/Tokyo'")
    server.rows("begin; insert into shared values (1)", commit=False)
    for _ in range(3):
        assert server.error("run_sql", sql=b64("select * from private")).code == 10003
        assert server.rows(setting) == before
        assert server.rows("select count(*) from shared") == [[0]]


def test_with_every_worker_busy_management_answers_and_the_queue_is_bounded(serve, tmp_path, postgres_output):
    server = serve(write_project(tmp_path, {"models/a.sql": "select 1 as n"}, postgres_output))
    running, queued, slow = MAX_RUNNING["interactive"], MAX_QUEUED["interactive"], b64(SLOW["postgres"])
    # More callers wait than the server has threads to begin with.
    callers = 3 * running
    with ThreadPoolExecutor(callers) as pool:
        waiting = [pool.submit(server.error, "run_sql", sql=slow) for _ in range(callers)]
        until(lambda: len(server.call("ps")["rows"]) == callers and len(sleepers(postgres_output)) == running)
        tokens = [server.call("run_sql", sql=b64("select 1"), wait=False) for _ in range(running + queued - callers)]

        refusal = server.error("run_sql", sql=b64("select 1"))
        assert (refusal.code, str(queued) in refusal.message) == (10020, True)
        assert server.http("GET", "/health").status == 200
        assert server.call("status")["state"] == "ready"
        assert server.call("kill", task_id=tokens[0]["request_token"])["state"] == "killed"
        assert server.error("run_sql", sql=b64("select 1"), timeout=0.01).code == 10008
        assert server.compiled("{{ adapter.get_columns_in_relation(ref('a')) }}") == "[]"
        assert "a" in [item["label"] for item in server.sql("complete", "{{ ref('", line=1, column=9)["items"]]
        assert server.call("run", wait=True)["result"] == "Success."

        for row in reversed(server.call("ps")["rows"][:callers]):
            server.call("kill", task_id=row["task_id"])
        assert {caller.result().code for caller in waiting} == {10009}
    assert server.finish(tokens[-1])["state"] == "success"
    assert sleepers(postgres_output) == []


def test_after_a_database_restart_the_next_request_works(serve, tmp_path, postgres, postgres_output):
    server = serve(write_project(tmp_path, {}, postgres_output))
    server.rows("create table written (n int)")
    postgres.restart()
    server.rows("insert into written values (1)")

    token = server.call("run_sql", sql=b64("insert into written values (2); commit; select pg_sleep(600)"), wait=False)
    with connect(postgres_output) as connection:
        connection.execute("select pg_terminate_backend(%s)", until(lambda: sleepers(postgres_output)))
    with pytest.raises(RPCError, match="10003"):
        server.finish(token)
    assert server.rows("select n from written order by n") == [[1], [2]]


def test_sigterm_lets_work_finish_and_refuses_more(serve, tmp_path, postgres_output):
    server = serve(write_project(tmp_path, {}, postgres_output), "--drain-seconds", 600)
    with connect(postgres_output) as connection, ThreadPoolExecutor() as pool:
        connection.execute("select pg_advisory_lock(1)")
        waiting = pool.submit(server.rows, "select 7 from pg_advisory_xact_lock(1)")
        running_task(server)
        server.process.terminate()
        server.wait_for_log("Stopping")
        assert "stopping" in server.error("compile_sql", sql=b64("1")).message
        assert server.http("GET", "/health").status == 503
        connection.execute("select pg_advisory_unlock(1)")
        assert waiting.result() == [[7]]
    assert server.process.wait(60) == 0


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_a_signal_in_a_build_loses_no_table(serve, shop, output, number, status):
    server = serve(shop, "--drain-seconds", 0.1)
    server.task("run")
    server.write({"models/kept.sql": MODEL + SLOW[output["type"]]})
    server.wait_until_ready()
    server.call("run")
    until(lambda: is_working(server, output))
    assert server.stop(number) == status
    until(lambda: output["type"] == "duckdb" or not sleepers(output))

    server.write({"models/kept.sql": MODEL + "select 2 as n"})
    restarted = serve(shop)
    assert restarted.rows("select n from {{ ref('kept') }}") == [[1]]
    assert restarted.call("run", wait=True)["result"] == "Success."
    assert restarted.rows("select n from {{ ref('kept') }}") == [[2]]


def test_a_full_disk_and_torn_files_in_target_stop_nothing(serve, project):
    server = serve(project)
    server.task("run")
    server.wait_until_ready()
    server.stop()
    for path in (project / "target").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:20])

    # No file may grow past this size, which the log stays under and manifest.json does not.
    full = serve(project, ulimit="-f 4")
    full.wait_for_log("Ready")
    assert "Cannot write" in full.call("status")["diagnostics"][0]["message"]
    assert full.compiled("{{ ref('orders').identifier }}") == "orders"
    full.stop()

    restarted = serve(project)
    assert restarted.wait_until_ready()["diagnostics"] == []
    assert "model.shop.orders" in json.loads((project / "target/manifest.json").read_text())["nodes"]
    assert restarted.rows("select id from {{ ref('orders') }}") == [[1]]


def test_under_a_cap_on_memory_a_huge_result_is_refused_and_others_are_answered(serve, tmp_path):
    project = write_project(tmp_path, output={"type": "duckdb", "config_options": {"threads": 2}})
    server = serve(project, ulimit=f"-v {2**20}")
    assert "1,000,000 rows" in server.error("run_sql", sql=b64("from range(1000000000)")).message
    assert server.rows("select 1") == [[1]]
