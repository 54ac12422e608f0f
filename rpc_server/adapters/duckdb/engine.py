"""Starts an empty DuckDB, and then gives it the profile's databases, secrets and settings.

Starting takes 13 ms and touches no file. Attaching a small file takes 1 ms. So the two are separate steps, and the
first can be done before a request asks for it.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.duckdb.profile import DuckDBProfile, locate
from rpc_server.adapters.duckdb.relation import DuckDBRelation
from rpc_server.adapters.sqltext import literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

#: These shut the door on the rest of the set-up, so they go last, in this order.
_LOCKING = ("disabled_filesystems", "enable_external_access", "lock_configuration")
#: The database that DuckDB has until the file is attached, since it cannot have none.
_STAND_IN = "rpc_server_stand_in"
_DEFAULTS = {
    # With replacements on, a table name in a query could read this process's Python variables.
    "python_enable_replacements": False,
    # The format of new files, which every DuckDB since 1.0 opens. A file that exists keeps its own.
    "storage_compatibility_version": "v1.0.0",
}


def start(profile: DuckDBProfile, project_dir: Path) -> Connection:
    """Return a DuckDB with the profile's extensions, ready for the profile's file to be attached."""
    import duckdb

    config = {name: value for name, value in options(profile, project_dir).items() if name not in _LOCKING}
    config.pop("access_mode", None)
    root = duckdb.connect(config=config)
    try:
        # DuckDB 2 refuses `x -> x + 1` unless it is told otherwise.
        root.execute("set global lambda_syntax = 'ENABLE_SINGLE_ARROW'")
        for extension in profile.extensions or ():
            _load(root, extension)
        if not profile.in_memory:
            # DuckDB 1.x keeps the first database's name as the default for good, so that has to be the file's.
            name = DuckDBRelation.quoted(profile.own_name)
            if profile.own_name != "memory":
                root.execute(f"alter database memory set alias to {name}")
            root.execute(f"attach ':memory:' as {_STAND_IN}; use {_STAND_IN}; detach {name}")
        # The first query of each DuckDB takes some milliseconds longer than the rest.
        root.execute("select to_json([a]) from (select 1 as a) limit 1").fetchall()
    except BaseException:
        root.close()
        raise
    return root


def options(profile: DuckDBProfile, project_dir: Path) -> dict[str, Any]:
    """Return the settings that DuckDB starts with, by their names in lower case."""
    own: dict[str, Any] = {**_DEFAULTS, "file_search_path": str(project_dir)}
    if Path(path := locate(profile.path, project_dir)).is_absolute():
        own["temp_directory"] = f"{path}.tmp"
    return own | {name.lower(): value for name, value in (profile.config_options or {}).items()}


def set_up(
    root: Connection, profile: DuckDBProfile, attachments: list[str], confine: Callable[[Connection], None] | None
) -> list[str]:
    """Attach the databases and apply the profile. Return the settings that each connection has to make for itself."""
    import duckdb

    for statement in (*profile.secret_statements(), *attachments):
        root.execute(statement)
    if not profile.in_memory:
        root.execute(f"use {DuckDBRelation.quoted(profile.own_name)}; detach {_STAND_IN}")
    per_connection, locks = [], profile.all_settings()
    for name, value in profile.settings.items():
        try:
            if name.lower() not in _LOCKING:
                root.execute(f"set global {name} = {literal(value)}")
        except duckdb.Error:
            per_connection.append(f"set {name} = {literal(value)}")
    if confine is not None:
        confine(root)
    for name in filter(locks.__contains__, _LOCKING):
        if (name, str(locks[name]).lower()) != ("enable_external_access", "true"):  # DuckDB refuses even to keep it on.
            root.execute(f"set global {name} = {literal(locks[name])}")
    return per_connection


def _load(connection: Connection, extension: str | dict[str, str]) -> None:
    """Install only what is missing, so that built-in and installed extensions need no network."""
    import duckdb

    fields = {"name": extension} if isinstance(extension, str) else extension
    name = fields.get("name", "")
    try:
        connection.load_extension(name)
    except duckdb.Error:
        source = fields.get("repo")
        origin = f" from {source if source.isidentifier() else literal(source)}" if source else ""
        connection.execute(f"install {literal(name)}{origin}")
        connection.load_extension(name)
