"""Loads a project for macro tests, which need neither a profile nor its credentials."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from rpc_server.config import Options
from rpc_server.config.options import PROFILES_FILE, PROJECT_FILE, setting
from rpc_server.files import read_text
from rpc_server.manifest.project import Project
from rpc_server.workspace import Workspace
from rpc_server.yamlio import load_yaml

DEFAULT_ADAPTER = "databricks"

_OWN_PROFILE = "macro_tests"
# Enough for any bundled adapter to name relations. Nothing connects with it.
_OUTPUT = {
    "database": "some_database",
    "schema": "some_schema",
    "path": "some_database.duckdb",
    "host": "unused.invalid",
    "port": 0,
    "user": "unused",
    "password": "",
}
_REQUIRED_VARIABLE = re.compile(r"""env_var\(\s*\\?["'](\w+)\\?["']\s*\)""")


def nearest_project(test_file: Path) -> Path | None:
    """Return `DBT_PROJECT_DIR`, or else the first project at or above the test, or at or above the working
    directory.
    """
    if named := setting(os.environ, "PROJECT_DIR"):
        return Path(named)
    folders = (*test_file.parents, Path.cwd(), *Path.cwd().parents)
    return next((folder for folder in folders if (folder / PROJECT_FILE).exists()), None)


class ProjectCache:
    """Parses each project once for a whole pytest run. Nothing is written in its folder."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._loaded: dict[tuple[Path, str | None], Project] = {}
        self._workspaces: list[Workspace] = []

    def load(self, folder: Path | str | None, adapter: str | None) -> Project:
        key = Path(folder).absolute() if folder else self._empty_project(), adapter
        if key not in self._loaded:
            own = self._with_own_profile(key[0])
            fits = own is not None and adapter in (None, own.adapter.type)
            self._loaded[key] = own if own and fits else self._with_adapter(key[0], adapter or DEFAULT_ADAPTER)
        return self._loaded[key]

    def close(self) -> None:
        for workspace in self._workspaces:
            workspace.close()

    def _empty_project(self) -> Path:
        (self._scratch / PROJECT_FILE).write_text(f"name: {_OWN_PROFILE}\n")
        return self._scratch

    def _with_own_profile(self, folder: Path) -> Project | None:
        """Return the project under its own profile, or None.

        An unset variable stands for a credential that no test uses.
        """
        project_file = folder / PROJECT_FILE
        name = setting(os.environ, "PROFILE") or (project_file.exists() and _mapping(project_file).get("profile"))
        for file in Options().profile_files(os.environ, folder):
            if name and file.exists() and (name in _mapping(file) or "{{" in str(name)):
                unset = dict.fromkeys(_REQUIRED_VARIABLE.findall(read_text(file)), "0")
                return self._load(Options(folder, file.parent, target_path=self._scratch), unset)
        return None

    def _with_adapter(self, folder: Path, adapter: str) -> Project:
        profiles = self._scratch / adapter
        profiles.mkdir(exist_ok=True)
        outputs = {"test": {"type": adapter, **_OUTPUT}}
        (profiles / PROFILES_FILE).write_text(json.dumps({_OWN_PROFILE: {"outputs": outputs}}))
        return self._load(Options(folder, profiles, _OWN_PROFILE, "test", target_path=self._scratch), {})

    def _load(self, options: Options, defaults: dict[str, str]) -> Project:
        self._workspaces.append(workspace := Workspace(options, environ={**defaults, **os.environ}))
        return workspace.project()


def _mapping(file: Path) -> dict[str, object]:
    data = load_yaml(read_text(file), str(file))
    return data if isinstance(data, dict) else {}
