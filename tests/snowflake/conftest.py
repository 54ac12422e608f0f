"""A project on Snowflake's emulator."""

import json

import pytest

from rpc_server import Workspace
from rpc_server.config import Options


class Flake:
    def __init__(self, emulator, folder, files, precompile=False, **profile):
        self.emulator, self.folder = emulator, folder
        self.output = emulator.output() | profile
        self.schema = f"shop.{self.output['schema']}"
        profiles = json.dumps({"shop": {"target": "dev", "outputs": {"dev": self.output}}})
        self._write({"dbt_project.yml": "{name: shop, profile: shop}", "profiles.yml": profiles, **files})
        self.workspace = Workspace(Options(folder), precompile=precompile)

    def _write(self, files):
        for name, text in files.items():
            (path := self.folder / name).parent.mkdir(exist_ok=True)
            path.write_text(text)

    def edit(self, files):
        self._write(files)
        self.workspace.reload()

    def task(self, method="build", **params):
        """The message of each node that did not pass."""
        results = self.workspace.call(method, **params)["results"]
        return [result["message"] for result in results if result["status"] not in ("success", "pass")]

    def rows(self, sql):
        return self.workspace.run_sql(sql)["table"]["rows"]

    def sent(self, *starts):
        """The statements that start with one of these, without the schema's name."""
        return [sql.replace(f"{self.schema}.", "") for sql in self.emulator.statements if sql.startswith(starts)]


@pytest.fixture
def flake(snowflake, tmp_path):
    """`flake(files, **profile)` opens a project."""
    opened = []
    yield lambda files, **options: opened.append(Flake(snowflake, tmp_path, files, **options)) or opened[-1]
    for project in opened:
        project.workspace.close()
