"""What the command line and dbt's environment variables say about which project to load."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rpc_server.config.document import ConfigReader
from rpc_server.config.dotenv import read_dotenv
from rpc_server.errors import ConfigError

PROJECT_FILE = "dbt_project.yml"
PROFILES_FILE = "profiles.yml"


@dataclass(frozen=True)
class Options:
    """Which project to load, and how. A field that is None falls back on dbt's variable, then on dbt's default."""

    project_dir: Path | str | None = None
    profiles_dir: Path | str | None = None
    profile: str | None = None
    target: str | None = None
    vars: Mapping[str, Any] = field(default_factory=dict)
    threads: int | None = None
    target_path: Path | str | None = None
    #: For a server that others call: SQL reads only the project's data, and requests only the project's variables.
    confined: bool = False
    # Noted at the start, since the folder may be replaced while a server runs.
    working_dir: Path = field(default_factory=Path.cwd, kw_only=True)

    def find_project_dir(self, environ: Mapping[str, str]) -> Path:
        """Return the named folder, or else the nearest one at or above the working directory that holds a project."""
        if named := self.project_dir or setting(environ, "PROJECT_DIR"):
            return self._absolute(named)
        here = self.working_dir
        if named := setting(read_dotenv(ConfigReader(here), here, environ), "PROJECT_DIR"):
            return self._absolute(named)
        return next((folder for folder in (here, *here.parents) if (folder / PROJECT_FILE).exists()), here)

    def environment(self, environ: Mapping[str, str]) -> dict[str, str]:
        """Return these variables, with those that the `.env` file adds."""
        return {**read_dotenv(ConfigReader(self.find_project_dir(environ)), self.working_dir, environ), **environ}

    def with_vars(self, vars: Mapping[str, Any] | None) -> Options:
        return replace(self, vars={**self.vars, **(vars or {})})

    def require_project(self) -> None:
        """Raise ConfigError unless the project's folder holds a dbt project."""
        folder = self.find_project_dir(os.environ)
        if not (folder / PROJECT_FILE).exists():
            hint = "Name a project with --project-dir, or try `rpc-server demo`."
            raise ConfigError(f"There is no {PROJECT_FILE} in {folder}. {hint}")

    def profile_files(self, environ: Mapping[str, str], project_dir: Path) -> list[Path]:
        """Return where profiles.yml may be, in order.

        The project's folder is our addition, for when dbt would give up.
        """
        if named := self.profiles_dir or setting(environ, "PROFILES_DIR"):
            return [self._absolute(named) / PROFILES_FILE]
        home = Path(environ.get("HOME") or Path.home())
        return list(dict.fromkeys(folder / PROFILES_FILE for folder in (self.working_dir, home / ".dbt", project_dir)))

    def _absolute(self, path: Path | str) -> Path:
        return Path(os.path.normpath(self.working_dir / os.path.expanduser(path)))


def setting(environ: Mapping[str, str], name: str) -> str | None:
    """Return one of dbt's environment variables, in its newer spelling or its older one."""
    return environ.get(f"DBT_ENGINE_{name}") or environ.get(f"DBT_{name}") or None
