"""Our tables equal dbt-core's, and each tool continues a warehouse that the other began."""

import shutil
from pathlib import Path

import pytest

from tests.support.dbt import run_dbt
from tests.support.warehouse import Warehouse

PROJECT = Path(__file__).parents[1] / "projects" / "warehouse"
WINDOWS = {1: ("2024-01-01", "2024-01-03"), 2: ("2024-01-02", "2024-01-04")}


class Site:
    """A copy of the project, with a warehouse that is new or a copy of another site's."""

    def __init__(self, root, cluster, original=None):
        self.root, self.cluster = root, cluster
        shutil.copytree(original.root if original else PROJECT, root, ignore=shutil.ignore_patterns("target"))
        self.output = cluster.create_database() if cluster else {"type": "duckdb", "path": "warehouse.duckdb"}
        if cluster and original:
            with cluster.connect() as connection:
                connection.execute(f"drop database {self.output['dbname']}")
                connection.execute(f"create database {self.output['dbname']} template {original.output['dbname']}")

    def ours(self, day):
        start, end = WINDOWS[day]
        with Warehouse(self.root, self.output) as warehouse:
            warehouse.build(vars={"day": day}, args={"event_time_start": start, "event_time_end": end})
            return warehouse.contents()

    def dbts(self, day):
        start, end = WINDOWS[day]
        with Warehouse(self.root, self.output) as warehouse:
            run_dbt(self.root, "build", "--vars", f"day: {day}", "--event-time-start", start, "--event-time-end", end)
            return warehouse.contents()


def assert_same(ours, theirs):
    assert sorted(ours) == sorted(theirs)
    for name in theirs:
        assert {name: ours[name]} == {name: theirs[name]}


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_both_tools_build_and_continue_the_same_warehouse(engine, tmp_path, request):
    cluster = request.getfixturevalue("postgres") if engine == "postgres" else None
    ours, dbts = Site(tmp_path / "ours", cluster), Site(tmp_path / "dbts", cluster)
    first = dbts.dbts(1)
    assert len(first) == 22
    assert_same(ours.ours(1), first)

    begun_by_us, begun_by_dbt = Site(tmp_path / "a", cluster, ours), Site(tmp_path / "b", cluster, dbts)
    second = dbts.dbts(2)
    assert len(second["by_check_recorded"]["rows"]) == 7
    assert_same(ours.ours(2), second)
    assert_same(begun_by_dbt.ours(2), second)
    assert_same(begun_by_us.dbts(2), second)
