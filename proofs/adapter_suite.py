"""A pytest plug-in that runs dbt-tests-adapter against `rpc-dbt`. `make adapter-suite` has the command.

adapter_suite.toml sorts the tests that do not pass. Any other failure fails the run, and so does a listed test that
passes.
"""

import inspect
import tomllib
from collections import Counter
from contextlib import closing
from pathlib import Path

import dbt.cli.main
import dbt.tests.util
import pytest
from dbt.parser.manifest import ManifestLoader
from dbt.tests.adapter.materialized_view.basic import MaterializedViewBasic
from dbt.tests.adapter.simple_copy.test_copy_uppercase import BaseSimpleCopyUppercase

from proofs.adapter_shim import Runner
from tests.support.postgres import Cluster

pytest_plugins = ["dbt.tests.fixtures.project"]

_GROUPS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text()).get("group", [])


class _MaterializedViews:
    """What the suite leaves to each adapter, for PostgreSQL."""

    @staticmethod
    def insert_record(project, table, record):
        project.run_sql(f"insert into {table} values {record}")

    @staticmethod
    def refresh_materialized_view(project, materialized_view):
        project.run_sql(f"refresh materialized view {materialized_view}")

    @staticmethod
    def query_row_count(project, relation):
        return project.run_sql(f"select count(*) from {relation}", fetch="one")[0]

    @staticmethod
    def query_relation_type(project, relation):
        found = project.run_sql(f"select relkind from pg_class where oid = to_regclass('{relation}')", fetch="one")
        return found and {"r": "table", "v": "view", "m": "materialized_view"}[found[0]]


def pytest_addoption(parser):
    parser.addoption("--warehouse", choices=("duckdb", "postgres"), required=True)
    parser.addoption("--real-dbt", action="store_true", help="run dbt itself, to see whether it passes a test")


def pytest_configure(config):
    # This class would connect to whatever listens on PostgreSQL's usual port. It gets our cluster like the rest.
    del BaseSimpleCopyUppercase.dbt_profile_target
    for name, method in vars(_MaterializedViews).items():
        if isinstance(method, staticmethod):
            setattr(MaterializedViewBasic, name, method)
    if not config.option.real_dbt:
        dbt.tests.util.dbtRunner = dbt.cli.main.dbtRunner = Runner
        _load_macros_once()


def _load_macros_once():
    """The fixtures read dbt's own macros again for each class, which takes longer than the tests do."""
    load, loaded = ManifestLoader.load_macros, []

    def first_answer(*args, **kwargs):
        loaded[:] = loaded or [load(*args, **kwargs)]
        return loaded[0]

    ManifestLoader.load_macros = first_answer


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector, name, obj):
    """Collect each class where it is defined, base classes too, since an adapter is meant to subclass those."""
    if not inspect.isclass(obj) or not isinstance(collector, pytest.Module):
        return None
    return pytest.Class.from_parent(collector, name=name) if obj.__module__ == collector.obj.__name__ else []


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Leave out a base class that the suite itself runs through a subclass, and mark the sorted tests."""
    covered = {
        base for item in items if item.cls and item.cls.__name__.startswith("Test") for base in item.cls.__bases__
    }
    items[:] = [
        item for item in items if item.cls and (item.cls not in covered or item.cls.__name__.startswith("Test"))
    ]
    kinds = {
        name: group["kind"]
        for group in _GROUPS
        for key in ("both", config.option.warehouse)
        for name in group.get(key, ())
    }
    for item in items:
        kind = kinds.get(f"{item.cls.__name__}::{item.name}")
        if kind and (kind == "dbt fails too" or not config.option.real_dbt):
            item.add_marker(pytest.mark.xfail(reason=kind, strict=True))


def pytest_terminal_summary(terminalreporter):
    for kind, count in Counter(report.wasxfail for report in terminalreporter.stats.get("xfailed", ())).items():
        terminalreporter.write_line(f"{kind}: {count}")


@pytest.fixture(scope="session")
def postgres_target():
    """The suite expects these names of the database and its roles."""
    with closing(Cluster()) as cluster, pytest.MonkeyPatch.context() as patch:
        with cluster.connect() as connection:
            connection.execute(f"create role root superuser login password '{cluster.password}'")
            connection.execute("create database dbt owner root")
            connection.execute('create database "dbtMixedCase" owner root')
            for number in (1, 2, 3):
                connection.execute(f"create role dbt_test_user_{number}")
                patch.setenv(f"DBT_TEST_USER_{number}", f"dbt_test_user_{number}")
        login = {"host": cluster.host, "port": cluster.port, "user": "root", "pass": cluster.password}
        yield {"type": "postgres", "threads": 4, **login}


class _Targets:
    @pytest.fixture(scope="class")
    def dbt_profile_target(self, request, tmp_path_factory):
        if request.config.option.warehouse == "postgres":
            name = "dbtMixedCase" if issubclass(request.cls, BaseSimpleCopyUppercase) else "dbt"
            return {**request.getfixturevalue("postgres_target"), "dbname": name}
        # The suite's own connection must let go of the file between its queries.
        path = tmp_path_factory.mktemp("warehouse") / "dbt.duckdb"
        settings = {"autoinstall_known_extensions": False}
        return {"type": "duckdb", "path": str(path), "threads": 4, "keep_open": False, "config_options": settings}


def pytest_sessionstart(session):
    """Register the target last, so that it overrides the one among dbt's fixtures."""
    session.config.pluginmanager.register(_Targets())
