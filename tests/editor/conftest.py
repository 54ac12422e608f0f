from contextlib import ExitStack

import pytest

from rpc_server.editor import inference, warehouse
from tests.support.editor import SHOP, Desk


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not turn an answer into silence."""
    monkeypatch.setattr(warehouse, "PATIENCE_SECONDS", 60)
    monkeypatch.setattr(inference, "INFERENCE_SECONDS", 60)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Nothing in it is built. Tests leave it as it is."""
    with Desk(tmp_path_factory.mktemp("shop"), SHOP) as desk:
        yield desk


@pytest.fixture
def desk(tmp_path):
    """`desk(files, output=None)` is the shop with these files added."""
    with ExitStack() as stack:
        yield lambda files=None, output=None: stack.enter_context(Desk(tmp_path, SHOP | (files or {}), output))
