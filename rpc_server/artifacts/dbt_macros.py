"""The built-in macros of a dbt that is installed on this machine, for manifest.json.

dbt counts a macro as modified unless the earlier manifest has its exact text, and then selects every test. Our built-in
macros have other text, so a manifest that dbt is to compare with must list dbt's own. They are never run.
"""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.nodes import Macro
from rpc_server.errors import Error
from rpc_server.files import decode
from rpc_server.manifest.parsers.blocks import macros_in
from rpc_server.manifest.project import Project

COMMAND_VARIABLE = "RPC_SERVER_DBT"


def installed_macros(project: Project) -> list[Macro]:
    """Return dbt's macros for the project's adapter, or none if no dbt is found."""
    include = next((folder for folder in _include_folders(project) if (folder / "global_project").is_dir()), None)
    if include is None:
        return []
    packages = {"global_project": BUILT_IN} | {name: f"dbt_{name}" for name in project.adapter.dispatch_prefixes}
    macros: list[Macro] = []
    for folder, package in packages.items():
        for path in sorted((include / folder).rglob("*.sql")):
            shown = path.relative_to(include / folder).as_posix()
            with suppress(OSError, Error):
                macros += macros_in(decode(path.read_bytes(), shown, verbatim=True), package, shown)
    return macros


def _include_folders(project: Project) -> Iterator[Path]:
    """Yield where dbt may keep its macros: by the named command, the one on PATH, this Python, the project's own."""
    environ = project.config.environ
    commands = (shutil.which(name, path=environ.get("PATH")) for name in (environ.get(COMMAND_VARIABLE), "dbt") if name)
    prefixes = [Path(os.path.realpath(command)).parent.parent for command in commands if command]
    for prefix in (*prefixes, Path(sys.prefix), project.config.root.root / ".venv"):
        yield from prefix.glob("lib/python*/*-packages/dbt/include")
        yield prefix / "Lib/site-packages/dbt/include"
