"""Profiles, signing in, the pool, cancelling and retries, through the real connector."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from rpc_server.adapters.databricks import connection
from rpc_server.adapters.databricks.dialect import DATABRICKS
from rpc_server.adapters.databricks.profile import DatabricksProfile
from rpc_server.adapters.effects import Effect
from rpc_server.cancellation import Scope
from rpc_server.errors import Cancelled, ConfigError, DatabaseError
from tests.adapters.bed import run, value
from tests.support.databricks.fixtures import ENDLESS, adapter_for
from tests.support.server import until

RETRYING = {"connection_parameters": {"_retry_stop_after_attempts_count": 3, "_retry_delay_min": 0.001}}


@pytest.fixture
def connect(bed, databricks_output):
    with ExitStack() as stack:
        yield lambda **more: stack.enter_context(
            closing(adapter_for(bed.settings(databricks_output["schema"], **more)))
        )


@pytest.mark.parametrize(
    ("settings", "catalog"),
    [
        ({}, "hive_metastore"),
        ({"catalog": "a"}, "a"),
        ({"database": "b"}, "b"),
        ({"session_properties": {"databricks.catalog": "c"}}, "c"),
    ],
)
def test_the_catalog_has_three_spellings_and_target_has_no_credential(settings, catalog):
    adapter = adapter_for({"schema": "s", "host": "h", "http_path": "p", "token": "t", **settings})
    assert adapter.target_fields() == {
        "host": "h",
        "http_path": "p",
        "schema": "s",
        "database": catalog,
        "catalog": catalog,
    }


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"schema": "a.b"}, "has a dot"),
        ({"database": "other"}, "names its catalog twice"),
        ({"connection_parameters": {"access_token": "x"}}, "may not have `access_token`"),
        ({"query_tags": "{"}, "JSON object"),
        ({"token": None}, "`auth_type: oauth`"),
        ({"token": None, "auth_type": "oauth", "client_secret": "x"}, "needs a `client_id`"),
        ({"token": None, "auth_type": "oauth", "azure_client_id": "x"}, "needs both"),
    ],
)
def test_a_bad_profile_names_its_fault(bed, settings, problem):
    with pytest.raises(ConfigError, match=problem):
        value(adapter_for({**bed.settings("s"), **settings}), "1")
    assert not bed.operations


def test_the_connector_is_imported_only_to_connect():
    code = (
        "import sys; from tests.support.databricks.fixtures import adapter_for\n"
        "adapter_for({'schema': 's'}).statements\n"
        "assert not {'databricks', 'pyarrow', 'pandas'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_machine_oauth_signs_in_once(bed, connect):
    adapter = connect(token=None, auth_type="oauth", client_id="robot", client_secret="dose-secret")
    assert run(adapter, "set a = b; select 1").rows == [[1]]
    assert value(adapter, "2") == 2
    assert [body["grant_type"] for body in bed.rest.sent("/token")] == ["client_credentials"]


@pytest.mark.parametrize("kind", ["env-oidc", "file-oidc"])
def test_an_oidc_token_is_exchanged(bed, connect, kind, tmp_path, monkeypatch):
    monkeypatch.setenv("DATABRICKS_OIDC_TOKEN", "env-oidc token")
    (path := tmp_path / "token").write_text("file-oidc token")
    source = {"oidc_token_filepath": str(path)} if kind == "file-oidc" else {}
    assert value(connect(token=None, auth_type=kind, client_id="robot", **source), "1") == 1
    assert {(body["client_id"], body["subject_token"]) for body in bed.rest.sent("/token")} == {
        ("robot", f"{kind} token")
    }


@pytest.mark.parametrize(
    ("host", "prefix", "secret", "kind"),
    [
        ("adb-1.azuredatabricks.net", "azure_", "x", "azure-client-secret"),
        ("adb-1.azuredatabricks.net", "", "x", "azure-client-secret"),
        ("adb-1.azuredatabricks.net", "", "dose1", "oauth-m2m"),
        ("dbc-1.cloud.databricks.com", "", "x", "oauth-m2m"),
    ],
)
def test_an_azure_service_principal_has_two_spellings(host, prefix, secret, kind):
    keys = {f"{prefix}client_id": "robot", f"{prefix}client_secret": secret}
    profile = DatabricksProfile.read({"schema": "s", "host": host, "auth_type": "oauth", **keys})
    assert list(profile.sign_in().values()) == [kind, "robot", secret]


def test_telemetry_is_off_and_a_token_needs_no_request_but_thrift(bed, connect):
    assert value(connect(), "1") == 1
    assert bed.rest.calls == []


def test_a_wrong_token_is_said_and_not_shown(connect):
    with pytest.raises(DatabaseError, match=r"Could not connect.*HTTP 401") as caught:
        value(connect(token="not-the-token"), "1")
    assert "not-the-token" not in str(caught.value)


def test_session_properties_and_query_tags_are_sent(bed, connect):
    value(connect(session_properties={"ansi_mode": False}, query_tags='{"team": "x"}'), "1")
    settings = bed.operations[0].session.settings
    assert (settings["ansi_mode"], settings["QUERY_TAGS"]) == ("False", "team:x")


def test_a_connection_is_used_again_unless_it_was_given_state(bed, adapter):
    for sql in ("select 1", "create table t (a int)", "select 2", "use catalog other", "select * from t"):
        run(adapter, sql)
    first, *same, last = (operation.session for operation in bed.operations)
    assert all(session is first for session in same)
    assert last is not first
    assert first not in bed.service.sessions.values()


def test_an_expired_connection_is_replaced_unless_it_held_state(bed, adapter):
    run(adapter, "create table t (a int)")
    bed.service.sessions.clear()
    assert run(adapter, "insert into t values (1); select a from t").rows == [[1]]
    with adapter.session(Scope(), writes=True) as session:
        session.execute("use catalog other")
        bed.service.sessions.clear()
        with pytest.raises(DatabaseError, match="expired"):
            session.execute("drop table t")


def test_a_kill_reaches_the_warehouse(bed, adapter):
    scope = Scope()
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(run, adapter, ENDLESS, scope)
        bed.stalled.wait()
        scope.cancel()
        assert type(slow.exception()) is Cancelled
    until(lambda: bed.operations[0].cancelled)


def test_a_statement_that_someone_else_cancels_is_no_success(bed, adapter):
    bed.stall("create table")
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(run, adapter, "create table t (a int)")
        bed.stalled.wait()
        bed.operations[0].cancel()
        assert slow.exception().message == "The statement was cancelled in the warehouse."


def test_a_starting_warehouse_is_given_fifteen_minutes_and_the_pauses_that_it_asks_for(bed, connect, monkeypatch):
    pauses = []
    monkeypatch.setattr(connection, "pause", lambda scope, seconds: pauses.append(seconds))
    monkeypatch.setattr(connection, "time", SimpleNamespace(monotonic=lambda: sum(pauses)))
    for _ in range(40):
        bed.break_http("OpenSession", 503, retry_after=25)
    output = {**bed.settings("s"), "connection_parameters": {"_connection_uri": bed.url + "/sql/1.0/warehouses/a"}}
    with closing(adapter_for(output)) as adapter, pytest.raises(DatabaseError, match="HTTP 503"):
        value(adapter, "1")
    assert pauses == [25] * 36


def test_a_connection_that_a_starting_warehouse_disowns_is_replaced(bed, connect):
    adapter = connect(**RETRYING)
    bed.cold_sessions = 2
    assert run(adapter, "create table t as select 1 as a; select a from t").rows == [[1]]
    bed.cold_sessions = 9
    with pytest.raises(DatabaseError, match="not been initialized"):
        value(adapter, "1")


def test_a_download_of_results_is_tried_again(bed, connect):
    bed.download_faults = [503, 500, 503]
    assert value(connect(connection_parameters={"_retry_delay_min": 0.01, "_retry_delay_max": 0.01}), "7") == 7
    assert not bed.download_faults


def test_files_of_a_volume_are_not_moved(bed, adapter):
    with pytest.raises(DatabaseError, match="not supported"):
        run(adapter, "/* tidy */ REMOVE '/Volumes/a/b/c/d'")
    assert not bed.operations


@pytest.mark.parametrize("status", [None, 500, 504])
def test_a_write_that_may_have_run_is_not_sent_again(bed, connect, status):
    adapter = connect(**RETRYING)
    run(adapter, "create table t (a int)")
    bed.break_http("insert into", status, after_running=True)
    with pytest.raises(DatabaseError, match="may have run"):
        run(adapter, "insert into t values (1)")
    assert value(adapter, "count(*) from t") == 1


@pytest.mark.parametrize(
    ("request_", "status"), [("insert into", 503), ("insert into", 429), ("GetOperationStatus", None), ("count", 500)]
)
def test_what_is_safe_to_repeat_is_repeated(bed, connect, request_, status):
    adapter = connect(**RETRYING)
    run(adapter, "create table t (a int)")
    bed.break_http(request_, status)
    assert run(adapter, "insert into t values (1); select count(*) from t").rows == [[1]]
    assert not bed.http_faults


def test_retries_are_bounded(bed, connect):
    for _ in range(4):
        bed.break_http("select", 503)
    with pytest.raises(DatabaseError, match="HTTP 503"):
        value(connect(**RETRYING), "1")
    assert len(bed.http_faults) == 1


def test_without_commit_a_write_is_refused_before_anything_runs(adapter):
    run(adapter, "create table t (a int)")
    with pytest.raises(DatabaseError, match="no transactions"):
        run(adapter, "select 1; insert into t values (1)", commit=False)
    script = "create temporary view v as select 'insert into' as a from t; select count(*) from v"
    assert run(adapter, script, commit=False).rows == [[0]]


@pytest.mark.parametrize(
    ("script", "writes"),
    [
        (r"select 'a\'; drop table t'; select `;`, r'\'; -- ; it's", [False, False]),
        ("/* ; */ (select 1)", [False]),
        ("with a as (select 1) insert into t select * from a", [True]),
        ("with a as (select 1) update t set b = 1", [True]),
        ("from a insert overwrite t select 1", [True]),
        ("set tag on table t a = b; set a = b", [True, False]),
        ("begin declare a int; select a; end", [True]),
        ("execute immediate 'drop table t'", [True]),
    ],
)
def test_scripts_are_split_and_their_writes_told_apart(script, writes):
    assert [DATABRICKS.effect(each.text) is Effect.WRITE for each in DATABRICKS.split(script)] == writes
