"""A project opened in this process."""

import _thread
import threading

import pytest

from rpc_server import Workspace
from rpc_server.errors import Cancelled, CompilationError, ConfigError, InvalidParams, InvalidRequest, MethodNotFound
from tests.support.server import until, write_project

FILES = {"models/orders.sql": "select {{ var('n', 1) }} as id", "macros/hello.sql": "{% macro hello() %}{% endmacro %}"}


@pytest.fixture
def project(tmp_path):
    return write_project(tmp_path, FILES)


def test_any_method_is_called_by_its_name(project):
    with Workspace.open(project, profiles_dir=project, vars={"n": 7}) as workspace:
        assert workspace.wait_until_ready()["project"]["name"] == "shop"
        assert not (project / "target").exists()
        assert workspace.build(select=("orders",), wait=False).result()["state"] == "success"
        assert workspace.run_sql("select id from {{ ref('orders') }}")["table"]["rows"] == [[7]]
        assert workspace.call("run-operation", macro="hello")["state"] == "success"
        with pytest.raises(CompilationError, match="nope"):
            workspace.compile_sql("{{ ref('nope') }}")
        with pytest.raises(InvalidParams, match="limit"):
            workspace.run_sql("select 1", limit="many")
        with pytest.raises(MethodNotFound, match="run_sql"):
            workspace.call("run_sq")
    with pytest.raises(Cancelled):
        workspace.compile_sql("1")


def test_a_folder_with_no_project_is_refused_at_once(tmp_path):
    with pytest.raises(ConfigError, match=r"no dbt_project\.yml"):
        Workspace.open(tmp_path)


def test_closing_leaves_no_thread_behind(project):
    before = set(threading.enumerate())
    with Workspace.open(project, profiles_dir=project) as workspace:
        workspace.compile_sql("1")
    until(lambda: set(threading.enumerate()) <= before)


@pytest.mark.parametrize(
    ("method", "params"),
    [
        *((method, {}) for method in ("run", "seed", "snapshot", "build", "deps")),
        ("run-operation", {"macro": "hello"}),
        ("cli_args", {"cli": "run"}),
    ],
)
def test_read_only_refuses_the_tasks_that_write(project, method, params):
    with Workspace.open(project, profiles_dir=project, read_only=True) as workspace:
        with pytest.raises(InvalidRequest, match="read-only"):
            workspace.call(method, **params)
        assert workspace.compile()["state"] == "success"


def test_ctrl_c_cancels_the_query(project):
    def interrupt():
        until(lambda: workspace.ps()["rows"])
        # A real signal would also stop the Spark server that other tests run in this process.
        _thread.interrupt_main()

    with Workspace.open(project, profiles_dir=project) as workspace:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            workspace.run_sql("select max(hash(n)) from range(100000000000000) t(n)")
        assert [row["state"] for row in workspace.ps(completed=True)["rows"]] == ["killed"]


def test_a_write_right_after_clean_does_not_go_to_the_deleted_file(tmp_path, monkeypatch):
    monkeypatch.setattr("rpc_server.adapters.duckdb.database.LINGER_SECONDS", 60)
    write_project(tmp_path, {"target/.keep": ""}, {"type": "duckdb", "path": "target/shop.duckdb"})
    with Workspace.open(tmp_path, watch=False) as workspace:
        workspace.run_sql("create table old as select 1")
        workspace.call("clean")
        (tmp_path / "target").mkdir(exist_ok=True)
        workspace.run_sql("create table new as select 1")
    with Workspace.open(tmp_path, watch=False) as workspace:
        assert workspace.call("run_sql", sql="show tables")["table"]["rows"] == [["new"]]
