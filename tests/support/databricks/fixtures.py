"""pytest fixtures for Databricks: the stand-in, or the real workspace that `RPC_SERVER_TEST_DATABRICKS` describes."""

import json
import logging
import os
import sys
import uuid
import warnings
from pathlib import Path

import pytest

from rpc_server.adapters import create_adapter
from rpc_server.cancellation import Scope
from rpc_server.config import Profile
from rpc_server.redaction import Secrets

#: Holds a profile's output as JSON, without `type` and `schema`.
WORKSPACE_VARIABLE = "RPC_SERVER_TEST_DATABRICKS"

# This would outlast any test on a real warehouse. The stand-in holds it until it is cancelled.
ENDLESS = "select max(id % 7) from range(1000000000000000)"


def adapter_for(output, secrets=None):
    settings = {key: value for key, value in output.items() if key != "type"}
    return create_adapter(Profile("shop", "dev", "databricks", 1, settings), Path(), secrets or Secrets())


def pytest_collection_modifyitems(config, items):
    """Tests that inject faults or read the stand-in's record have no meaning on a real workspace."""
    if os.environ.get(WORKSPACE_VARIABLE):
        config.hook.pytest_deselected(items=[item for item in items if "bed" in item.fixturenames])
        items[:] = [item for item in items if "bed" not in item.fixturenames]


@pytest.fixture(scope="session")
def _stand_in(tmp_path_factory):
    # A worker of pytest-xdist has no main file, which pyspark takes to mean that its own doctests are running.
    vars(sys.modules["__main__"]).setdefault("__file__", __file__)
    with warnings.catch_warnings(action="ignore"):  # pyspark is unsure of the newest pandas.
        from tests.support.databricks.standin import StandIn

    # pytest would write out every Thrift message that the connector logs here.
    logging.getLogger("databricks.sql.unsafe").disabled = True
    stand_in = StandIn(tmp_path_factory.mktemp("delta"))
    yield stand_in
    stand_in.close()


@pytest.fixture
def bed(_stand_in, databricks_output):
    """The stand-in, with an empty record and no faults."""
    _stand_in.reset()
    return _stand_in


@pytest.fixture
def databricks_output(request):
    """A profile's output, on a new and empty schema."""
    schema = f"rpc_test_{uuid.uuid4().hex[:12]}"
    if described := os.environ.get(WORKSPACE_VARIABLE):
        output = {**json.loads(described), "type": "databricks", "schema": schema}
        _execute(output, f"create schema {schema}")
        yield output
        _execute(output, f"drop schema {schema} cascade")
    else:
        stand_in = request.getfixturevalue("_stand_in")
        stand_in.reset()
        stand_in.execute(f"create schema {schema}")
        yield stand_in.settings(schema)
        stand_in.execute(f"drop schema {schema}")


def _execute(output, sql):
    adapter = adapter_for(output)
    with adapter.session(Scope(), writes=True) as session:
        session.execute(sql)
    adapter.close()
