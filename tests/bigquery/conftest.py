import uuid
from contextlib import closing

import pytest

from rpc_server import Workspace
from tests.adapters.bed import adapter_for
from tests.support.bigquery.emulator import Emulator
from tests.support.server import write_files, write_project


@pytest.fixture(scope="session")
def _emulator(tmp_path_factory):
    with closing(Emulator(tmp_path_factory.mktemp("bigquery"))) as emulator:
        yield emulator


@pytest.fixture
def emulator(_emulator, monkeypatch):
    """The emulator, with an empty record and no faults."""
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setattr("rpc_server.adapters.bigquery.connection.FIRST_PAUSE", 0.001)
    _emulator.reset()
    return _emulator


@pytest.fixture
def output(emulator):
    """A profile's output, on a new and empty dataset."""
    schema = f"test_{uuid.uuid4().hex[:12]}"
    emulator.create_dataset(schema)
    return emulator.settings(schema)


@pytest.fixture
def adapter(output, tmp_path):
    with adapter_for(output, tmp_path) as adapter:
        yield adapter


class Shop:
    """A project whose files change between builds."""

    def __init__(self, folder, workspace, emulator, schema):
        self.folder, self.workspace, self.emulator, self.schema = folder, workspace, emulator, schema

    def write(self, files):
        write_files(self.folder, files)
        self.workspace.reload()

    def task(self, method="build", **params):
        """Return each node's result by name."""
        results = self.workspace.call(method, **params)["results"]
        return {each["unique_id"].split(".", 2)[2]: each for each in results}

    def model(self, sql, full_refresh=False, status="success", **config):
        """Define the model `m`, build it, and return its message."""
        self.write({"models/m.sql": f"{{{{ config({config!r}) }}}}\n{sql}"})
        result = self.task("run", select="m", full_refresh=full_refresh)["m"]
        assert result["status"] == status, result["message"]
        return result["message"]

    def query(self, sql):
        return self.workspace.call("run_sql", sql=sql)["table"]["rows"]

    def rows(self, name="m", columns="*"):
        return sorted(self.query(f"select {columns} from `shop-project`.{self.schema}.{name}"), key=repr)

    def table(self, name="m"):
        """Return the table as the API describes it."""
        return self.emulator.get(f"datasets/{self.schema}/tables/{name}")

    def names(self):
        tables = self.emulator.get(f"datasets/{self.schema}/tables").get("tables", ())
        return {each["tableReference"]["tableId"]: each["type"] for each in tables}

    def sent(self):
        """Return the statements without datasets and backticks, and start a new record."""
        statements = [
            sql.replace(f"`shop-project`.`{self.schema}`.", "").replace("`", "") for sql in self.emulator.statements
        ]
        self.emulator.requests.clear()
        return statements


@pytest.fixture
def shop(emulator, output, tmp_path):
    write_project(tmp_path, output=output)
    with Workspace.open(tmp_path, watch=False) as workspace:
        yield Shop(tmp_path, workspace, emulator, output["dataset"])
