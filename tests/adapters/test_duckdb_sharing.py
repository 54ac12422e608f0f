"""How DuckDB's one file and one engine are shared: with other programs, and between the server's own tasks."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from rpc_server import Workspace
from rpc_server.adapters.duckdb import containment
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError
from tests.adapters.bed import adapter_for, run, value
from tests.support.server import until

ADD_COLUMN = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute('alter table t add column b int')"


def duckdb_for(folder, **output):
    return adapter_for({"type": "duckdb", "path": "shop.duckdb", **output}, folder)


@pytest.fixture
def adapter(tmp_path):
    with duckdb_for(tmp_path) as adapter:
        yield adapter


def format_of(path):
    """The number in a file's header. Every DuckDB since 1.0 opens 64."""
    return int.from_bytes(path.read_bytes()[12:20], "little")


def add_column_from_another_process(path):
    return subprocess.run([sys.executable, "-c", ADD_COLUMN, path], capture_output=True, text=True)


def test_new_files_are_in_the_format_of_duckdb_1(tmp_path):
    with duckdb_for(tmp_path, attach=[{"path": "listed.duckdb"}]) as adapter:
        run(adapter, f"attach '{tmp_path}/typed.duckdb'; create table typed.t as select 1")
        run(adapter, "create table t as select 1")
    assert [format_of(tmp_path / f"{name}.duckdb") for name in ("shop", "listed", "typed")] == [64] * 3


def test_a_file_in_the_format_of_duckdb_2_stays_whole(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as released:
        released.execute("create table t as select 1::variant as v, (1, 'a') as pair")
    before = format_of(tmp_path / "shop.duckdb")
    for count in (2, 4):
        with duckdb_for(tmp_path) as adapter:
            run(adapter, "insert into t from t; create or replace table copied as from t; checkpoint")
            assert run(adapter, "select v::int, pair[2] from copied").rows == [[1, "a"]] * count
    assert format_of(tmp_path / "shop.duckdb") == before > 64


def test_lambdas_work_in_both_spellings(adapter):
    run(adapter, "create view v as select list_transform([1], x -> x + 1) as a")
    adapter.close()
    assert run(adapter, "select a, list_transform([1], lambda x: x + 2) from v").rows == [[[2], [3]]]


def test_the_file_is_the_default_database_after_a_pause(adapter):
    run(adapter, "create schema s")
    until(lambda: adapter._database._spare)
    run(adapter, "set search_path = 's'; create table t (a int); reset search_path; create table u (a int)")
    assert run(adapter, "select database, schema from (show all tables)").rows == [["shop", "main"], ["shop", "s"]]
    assert run(adapter, "show databases").rows == [["shop"]]


def test_a_profile_can_open_its_file_read_only(adapter, tmp_path):
    run(adapter, "create table t as select 1 as a")
    adapter.close()
    with duckdb_for(tmp_path, config_options={"access_mode": "READ_ONLY", "enable_external_access": False}) as reader:
        assert value(reader, "a from t") == 1
        with pytest.raises(DatabaseError, match="read-only"):
            run(reader, "delete from t")


def test_profiles_that_differ_in_schema_use_the_file_at_once(adapter, tmp_path):
    with adapter.session(Scope(), writes=True) as busy, duckdb_for(tmp_path, schema="other") as other:
        busy.execute("select 1")
        assert value(other, "1") == 1


def test_an_editor_leaves_the_file_free(adapter, tmp_path):
    run(adapter, "create table t (a int)")
    adapter.close()
    with adapter.browsing_session(Scope()) as typing:
        assert typing.list_schemas() == ["main"]
    assert adapter._database._root is None


def test_on_duckdb_2_an_editor_takes_no_lock_and_sees_changes(adapter, tmp_path):
    def names(session):
        return [column.name for column in session.get_columns(adapter.Relation.create("shop", "main", "t"))]

    run(adapter, "create table t (a int)")
    with adapter.session(Scope(), writes=True) as building:
        building.execute("select 1")
        with adapter.browsing_session(Scope()) as typing:
            assert names(typing) == ["a"]
        adapter._unlocked.close()
        assert "lock" in add_column_from_another_process(tmp_path / "shop.duckdb").stderr
    adapter.close()
    with adapter.browsing_session(Scope()) as typing:
        assert names(typing) == ["a"]
        assert add_column_from_another_process(tmp_path / "shop.duckdb").stderr == ""
    with adapter.browsing_session(Scope()) as typing:
        assert names(typing) == ["a", "b"]


@pytest.fixture
def attached(adapter):
    """Another client's request, which has attached `mine` and is still going on."""
    with adapter.session(Scope(), writes=True) as session:
        session.execute("attach ':memory:' as mine; create table mine.t as select 1 as a")
        yield session
        assert session.execute("select a, (select count(*) from (show databases)) from mine.t").rows == [(1, 2)]


@pytest.mark.parametrize(
    "sql", ["from mine.t", 'from "MINE".main.t', "delete from mine.t", "use mine", "detach mine", "describe mine.t"]
)
def test_anothers_database_cannot_be_used(adapter, attached, sql):
    with pytest.raises(DatabaseError, match=r"not exist|not found"):
        run(adapter, sql)


@pytest.mark.parametrize(
    "sql", ["show databases", "show all tables", "from information_schema.columns", "from duckdb_databases()"]
)
def test_anothers_database_is_not_listed(adapter, attached, sql):
    assert "mine" not in repr(run(adapter, sql).rows)
    with adapter.session(Scope()) as read_only:
        assert "mine" not in repr(read_only.execute(sql).rows)
    assert value(adapter, "mine.a from (select 2 as a) mine") == 2


def test_clients_attach_different_files_under_one_name(adapter, tmp_path):
    def ask(number):
        return run(adapter, f"attach '{tmp_path}/{number}.duckdb' as side; from side.t").rows

    for number in range(2):
        run(adapter, f"attach '{tmp_path}/{number}.duckdb' as side; create table side.t as select {number}")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, [0, 1] * 4)) == [[[0]], [[1]]] * 4


@pytest.mark.parametrize(
    "sql",
    [
        "detach side",
        "attach or replace ':memory:' as side",
        "alter database side set alias to b",
        "call enable_logging()",
    ],
)
def test_what_all_clients_share_cannot_be_changed(tmp_path, sql):
    with (
        duckdb_for(tmp_path, attach=[{"path": "side.duckdb"}]) as adapter,
        pytest.raises(DatabaseError, match="other cl"),
    ):
        run(adapter, sql)


def test_a_setting_of_the_engine_reaches_no_other_request(adapter, monkeypatch):
    monkeypatch.setattr(containment, "ALONE_WAIT_SECONDS", 0)
    limit = "current_setting('memory_limit')"
    before = value(adapter, limit)
    with adapter.session(Scope(), writes=True) as first:
        assert first.execute(f"set memory_limit = '128MiB'; select {limit}").rows == [("128.0 MiB",)]
        assert value(adapter, limit) == before
        with pytest.raises(DatabaseError, match="`threads` is one setting for all"):
            run(adapter, "set threads = 1")


def test_a_hooks_setting_holds_for_its_run_alone(adapter):
    probe = "select 7 / 2, current_setting('timezone') = 'Asia/Tokyo'"
    with adapter.session(task := Scope(), writes=True) as hooks:
        hooks.execute("set integer_division = true; set timezone = 'Asia/Tokyo'")
        assert run(adapter, probe, Scope(part_of=task)).rows == [[3, False]]
        assert run(adapter, probe).rows == [[3.5, False]]


def test_a_pre_hooks_attach_lasts_for_its_run(tmp_path):
    hook = f"attach '{tmp_path}/side.duckdb' as side; create table side.t as select 5 as a"
    files = {
        "dbt_project.yml": "name: shop\nprofile: shop",
        "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}",
        "models/first.sql": f"{{{{ config(pre_hook={{'sql': {hook!r}, 'transaction': false}}) }}}} from side.t",
        "models/second.sql": "{{ config(materialized='table') }} from {{ ref('first') }}",
    }
    (tmp_path / "models").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with Workspace.open(tmp_path) as workspace:
        assert [each["status"] for each in workspace.run()["results"]] == ["success"] * 2
        assert workspace.run_sql("from {{ ref('second') }}")["table"]["rows"] == [[5]]
        assert workspace.run_sql("show databases")["table"]["rows"] == [["shop"]]
