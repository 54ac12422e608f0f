"""What is particular to DuckDB: its file, its profiles, and state that belongs to the whole database."""

import subprocess
import sys

import pytest

from rpc_server.adapters.duckdb import database
from rpc_server.adapters.duckdb.flat_rows import flat_expression
from rpc_server.adapters.duckdb.relation import DuckDBColumn
from rpc_server.cancellation import Scope
from rpc_server.errors import CompilationError, ConfigError, DatabaseError, LimitExceeded
from rpc_server.redaction import Secrets
from tests.adapters.bed import adapter_for, run, value
from tests.support.server import until

HOLD = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print('held', flush=True); sys.stdin.read()"


def duckdb_for(folder, secrets_seen=None, **output):
    return adapter_for({"type": "duckdb", "path": "shop.duckdb", **output}, folder, secrets_seen)


@pytest.fixture
def adapter(tmp_path):
    with duckdb_for(tmp_path) as adapter:
        yield adapter


def test_the_file_is_shared_with_other_processes_in_turn(adapter, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.1)
    run(adapter, "create table t as select 1 as a")
    until(lambda: adapter._database._root is None)
    command = [sys.executable, "-c", HOLD, tmp_path / "shop.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline() == b"held\n"
        with pytest.raises(DatabaseError, match=r"shop\.duckdb' is in use by another process"):
            run(adapter, "select 1")
    assert value(adapter, "a from t") == 1


def test_an_unused_session_neither_opens_the_file_nor_imports_the_driver(tmp_path):
    script = (
        "import sys, pathlib; from tests.adapters.bed import *; from rpc_server.cancellation import Scope\n"
        "with adapter_for({'type': 'duckdb', 'path': 'a.duckdb'}, pathlib.Path(sys.argv[1])) as adapter:\n"
        "    with adapter.session(Scope(), writes=True) as session: session.begin(); session.commit()\n"
        "assert 'duckdb' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", f"import sys; sys.path[:0] = {sys.path!r}\n{script}", tmp_path], check=True)
    assert not list(tmp_path.iterdir())


def test_a_database_in_memory_outlives_idleness(tmp_path):
    with duckdb_for(tmp_path, path=":memory:") as adapter:
        run(adapter, "create table t as select 1 as a")
        assert not adapter._database._watched
        assert value(adapter, "a from memory.main.t") == 1


def test_every_type_is_valid_json(adapter):
    table = run(adapter, "select * from test_all_types()")
    assert [len(row) for row in table.rows] == [len(table.names)] * 3
    assert set(table.rows[2]) == {None}


def test_the_quick_encoding_equals_the_general_one(adapter):
    odd = """1.10 as a, 0.5::decimal(1, 1) as b, 1.1::float as c, 'nan'::float as d, '-inf'::double as e,
        'NaN 12000- infinity' as f, 'infinity'::date as g, '-infinity'::timestamptz as h, date '12000-01-01' as i,
        timestamptz '0044-03-15 (BC) 01:02:03.5+00' as j, 9999999999999.99 as k, 99999999999999.99 as l"""
    storable = "select columns(c -> c not in ('empty_struct', 'tuple')) from test_all_types()"
    run(adapter, f"create table t as select *, {odd} from ({storable})")
    with adapter.session(Scope(), writes=True) as session, session.driver() as connection:
        table = connection.table("t")
        flat = [f'"{name}"' for name, dtype in zip(table.columns, table.types, strict=True) if flat_expression([dtype])]
    assert len(flat) > 35
    for columns in (*flat, ", ".join(flat)):
        general = run(adapter, f"select {columns}, [1] from t").rows
        assert repr(run(adapter, f"select {columns} from t").rows) == repr([row[:-1] for row in general])


@pytest.mark.parametrize(
    "statement", ["pivot t on k using sum(v)", "call pragma_version()", "describe t", "explain from t"]
)
def test_statements_with_rows_of_their_own(adapter, statement):
    run(adapter, "create table t as select 'a' as k, 1 as v")
    assert run(adapter, statement).rows


def test_order_and_collations_survive_the_encoding(adapter):
    query = "select i, 'a' collate nocase, 'b' collate noaccent from range(300000) t(i) order by hash(i)"
    with adapter.session(Scope(), writes=True) as session:
        expected = [list(row) for row in session.execute(query).rows]
    unordered = "set preserve_insertion_order = false; "
    assert run(adapter, unordered + query).rows == expected
    assert run(adapter, unordered + query, limit=3).rows == expected[:3]


def test_wide_values_meet_the_cap_before_they_are_all_encoded(adapter):
    wide = "select i, repeat('y', 1000000) from range(100000) t(i)"
    with pytest.raises(LimitExceeded, match="128 MiB"):
        run(adapter, wide)
    assert run(adapter, wide, limit=2).rows == [[i, "y" * 1000000] for i in range(2)]


def test_columns_are_still_found_after_many_relations_were_missing(adapter):
    run(adapter, "create table Early as select 1 as a")
    with adapter.session(Scope(), writes=True) as session:

        def columns(*name, **options):
            return [each.name for each in session.get_columns(adapter.Relation.create(*name, **options))]

        assert [columns("shop", "main", f"missing_{n}") for n in range(20)] == [[]] * 20
        assert columns("shop", "main", "early") == ["a"]
        assert columns("shop", "main", '"Early"', quote_policy={"identifier": False}) == ["a"]
        assert "table_name" in columns("system", "information_schema", "tables")
        session.execute("create table missing_0 as select 1 as b")
        assert columns("shop", "main", "missing_0") == ["b"]


def test_a_table_of_many_columns(adapter):
    assert run(adapter, "select " + ", ".join(f"'{n}'" for n in range(1200))).rows == [[str(n) for n in range(1200)]]


def test_profile(tmp_path):
    (tmp_path / "near.csv").write_text("a\n7\n")
    with duckdb_for(tmp_path, path="other.duckdb") as other:
        run(other, "create table t as select 5 as a")
    output = {
        "attach": [{"path": "other.duckdb", "alias": "side", "read_only": True}],
        "settings": {"TimeZone": "Asia/Tokyo", "enable_progress_bar_print": False, "default_order": "desc"},
        "config_options": {"threads": 1},
        "extensions": ["json", {"name": "parquet", "repo": "core"}],
        "secrets": [{"type": "http", "name": "web", "bearer_token": "tok-5521"}],
    }
    secrets = Secrets()
    with duckdb_for(tmp_path, secrets, **output) as adapter:
        run(adapter, "drop secret web; set threads = 2; set global default_order = 'asc'")
        assert (adapter.database, adapter.schema) == ("shop", "main")
        assert value(adapter, "a from side.t") == 5
        assert value(adapter, "a from 'near.csv'") == 7
        assert value(adapter, "name from duckdb_secrets()") == "web"
        names = ("timezone", "threads", "default_order", "enable_progress_bar_print")
        assert [value(adapter, f"current_setting('{name}')") for name in names] == ["Asia/Tokyo", 1, "DESC", False]
        with pytest.raises(DatabaseError, match="read-only"):
            run(adapter, "delete from side.t")
    assert secrets.mask("tok-5521") == "*****"


def test_target_holds_no_credential(tmp_path):
    output = {
        "settings": {"s3_secret_access_key": "hush-1", "s3_region": "eu-west-1"},
        "attach": [{"path": "postgresql://me:hush-2@db/x", "type": "postgres"}, {"path": "user=me password=hush-3"}],
        "secrets": [{"type": "s3", "secret": "hush-4"}],
    }
    with duckdb_for(tmp_path, **output) as adapter:
        assert "hush" not in repr(adapter.target_fields())
        assert "hush" not in adapter.mask("hush-1 hush-2 hush-3 hush-4")
        assert adapter.target_fields()["settings"]["s3_region"] == "eu-west-1"


def test_target_hides_a_dictionary_of_credentials(tmp_path):
    attachment = {"path": "other.duckdb", "options": {"headers": {"Authorization": "hush"}}}
    with duckdb_for(tmp_path, attach=[attachment]) as adapter:
        assert "hush" not in repr(adapter.target_fields())


def test_a_profile_can_shut_sql_out_of_the_file_system(tmp_path):
    (tmp_path / "private.txt").write_text("x")
    with duckdb_for(tmp_path, settings={"enable_external_access": False, "threads": 1}) as adapter:
        run(adapter, "create table t as select 1")
        with pytest.raises(DatabaseError, match="Permission"):
            run(adapter, f"from read_text('{tmp_path}/private.txt')")


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ({"plugins": [{"module": "excel"}]}, "`plugins`"),
        ({"path": "md:shop"}, "MotherDuck"),
        ({"database": "elsewhere"}, "'shop' as its `database`"),
        ({"attach": "a.duckdb"}, "attach"),
        ({"type": "oracle"}, "'oracle'.*duckdb, postgres"),
    ],
)
def test_refusals_name_the_cause(tmp_path, output, message):
    with pytest.raises(ConfigError, match=message):
        duckdb_for(tmp_path, **output)


@pytest.mark.parametrize(
    ("change", "probe"),
    [
        ("set default_null_order = 'nulls_first'", "current_setting('default_null_order')"),
        ("SET GLOBAL integer_division TO true", "7 / 2"),
        ('/* a */ set "max_expression_depth" = 123', "current_setting('max_expression_depth')"),
        ("pragma default_order = 'desc'", "current_setting('default_order')"),
        ("set time zone 'Asia/Tokyo'", "current_setting('timezone')"),
        ("set variable v = 1", "getvariable('v')"),
        ("create schema s; use s", "current_schema()"),
        ("attach ':memory:' as extra", "count(*) from duckdb_databases()"),
        ("create secret (type http, bearer_token 'x')", "count(*) from duckdb_secrets()"),
    ],
)
def test_state_does_not_pass_on(adapter, change, probe):
    with adapter.session(Scope(), writes=True) as bystander:
        bystander.execute("select 1")  # Keeps the database open.
        before = value(adapter, probe)
        assert run(adapter, f"{change}; select {probe}").rows != [[before]]
        assert value(adapter, probe) == before


def test_a_requests_setting_is_not_seen_beside_it(adapter):
    with adapter.session(Scope(), writes=True) as session:
        session.run("set default_order = 'desc'; set global integer_division = true")
        assert run(adapter, "select current_setting('default_order') = 'DESC', 7 / 2").rows == [[False, 3.5]]


def test_a_hooks_changes_last_for_its_task(adapter):
    scope, probe = Scope(), "select current_setting('default_order'), count(*) from extra.t"
    with adapter.session(scope, writes=True) as hooks:
        hooks.execute("set default_order = 'desc'; attach ':memory:' as extra; create table extra.t (a int)")
        assert run(adapter, probe, scope).rows == run(adapter, probe, scope).rows == [["DESC", 0]]
    with pytest.raises(DatabaseError, match="extra"):
        run(adapter, probe)


def test_settings_that_cannot_be_undone_are_refused(adapter):
    with pytest.raises(DatabaseError, match="lock_configuration"):
        run(adapter, "set lock_configuration = true")


def test_sql_cannot_read_python_variables(adapter):
    with pytest.raises(DatabaseError, match="connection does not exist"):
        run(adapter, "from connection")


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({}, '"shop"."raw"."orders"'),
        ({"external_location": "data/{name}'s.csv"}, "'data/orders''s.csv'"),
        ({"external_location": "read_csv('%(name)s')", "formatter": "oldstyle"}, "read_csv('orders')"),
        ({"external_location": "$name.parquet", "formatter": "template"}, "'orders.parquet'"),
    ],
)
def test_external_sources(adapter, properties, expected):
    relation = adapter.Relation.create("shop", "raw", "orders")
    assert str(adapter.source_relation(relation, {"name": "orders", **properties})) == expected


@pytest.mark.parametrize("properties", [{"plugin": "excel"}, {"external_location": "{absent}"}])
def test_external_sources_that_cannot_be_read(adapter, properties):
    with pytest.raises(CompilationError, match=r"plugin|absent"):
        adapter.source_relation(adapter.Relation.create("shop", "raw", "orders"), properties)


def test_structs_flatten():
    column = DuckDBColumn("s", 'STRUCT(a DECIMAL(4,1), "b, c" STRUCT(d INTEGER), e STRUCT(f INTEGER)[])')
    flat = [(leaf.name, leaf.dtype) for leaf in column.flatten()]
    assert flat == [("s.a", "DECIMAL(4,1)"), ("s.b, c.d", "INTEGER"), ("s.e", "STRUCT(f INTEGER)[]")]
