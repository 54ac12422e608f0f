"""The engines that runs are tested on."""

import pytest


@pytest.fixture(scope="module", params=["duckdb", "postgres"])
def output(request):
    """A profile output on an empty database, for one module. None stands for a DuckDB file."""
    if request.param == "duckdb":
        return None
    return {**request.getfixturevalue("postgres").create_database(), "threads": 4}
