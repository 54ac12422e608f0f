import pytest

from tests.support.editor import SHOP
from tests.support.lsp import EditorSession
from tests.support.server import write_project


@pytest.fixture(scope="module")
def shared_editor(tmp_path_factory):
    with EditorSession(write_project(tmp_path_factory.mktemp("a shop é"), SHOP)) as session:
        yield session


@pytest.fixture
def editor(shared_editor):
    """An editor on the shop, with no file open."""
    yield shared_editor
    shared_editor.close_all()
