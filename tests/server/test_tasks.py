"""Tokens, polling, and what is kept of finished tasks."""

import logging

import pytest

from rpc_server.cancellation import Scope
from rpc_server.tasks import record as records
from rpc_server.tasks.record import Call, TaskRecord
from rpc_server.tasks.store import MAX_RETAINED_BYTES, Retention, TaskStore
from tests.support.server import RPCError, b64, until

FOREVER = "{% for i in range(100000) %}{% for j in range(100000) %}{% endfor %}{% endfor %}"


def start(server, text, method="run_sql", **params):
    return server.call(method, sql=b64(text), wait=False, **params)["request_token"]


def test_a_poll_has_dbt_rpcs_shape(server):
    poll = server.finish(start(server, "select 1 as a, 2 as a, 3 as a", name="q", task_tags={"k": [1]}))
    assert (poll["state"], poll["tags"], poll["args"]) == ("success", {"k": [1]}, {})
    (result,) = poll["results"]
    assert result["table"]["column_names"] == ["a", "a_2", "a_3"]
    assert result["table"]["rows"] == [[1, 2, 3]]
    assert [list(step) for step in result["timing"]] == [["name", "started_at", "completed_at"]] * 2
    assert result["node"]["unique_id"] == "rpc.shop.q"
    assert result["node"]["compiled_sql"] == result["compiled_sql"] == result["raw_sql"]
    assert "raw_code" not in result["node"]


def test_a_failed_task_answers_its_poll_with_its_error(server):
    token = start(server, "{{ log('before', info=true) }} select nothing", task_tags={"k": 1})
    with pytest.raises(RPCError) as raised:
        server.finish(token)
    assert (raised.value.code, raised.value.data["tags"]) == (10003, {"k": 1})
    assert server.error("poll", request_token=token).data["logs"][0]["message"] == "before"
    assert {row["task_id"]: row["state"] for row in server.call("ps", completed=True)["rows"]}[token] == "error"


def test_logs_grow_while_a_task_runs_and_kill_ends_it(server):
    token = start(server, "{{ log('one', info=true) }}{{ log('two', info=true) }}" + FOREVER, timeout=500)
    (entry,) = until(lambda: server.call("poll", request_token=token, logs_start=1)["logs"])
    assert (entry["message"], entry["levelname"], entry["level"]) == ("two", "INFO", 11)
    assert server.call("poll", request_token=token, logs=False)["logs"] == []
    (row,) = server.call("ps")["rows"]
    assert (row["task_id"], row["method"], row["timeout"], row["end"]) == (token, "run_sql", 500, None)
    assert server.call("gc", task_ids=[token])["running"] == [token]

    assert server.call("kill", task_id=token)["state"] == "killed"
    assert server.finish(token)["state"] == "killed"
    assert server.call("kill", task_id=token)["state"] == "finished"
    assert server.call("kill", task_id="other")["state"] == "missing"


def test_a_waited_tasks_id_is_the_one_in_ps(server):
    task_id = server.call("compile_sql", sql=b64("1"))["id"]
    assert server.call("ps", active=False, completed=True)["rows"][-1]["task_id"] == task_id
    assert server.call("poll", request_token=task_id)["state"] == "success"


def test_dbt_rpc_mode_hands_out_tokens_and_commits_nothing(serve, project):
    server = serve(project, "--dbt-rpc")
    assert server.finish(server.call("run_sql", sql=b64("create table t (n int)"), name="q"))["state"] == "success"
    assert server.rows("select count(*) from duckdb_tables() where table_name = 't'") == [[0]]
    (result,) = server.finish(server.call("compile_sql", sql=b64("{{ 1 }}"), name="q", macros=None))["results"]
    assert [step["name"] for step in result["timing"]] == ["compile", "execute"]


def test_gc_forgets_by_id_by_time_and_by_settings(serve, project):
    server = serve(project)
    tokens = [start(server, "1", "compile_sql") for _ in range(3)]
    ends = [server.finish(token)["end"] for token in tokens]
    outcome = server.call("gc", task_ids=[tokens[0], "other"])
    assert (outcome["deleted"], outcome["missing"]) == (tokens[:1], ["other"])
    assert server.error("poll", request_token=tokens[0]).code == 10012
    assert server.call("gc", before="2000-01-01T00:00:00Z")["deleted"] == []
    assert server.error("gc", before="yesterday").data["param"] == "before"

    server.call("gc", settings={"maxsize": 1})
    assert [row["end"] for row in server.call("ps", completed=True)["rows"]] == [max(ends[1:])]
    server.call("gc", settings={"reapsize": 0, "auto_reap_age": 0})
    assert server.call("ps", completed=True)["rows"] == []


def finished(store, *, waited=False, result=None):
    record = TaskRecord(Call("run", {}), Scope(), None, waited=waited)
    store.admit(record, "project")
    record.result = result
    store.finish(record, "success")
    return record


def test_finished_tasks_are_bounded_in_bytes():
    store, result = TaskStore(), b" " * (MAX_RETAINED_BYTES // 4)
    made = [finished(store, result=result) for _ in range(10)]
    assert store.finished() == made[-3:]
    huge = finished(store, result=result * 5)
    assert store.finished() == [huge]


def test_answered_tasks_never_push_out_one_that_awaits_its_poll():
    store = TaskStore()
    build = finished(store)
    for _ in range(2 * Retention().maxsize):
        finished(store, waited=True)
    assert len(store.finished()) == Retention().maxsize
    assert store.find(build.id) is build


def test_a_log_stops_at_its_limit_and_says_so():
    log = records.TaskLog()
    for _ in range(400):
        log.add(logging.INFO, "x" * 200_000, {})
    assert sum(len(entry.message) for entry in log.entries) <= records.MAX_LOG_BYTES
    assert "limit" in log.entries[-1].message
