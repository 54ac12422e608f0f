"""Profiles, signing in, jobs, bills, cancelling and retries, through Google's client."""

import base64
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from rpc_server import Workspace
from rpc_server.adapters.bigquery.credentials import credentials_for
from rpc_server.adapters.bigquery.profile import BigQueryProfile
from rpc_server.cancellation import Scope
from rpc_server.errors import Cancelled, ConfigError, DatabaseError, TimedOut
from tests.adapters.bed import adapter_for, run, value
from tests.support.bigquery.emulator import ENDLESS
from tests.support.server import until, write_project


@pytest.fixture
def connect(output, tmp_path):
    with ExitStack() as stack:
        yield lambda **more: stack.enter_context(adapter_for(output | more, tmp_path))


@pytest.fixture(scope="module")
def private_key():
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key.private_bytes(*form).decode()


def test_target_has_both_spellings_and_no_credential(connect, output):
    target = connect(timeout_seconds=5).target_fields()
    assert (target["project"], target["database"], target["execution_project"]) == ("shop-project",) * 3
    assert (target["dataset"], target["job_execution_timeout_seconds"]) == (output["dataset"], 5)
    assert output["token"] not in target.values()


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"method": "password"}, "Invalid enum value"),
        ({"database": "other"}, "both `project` and `database`"),
        ({"method": "service-account"}, "needs `keyfile`"),
        ({"token": None}, "needs `refresh_token`"),
    ],
)
def test_a_bad_profile_names_its_fault(connect, settings, problem):
    with pytest.raises(ConfigError, match=problem):
        value(connect(**settings), "1")


def test_the_client_is_imported_only_to_connect():
    code = (
        "import sys; from tests.adapters.bed import adapter_for\n"
        "output = {'type': 'bigquery', 'method': 'oauth', 'project': 'p', 'dataset': 'd'}\n"
        "adapter_for(output, '.').thing.statements\n"
        "assert not {'google.auth', 'google.cloud.bigquery'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("way", ["file", "json", "base64", "default", "refresh", "workload"])
def test_each_way_to_sign_in(emulator, connect, way, private_key, tmp_path, monkeypatch):
    uri = f"{emulator.url}/auth/google"
    key = {"type": "service_account", "client_email": "a@example.com", "private_key": private_key, "token_uri": uri}
    (path := tmp_path / "key.json").write_text(json.dumps(key))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(path))
    monkeypatch.setattr("rpc_server.adapters.bigquery.credentials._TOKEN_EXCHANGE", uri)
    entra = {"type": "entra", "request_url": f"{emulator.url}/auth/entra", "request_data": "client_secret=x"}
    escaped = key | {"private_key": private_key.replace("\n", "\\n")}
    settings = {
        "file": {"method": "service-account", "keyfile": str(path)},
        "json": {"method": "service-account-json", "keyfile_json": escaped},
        "base64": {"method": "service-account-json", "keyfile_json": base64.b64encode(path.read_bytes()).decode()},
        "default": {"method": "oauth"},
        "refresh": {"refresh_token": "r", "client_id": "i", "client_secret": "s", "token_uri": uri},
        "workload": {"method": "external-oauth-wif", "workload_pool_provider_path": "//p", "token_endpoint": entra},
    }
    assert value(connect(token=None, **settings[way]), "1") == 1
    assert emulator.requests[-1][3] == "Bearer from-google"
    assert way != "workload" or emulator.requests[1][2]["subject_token"] == "from-entra"


def test_impersonation_wraps_the_profiles_own_credentials(output):
    profile = BigQueryProfile.read(output | {"impersonate_service_account": "robot@example.com"})
    assert credentials_for(profile).service_account_email == "robot@example.com"


def test_each_job_carries_the_profiles_limits(emulator, connect):
    adapter = connect(maximum_bytes_billed=10**9, priority="batch", job_execution_timeout_seconds=300)
    value(adapter, "1")
    run(adapter, "select 1", Scope(100))
    plain, timed = emulator.jobs
    assert (plain["query"]["maximumBytesBilled"], plain["query"]["priority"]) == ("1000000000", "BATCH")
    assert (plain["jobTimeoutMs"], int(timed["jobTimeoutMs"]) <= 101_000) == ("300000", True)


def test_a_comment_labels_jobs_and_is_no_part_of_an_errors_place(shop):
    comment = 'query-comment: {comment: \'{"Team": "A b"}\', job-label: true}'
    shop.write({"dbt_project.yml": f"name: shop\nprofile: shop\n{comment}"})
    shop.emulator.fail("nope", message="Unrecognized name: nope at [3:3]")
    with pytest.raises(DatabaseError, match="nope\nLINE 2") as caught:
        shop.query("select\n  nope")
    assert (caught.value.line, caught.value.column) == (2, 3)
    assert shop.emulator.jobs[-1]["labels"] == {"team": "a_b"}


def test_starting_saving_and_typing_start_no_job(emulator, adapter, output, tmp_path):
    run(adapter, f"create table {adapter.schema}.events (id int64)")
    emulator.reset()
    files = {
        "models/asks.sql": "select {{ run_query('select 41 + 1')[0][0] if execute }} as n",
        "models/events.sql": "{{ config(materialized='incremental') }} select {{ is_incremental() }} as a",
        "models/sources.yml": f"sources: [{{name: {adapter.schema}, tables: [{{name: events}}]}}]",
    }
    with Workspace.open(write_project(tmp_path, files, output), watch=False) as workspace:
        status = until(lambda: (status := workspace.call("status"))["state"] == "ready" and status)
        assert status["diagnostics"] == []
        typed = f"select nope from {{{{ source('{adapter.schema}', 'events') }}}}"
        until(lambda: workspace.call("check_sql", sql=typed)["diagnostics"])
        assert emulator.jobs == []
        assert workspace.call("compile_sql", sql=files["models/asks.sql"])["compiled_sql"] == "select 42 as n"


def test_run_sql_reports_the_bytes_processed(shop):
    assert shop.workspace.call("run_sql", sql="{% do run_query('select 1') %}select 2")["bytes_processed"] == 2000


@pytest.mark.parametrize("stop", [Cancelled, TimedOut])
def test_a_kill_or_a_timeout_cancels_the_job(emulator, adapter, stop):
    value(adapter, "1")
    scope = Scope(0.5 if stop is TimedOut else None)
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(run, adapter, ENDLESS, scope)
        if stop is Cancelled:
            emulator.stalled.wait()
            scope.cancel()
        assert type(slow.exception()) is stop
    until(lambda: all(job["status"]["state"] == "DONE" for job in emulator.own_jobs.values()))


@pytest.mark.parametrize("after_running", [False, True])
def test_a_write_that_is_sent_again_runs_once(emulator, adapter, after_running):
    table = f"{adapter.schema}.t"
    run(adapter, f"create table {table} (a int64)")
    emulator.break_http("insert into", 503, after_running=after_running)
    run(adapter, f"insert into {table} values (1)")
    assert (value(adapter, f"count(*) from {table}"), emulator.http_faults) == (1, [])


@pytest.mark.parametrize(
    ("sql", "reason", "jobs"),
    [("select 1", "backendError", 3), ("select 1", "invalidQuery", 1), ("select 1; select 2", "backendError", 1)],
)
def test_only_a_lone_statement_that_met_a_passing_fault_is_started_again(emulator, connect, sql, reason, jobs):
    emulator.fail("select", reason)
    with pytest.raises(DatabaseError, match="INJECTED"):
        run(connect(job_retries=2), sql)
    assert len(emulator.jobs) == jobs


def test_retries_are_bounded(emulator, adapter):
    for _ in range(7):
        emulator.break_http("select", 503)
    with pytest.raises(DatabaseError, match="INJECTED"):
        value(adapter, "1")
    assert len(emulator.http_faults) == 1
