"""Keeps what one task does to DuckDB as a whole (settings, attached databases, secrets) from reaching the next."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rpc_server.adapters.duckdb.database import DuckDBDatabase
from rpc_server.adapters.duckdb.dialect import DUCKDB
from rpc_server.adapters.duckdb.relation import DuckDBRelation
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

_SETTING = re.compile(r"\s*(?P<verb>set|reset|pragma)\s+(?:(?:global|session|local)\s+)?(?P<name>\w+|\?+)")
#: Phrases that start like a setting and concern only the connection.
_OWN_SYNTAX = ("variable", "schema", "search_path", "time")
#: DuckDB cannot take these back while the database is open, or other sessions cannot work with them on.
_IRREVERSIBLE = frozenset(
    {"lock_configuration", "enable_external_access", "disabled_filesystems", "allow_community_extensions"}
    | {"allowed_directories", "allowed_paths", "python_enable_replacements", "python_scan_all_frames"}
)
_SECRET = re.compile(r"\s*(?:create|drop)\s+(?:or\s+replace\s+)?(?:temporary\s+|persistent\s+)?secret\b")
_DATABASES = ("select database_name from duckdb_databases()", "detach database if exists {}")
_SECRETS = ("select name from duckdb_secrets() where not persistent", "drop temporary secret if exists {}")


@contextmanager
def contained(sql: str, connection: Connection, database: DuckDBDatabase, scope: Scope, private: bool) -> Iterator[str]:
    """Yield the SQL to run in place of `sql`, and arrange for its effects on others to end with the task.

    With `private`, a setting that can be the connection's own is made so, even if the SQL says `global`.
    A build does without that, as a hook's settings are meant for the connections that build the models.
    """
    word = DUCKDB.first_word(sql)
    if word in ("set", "reset", "pragma"):
        yield _setting(sql, database, scope, private)
    elif word in ("attach", "detach") or (word in ("create", "drop") and _SECRET.match(DUCKDB.code_only(sql))):
        listing, removal = _DATABASES if word.endswith("tach") else _SECRETS
        before = set(connection.execute(listing).fetchall())
        yield sql
        added = set(connection.execute(listing).fetchall()) - before
        database.undo_later(scope, [removal.format(DuckDBRelation.quoted(name)) for (name,) in added])
    else:
        yield sql


def _setting(sql: str, database: DuckDBDatabase, scope: Scope, private: bool) -> str:
    code = DUCKDB.code_only(sql)
    match = _SETTING.match(code)
    if not match or (match["verb"] == "pragma" and not code[match.end() :].lstrip().startswith("=")):
        return sql
    name = sql[match.start("name") : match.end()].strip('"').lower()
    if name in _IRREVERSIBLE:
        raise DatabaseError(f"`{name}` would bind every later request. Put it under `settings` in the profile.")
    if name in _OWN_SYNTAX or not name.isidentifier():
        return sql
    if not private or database.is_global_only(name):
        database.undo_later(scope, [f"reset global {name}"])
        return sql
    return f"{'reset' if match['verb'] == 'reset' else 'set'} session {name}{sql[match.end() :]}"
