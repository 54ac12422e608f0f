from contextlib import closing

import pytest

from tests.support.databricks.fixtures import adapter_for
from tests.support.databricks.lake import Lake


@pytest.fixture
def lake(tmp_path, databricks_output):
    with closing(Lake(tmp_path, databricks_output)) as lake:
        yield lake


@pytest.fixture
def adapter(databricks_output):
    with closing(adapter_for(databricks_output)) as adapter:
        yield adapter
