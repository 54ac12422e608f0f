"""What the command line and the editor ask for, and which dbt project they mean."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec

from rpc_server.config import Options
from rpc_server.config.options import PROJECT_FILE
from rpc_server.errors import ConfigError
from rpc_server.tasks.services import WorkspacePolicy

# How many folders below the editor's root a project is looked for.
MAX_DEPTH = 4
_NOT_PROJECTS = frozenset({"dbt_packages", "dbt_modules", "node_modules", "site-packages", "target", "venv"})
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|-")

Positive = Annotated[int, msgspec.Meta(ge=1)]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The language server's options."""

    project_dir: str | None = None
    profiles_dir: str | None = None
    profile: str | None = None
    target: str | None = None
    target_path: str | None = None
    vars: dict[str, Any] = {}
    threads: Positive | None = None
    defer: bool = False
    state: str | None = None
    favor_state: bool = False
    # For previews.
    inline_upstream: bool = False
    preview_limit: Positive = 100
    # False for a client that shows the results of commands itself.
    show_results: bool = True

    def with_options(self, options: Any, root: Path) -> Settings:
        """Return these settings under the editor's initialization options, whose folders count from `root`.

        A name may be spelled `projectDir`, `project_dir` or `project-dir`. Raises ConfigError.
        """
        if not isinstance(options or {}, Mapping):
            raise ConfigError("The initialization options must be an object.")
        given = {_WORD_BREAK.sub("_", name).lower(): value for name, value in (options or {}).items()}
        # Editors send an empty value for a setting that is not set, and Lua cannot tell `{}` from `[]`.
        given = {name: value for name, value in given.items() if value not in (None, "", [], {})}
        for name in ("project_dir", "profiles_dir"):
            if isinstance(given.get(name), str):
                given[name] = os.path.normpath(root / os.path.expanduser(given[name]))
        try:
            return msgspec.convert(msgspec.structs.asdict(self) | given, Settings)
        except msgspec.ValidationError as error:
            raise ConfigError(f"The initialization options are wrong: {error}.") from None

    def options(self, project_dir: Path) -> Options:
        """Return the options of a dbt that is run in the project's folder."""
        flags = self.profiles_dir, self.profile, self.target, self.vars, self.threads, self.target_path
        return Options(project_dir, *flags, working_dir=project_dir)

    def policy(self) -> WorkspacePolicy:
        names = ("defer", "state", "favor_state")
        return WorkspacePolicy(defaults={name: value for name in names if (value := getattr(self, name))})


def project_above(path: Path) -> Path | None:
    """Return the nearest project that holds a path. An installed package counts as part of its project."""
    folders = (
        each for each in (path, *path.parents) if not each.parent.name.startswith(("dbt_packages", "dbt_modules"))
    )
    return next((each for each in folders if os.path.isfile(each / PROJECT_FILE)), None)


def project_near(root: Path) -> Path | None:
    """Return the project that holds an editor's root folder, or else the least deep one inside that folder."""
    if found := project_above(root):
        return found
    level = [root]
    for _ in range(MAX_DEPTH):
        level = [each for folder in level for each in _subfolders(folder)]
        if found := next((each for each in level if os.path.isfile(each / PROJECT_FILE)), None):
            return found
    return None


def _subfolders(folder: Path) -> list[Path]:
    names = next(os.walk(folder), ("", [], []))[1]
    return [folder / name for name in sorted(names) if name not in _NOT_PROJECTS and not name.startswith(".")]
