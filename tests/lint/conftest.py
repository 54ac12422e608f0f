import pytest
from sqlfluff.core import FluffConfig, Linter


@pytest.fixture(scope="session")
def linter_for():
    """Makes a linter for a project. `sections` go under `templater`, and the rest are sqlfluff's core settings."""

    def make(folder, sections=None, **core):
        templater = {"rpc-server": {"project_dir": str(folder)}} if sections is None else sections
        core = {"templater": "rpc-server", "dialect": "duckdb", **core}
        return Linter(config=FluffConfig({"core": core, "templater": templater}))

    return make
