"""Signing in, values, the rule for writes, and what is sent without being asked for."""

import base64
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyarrow
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from rpc_server.adapters.effects import Effect
from rpc_server.adapters.snowflake import profile, values
from rpc_server.adapters.snowflake.dialect import SNOWFLAKE
from rpc_server.cancellation import Scope
from rpc_server.errors import ConfigError, DatabaseError, TimedOut


def test_each_form_of_a_private_key_signs_in(flake, tmp_path):
    key, locked = rsa.generate_private_key(65537, 2048), serialization.BestAvailableEncryption(b"1234")
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, locked)
    der = key.private_bytes(serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, locked)
    (path := tmp_path / "key.p8").write_bytes(pem)
    forms = [
        {"private_key": pem.decode()},
        {"private_key": base64.b64encode(der).decode()},
        {"private_key_path": str(path)},
    ]
    for form in forms:
        project = flake({}, password=None, private_key_passphrase=1234, **form)
        assert project.rows("select 1") == [[1]]
    assert [login["AUTHENTICATOR"] for login in project.emulator.logins] == ["SNOWFLAKE_JWT"] * 3
    with pytest.raises(ConfigError, match="private key cannot be read"):
        flake({}, private_key_passphrase="wrong", **forms[0]).rows("select 1")


def test_a_refresh_token_is_traded_for_an_access_token(flake, monkeypatch):
    class Tokens(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            known = b"refresh_token=refreshing" in form and self.headers["Authorization"] == "Basic aWQ6aHVzaGVk"
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": "accessing"} if known else {}).encode())

    with HTTPServer(("127.0.0.1", 0), Tokens) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setattr(profile, "TOKEN_URL", f"http://127.0.0.1:{server.server_port}")
        client = {"oauth_client_id": "id", "oauth_client_secret": "hushed"}
        flake({}, password=None, authenticator="oauth", token="refreshing", **client).rows("select 1")
    (project := flake({}, password=None, authenticator="jwt", token="given-token")).rows("select 1")
    logins = [(login["AUTHENTICATOR"], login["TOKEN"]) for login in project.emulator.logins]
    assert logins == [("OAUTH", "accessing"), ("OAUTH", "given-token")]
    assert "given-token" not in project.workspace.compile_sql("{{ target }}")["compiled_sql"]


def test_compiling_needs_neither_a_connection_nor_the_driver(flake):
    project = flake({"models/m.sql": "select 1 as a"})
    script = """if True:
        import sys, rpc_server
        with rpc_server.Workspace.open(watch=False) as workspace:
            print(workspace.compile_sql("{{ ref('m') }}")["compiled_sql"], "snowflake" in sys.modules)"""
    printed = subprocess.run([sys.executable, "-c", script], cwd=project.folder, capture_output=True, text=True)
    assert (printed.stdout.split(), project.emulator.logins) == ([f"{project.schema}.m", "False"], [])


def test_starting_and_typing_wake_no_warehouse(flake):
    files = {
        "models/asks.sql": "select {{ run_query('select 41 + 1')[0][0] if execute }} as n",
        "models/grows.sql": "{{ config(materialized='incremental') }} select {{ is_incremental() }} as a",
        "models/s.yml": "sources: [{name: raw, tables: [{name: events}]}]",
    }
    project = flake(files, precompile=True)
    project.workspace.project()
    project.workspace.services.projects.wait_until_ready(Scope(60))
    project.workspace.check_sql("select nope from {{ source('raw', 'events') }}")
    assert project.workspace.status()["diagnostics"] == []
    assert [path.name for path in (project.folder / "target/compiled").rglob("*.sql")] == ["grows.sql"]
    assert {sql.split()[0] for sql in project.emulator.statements} <= {"show", "describe"}
    assert project.task("compile") == []
    assert (project.folder / "target/compiled/shop/models/asks.sql").read_text() == "select 42 as n"


def test_the_columns_of_many_tables_are_read_with_one_statement(flake):
    project = flake({})
    project.rows(";".join(f"create table t{n} (id int, name varchar(5))" for n in range(8)))
    template = """{% for n in range(8) %}{% set table = api.Relation.create('shop', target.schema, 't' ~ n) %}
        {{ adapter.get_columns_in_relation(table) | map(attribute='data_type') | join('/') }};{% endfor %}"""
    described = project.workspace.compile_sql(template)["compiled_sql"].split(";")[:-1]
    assert {each.strip() for each in described} == {"NUMBER(38,0)/character varying(5)"}
    assert len(project.sent("describe", "show columns")) == 4


def test_a_connection_that_created_a_schema_is_not_used_again(flake):
    project = flake({})
    project.rows("create schema elsewhere")
    assert project.rows("select current_schema()") == [[project.output["schema"].upper()]]
    assert len(project.emulator.logins) == 2


def test_a_timeout_cancels_the_query_in_the_warehouse(flake):
    project = flake({})
    project.rows("select 1")
    with pytest.raises(TimedOut):
        endless = "select count(*) from table(generator(rowcount => 1000000000000)) where random() = 0"
        project.workspace.run_sql(endless, timeout_seconds=0.5)
    assert project.sent("select system$cancel_all_queries")


def test_the_rule_for_writes_and_the_console(flake):
    project = flake({"models/m.sql": "select 1 as a"})
    assert project.workspace.run_sql("create table t (a int); insert into t values (1), (2)")["rows_affected"] == 2
    template = (
        "{% do run_query('create temporary table own as select 3 as a; delete from t; insert into own values (4)') %}"
    )
    data = project.workspace.run_sql(template + "select sum(a) from own", model="m")
    assert (data["table"]["rows"], data["left_out"]) == ([[7]], ["delete from t"])
    with pytest.raises(DatabaseError, match="rolled back"):
        project.rows("begin; delete from t")
    with pytest.raises(DatabaseError, match="commit: true"):
        project.workspace.run_sql("delete from t", commit=False)
    assert project.rows("select count(*) from t") == [[2]]


@pytest.mark.parametrize(
    ("script", "writes"),
    [
        (r"select 'a\'; drop table t', $$;$$ // ; it's" + "\n; show tables", [False, False]),
        ("/* /* */ delete from t -- */", [True]),
        ("select s.nextval; select system$typeof(1); select system$abort_session(1)", [True, False, True]),
        ("select 1 ->> drop table t", [True]),
        ("with p as procedure () returns int as $$ $$ call p()", [True]),
        ("begin; alter session set a = 1; commit", [False] * 3),
        ("begin select 1; delete from t; end", [True]),
        ("execute immediate 'select 1'; put file:///a @b", [True, True]),
        (
            'create temporary table a (b int); alter table a swap with t; delete from "a"; delete from A',
            [False, True, True, False],
        ),
        ("create temporary table a (b int); use schema s; drop table a", [False, False, True]),
        ("create temporary table if not exists t (b int); delete from t", [False, True]),
    ],
)
def test_writes_are_told_from_reads(script, writes):
    temporaries = {}
    assert [SNOWFLAKE.effect(each.text, temporaries) is Effect.WRITE for each in SNOWFLAKE.split(script)] == writes


def test_values_that_the_emulator_cannot_make():
    moments = {"a": pyarrow.timestamp("ns"), "b": pyarrow.timestamp("ms", "UTC"), "c": pyarrow.time64("ns")}
    table = pyarrow.table({name: pyarrow.array([1_000_000_001, None], type_) for name, type_ in moments.items()})
    exact = ("1970-01-01T00:00:01.000000001", "1970-01-12T13:46:40.001000Z", "00:00:01.000000001")
    assert values.arrow_rows(table) == [exact, (None, None, None)]
    text = f'[\n  undefined, "undefined", NaN, {10**37}\n]'
    assert values.for_json(["ARRAY", "VARCHAR(9)"])([(text, "[1]")]) == [[[None, "undefined", "NaN", 10**37], "[1]"]]
