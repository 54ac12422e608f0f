import pytest

from rpc_server.config import Options, load_config
from rpc_server.redaction import Secrets
from rpc_server.templating import Engine

PROFILES = """\
shop:
  target: dev
  outputs:
    dev: {type: duckdb, schema: dev_schema}
    prod: {type: duckdb, schema: prod_schema, threads: 8}
"""


@pytest.fixture
def secrets():
    return Secrets()


@pytest.fixture
def load(tmp_path, secrets):
    """Writes a project, where `project` is added to its dbt_project.yml, and loads it. `target` gets every setting."""

    def load(project="", profiles=PROFILES, files=None, environ=None, **options):
        everything = {"dbt_project.yml": f"name: shop\nprofile: shop\n{project}", "profiles.yml": profiles}
        for name, text in (everything | (files or {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        options = Options(**{"project_dir": tmp_path, "profiles_dir": tmp_path, **options})
        return load_config(options, Engine(), secrets, environ or {}, lambda profile, _: profile.settings)

    return load
