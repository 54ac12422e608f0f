import pytest

from tests.support.warehouse import Warehouse


@pytest.fixture(params=["duckdb", "postgres"])
def warehouse(request):
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture
def on_duckdb(tmp_path):
    with Warehouse(tmp_path / "project", {"type": "duckdb", "path": "warehouse.duckdb"}) as warehouse:
        yield warehouse


@pytest.fixture
def on_postgres(tmp_path, postgres_output):
    with Warehouse(tmp_path / "project", postgres_output) as warehouse:
        yield warehouse
