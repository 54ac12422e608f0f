"""Keeps what one task does to DuckDB as a whole (settings, attached databases, secrets) from reaching another.

One process can open a file only once, so all tasks share one DuckDB. A setting becomes the connection's own. An
attached database cannot, so it belongs to its task and is hidden from the others.
"""

from __future__ import annotations

import logging
import re
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.duckdb.dialect import DUCKDB
from rpc_server.adapters.duckdb.profile import DuckDBProfile, database_name
from rpc_server.adapters.sqltext import literal
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

#: How long an `attach` waits for another task to give up the same name or file.
ATTACH_WAIT_SECONDS = 30
#: How long a request that sets `threads`, or the like, waits for other tasks to end.
ALONE_WAIT_SECONDS = 1.0
#: How long statements that were sent just before an `attach` get to read the catalog without it.
_SETTLE_SECONDS = 0.05

_SETTING = re.compile(r"\s*(?P<verb>set|reset|pragma)\s+(?:(?P<scope>global|session|local)\s+)?(?P<name>\w+|\?+)")
#: Phrases that start like a setting and concern only the connection.
_OWN_SYNTAX = ("variable", "schema", "search_path", "time")
#: DuckDB lists these as global, though a plain `set` changes them for one connection.
_OWN_BY_DEFAULT = ("timezone", "calendar")
#: DuckDB cannot take these back while the database is open, or other sessions cannot work with them on.
_IRREVERSIBLE = frozenset(
    {"lock_configuration", "enable_external_access", "disabled_filesystems", "allow_community_extensions"}
    | {"allowed_directories", "allowed_paths", "python_enable_replacements", "python_scan_all_frames"}
)
_SECRET = re.compile(r"\s*(?:create|drop)\s+(?:or\s+replace\s+)?(?:temporary\s+|(persistent)\s+)?secret\b")
_TEMPORARY_SECRETS = "select name from duckdb_secrets() where not persistent"
_ATTACH = re.compile(
    r"\s*attach\s+(?P<replace>or\s+replace\s+)?(?:(?:if\s+not\s+exists|database)\s+)*"
    r"(?P<path>\?+)?(?:.*?\bas\s+(?P<name>\w+|\?+))?",
    re.DOTALL,
)
_DETACH = re.compile(r"\s*detach\s+(?:(?:if\s+exists|database)\s+)*(?P<name>\w+|\?+)")
_FOR_EVERYONE = re.compile(r"\s*(alter\s+database)\b|.*?\b(enable_logging)\s*\(", re.DOTALL)
_LISTS_CATALOG = re.compile(r"duckdb_|information_schema|pg_|sqlite_|\b(?:show|describe|pragma)\b", re.IGNORECASE)
_LISTINGS = ("databases", "schemas", "tables", "views", "columns")


@dataclass
class _TaskState:
    #: The task's open connections, and how many of `settings` each has made.
    connections: dict[Connection, int] = field(default_factory=dict)
    #: The `set` statements that hold for all of the task's connections.
    settings: list[str] = field(default_factory=list)
    #: The settings that the task has changed of those that exist only for DuckDB as a whole, such as `threads`.
    engine_settings: set[str] = field(default_factory=set)
    #: The path of each database that the task has attached, by its name in lower case.
    databases: dict[str, str] = field(default_factory=dict)
    #: None until the task has created or dropped a secret.
    secrets: set[str] | None = None


class Containment:
    """The changes that each task has made to one open database. They are undone when its last connection closes."""

    def __init__(self, root: Connection, profile: DuckDBProfile, settings: Mapping[str, Any], confined: bool) -> None:
        self._root, self._profile, self._settings, self._confined = root, profile, settings, confined
        self._common = {profile.own_name.lower(), *(each.name.lower() for each in profile.attach or ())}
        self._tasks: dict[Scope, _TaskState] = {}
        self._lock = threading.Condition()

    def join(self, connection: Connection, scope: Scope) -> None:
        with self._lock:
            for other, state in self._tasks.items():
                if other is not scope.task and not other.has_parts:
                    self._reset_engine(state)
            state = self._tasks.setdefault(scope.task, _TaskState())
            state.connections[connection] = 0
        with suppress(Exception):  # The connection's first statement tries again, and reports the failure.
            _catch_up(state, connection)

    def leave(self, connection: Connection, scope: Scope) -> None:
        """Forget a connection. After a task's last one, undo what the task changed."""
        with self._lock:
            state = self._tasks[scope.task]
            del state.connections[connection]
            if state.connections:
                return
            self._reset_engine(state)
            self._undo([f"detach database if exists {DUCKDB.quote(name)}" for name in state.databases])
            if state.secrets is not None:
                self._undo([f"drop temporary secret if exists {DUCKDB.quote(name)}" for name in state.secrets])
                self._undo(list(self._profile.secret_statements()))
            del self._tasks[scope.task]
            self._lock.notify_all()

    def statement(self, sql: str, connection: Connection, scope: Scope) -> AbstractContextManager[str]:
        """Return a block in which to run a statement. It gives the SQL to run in place of `sql`."""
        state, word = self._tasks[scope.task], DUCKDB.first_word(sql)
        _catch_up(state, connection)
        if (word == "alter" or "enable_logging" in sql.lower()) and (
            match := _FOR_EVERYONE.match(DUCKDB.code_only(sql))
        ):
            raise DatabaseError(f"`{match[1] or match[2]}` would change DuckDB for every other client as well.")
        if word == "attach":
            self._claim(sql, state, scope)
        elif word == "detach":
            return self._detaching(sql, state)
        elif word in ("create", "drop") and "secret" in sql.lower() and (match := _SECRET.match(DUCKDB.code_only(sql))):
            return self._changing_secrets(sql, connection, state, persistent=bool(match[1]))
        elif word in ("set", "reset", "pragma") and (match := _setting_in(sql)):
            return self._setting(sql, match, state, scope)
        elif len(self._tasks) > 1 and (hidden := self._of_others(state)):
            return _without(hidden, sql, connection)
        return nullcontext(sql)

    # Attached databases.

    def _of_others(self, state: _TaskState) -> dict[str, str]:
        with self._lock:
            return {k: v for other in self._tasks.values() if other is not state for k, v in other.databases.items()}

    def _claim(self, sql: str, state: _TaskState, scope: Scope) -> None:
        """Make the database that `sql` attaches this task's own, before any other task can see it."""
        if not (match := _ATTACH.match(DUCKDB.code_only(sql))) or not (match["path"] or match["name"]):
            raise DatabaseError("Write `attach 'path' as name`.")
        path = _text(sql, match, "path")
        name = (_text(sql, match, "name") or database_name(path)).lower()
        if name in self._common:
            if match["replace"]:
                raise DatabaseError(f"The database '{name}' is the profile's, and other clients use it too.")
            return
        deadline = time.monotonic() + ATTACH_WAIT_SECONDS
        with self._lock:
            while name in (taken := self._of_others(state)) or (path and path != ":memory:" and path in taken.values()):
                scope.check()
                if time.monotonic() > deadline:
                    raise DatabaseError(f"Another task has attached that file, or the name '{name}'. Try again later.")
                self._lock.wait(0.05)
            is_new, state.databases[name] = name not in state.databases, path
        if is_new and len(self._tasks) > 1:
            time.sleep(_SETTLE_SECONDS)

    @contextmanager
    def _detaching(self, sql: str, state: _TaskState) -> Iterator[str]:
        match = _DETACH.match(DUCKDB.code_only(sql))
        name = _text(sql, match, "name").lower() if match else ""
        if name in self._common:
            raise DatabaseError(f"The database '{name}' is the profile's, and other clients use it too.")
        if name in self._of_others(state):
            # DuckDB then answers as it does for any database that is not there.
            assert match is not None
            yield sql[: match.start("name")] + DUCKDB.quote(f"{name} ")
        else:
            yield sql

    # Settings and secrets.

    @contextmanager
    def _setting(self, sql: str, match: re.Match[str], state: _TaskState, scope: Scope) -> Iterator[str]:
        name = _text(sql, match, "name").lower()
        if name in _IRREVERSIBLE:
            raise DatabaseError(f"`{name}` would bind every later request. Put it under `settings` in the profile.")
        listed_as, is_engine_wide = self._look_up(name)
        if not is_engine_wide:
            own = f"{'reset' if match['verb'] == 'reset' else 'set'} session {name}{sql[match.end() :]}"
            yield own
            if match["scope"] == "global" or (
                not match["scope"] and listed_as != "LOCAL" and name not in _OWN_BY_DEFAULT
            ):
                state.settings.append(own)
            return
        with self._lock:
            # A run's hooks are the project's own. A request has the setting only until another task arrives.
            if not scope.task.has_parts and (self._confined or not self._wait_to_be_alone()):
                raise DatabaseError(
                    f"`{name}` is one setting for all of DuckDB, which other clients are using. "
                    "Put it under `settings` in the profile."
                )
            state.engine_settings.add(name)
            yield sql

    def _wait_to_be_alone(self) -> bool:
        return self._lock.wait_for(lambda: len(self._tasks) == 1, ALONE_WAIT_SECONDS)

    def _look_up(self, name: str) -> tuple[str | None, bool]:
        """Return the scope that DuckDB lists for a setting, and whether no connection can have a value of its own.

        It is asked on a connection of its own, since the refusal would abort the session's transaction.
        """
        import duckdb

        with self._lock:
            probe = self._root.cursor()
        with probe:
            listed = probe.execute(
                f"select scope from duckdb_settings() where lower(name) = {literal(name)}"
            ).fetchall()
            try:
                probe.execute(f"reset session {name}")
            except duckdb.Error:
                return None, bool(listed)
        return listed[0][0] if listed else None, False

    def _reset_engine(self, state: _TaskState) -> None:
        while state.engine_settings:
            name = state.engine_settings.pop()
            value = self._settings.get(name)
            self._undo([f"reset global {name}" if value is None else f"set global {name} = {literal(value)}"])

    @contextmanager
    def _changing_secrets(self, sql: str, connection: Connection, state: _TaskState, persistent: bool) -> Iterator[str]:
        if persistent and self._confined:
            raise DatabaseError("A shared server does not change persistent secrets, which are files.")
        before = set(connection.execute(_TEMPORARY_SECRETS).fetchall())
        yield sql
        added = set(connection.execute(_TEMPORARY_SECRETS).fetchall()) - before
        state.secrets = {name for (name,) in added}.union(state.secrets or ())

    def _undo(self, statements: list[str]) -> None:
        import duckdb

        for statement in statements:
            try:
                self._root.execute(statement)
            except duckdb.Error as error:  # The statement and the message could hold a credential.
                logging.getLogger(__name__).debug("A change to DuckDB was not undone: %s", type(error).__name__)


def _catch_up(state: _TaskState, connection: Connection) -> None:
    """Make on this connection the settings that the task has made on others."""
    while (done := state.connections[connection]) < len(state.settings):
        connection.execute(state.settings[done])
        state.connections[connection] += 1


def _setting_in(sql: str) -> re.Match[str] | None:
    match = _SETTING.match(code := DUCKDB.code_only(sql))
    if not match or (match["verb"] == "pragma" and not code[match.end() :].lstrip().startswith("=")):
        return None
    name = _text(sql, match, "name").lower()
    return match if name.isidentifier() and name not in _OWN_SYNTAX else None


def _text(sql: str, match: re.Match[str], group: str) -> str:
    """Return a name or string of `sql` without its quotes, from a match in its code."""
    text = sql[match.start(group) : match.end(group)]
    return text[1:-1].replace(text[0] * 2, text[0]) if text.startswith(('"', "'")) else text


@contextmanager
def _without(databases: Collection[str], sql: str, connection: Connection) -> Iterator[str]:
    """Run a statement as if these databases were not attached."""
    import duckdb

    for name in databases:
        if _uses(sql, name):
            raise DatabaseError(f'Binder Error: Catalog "{name}" does not exist!')
    # Temporary macros come before DuckDB's own functions, on which `show` and information_schema are built.
    listings = _LISTINGS if _LISTS_CATALOG.search(sql) else ()
    visible = f"lower(database_name) not in ({', '.join(map(literal, databases))})"
    for each in listings:
        rows = f"from system.main.duckdb_{each}() where {visible}"
        connection.execute(f"create or replace temporary macro duckdb_{each}() as table {rows}")
    yield sql
    for each in listings:
        with suppress(duckdb.Error):
            connection.execute(f"drop macro table temp.main.duckdb_{each}")


def _uses(sql: str, database: str) -> bool:
    """Return whether a statement names this database, and not just an alias or a column that is spelled alike."""
    name = re.escape(database)
    if not re.search(rf"""(?:\buse|\bdatabase|\b(?:schema|search_path)\W+)\s*"?{name}\b|\b{name}"?\s*\.""", sql, re.I):
        return False
    import sqlglot

    with suppress(sqlglot.errors.SqlglotError):
        tree = sqlglot.parse_one(sql, read="duckdb")
        if not isinstance(tree, sqlglot.exp.Command | sqlglot.exp.Use | sqlglot.exp.Set):
            return any((each.catalog or each.db).lower() == database for each in tree.find_all(sqlglot.exp.Table))
    return True
