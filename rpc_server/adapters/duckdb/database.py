"""The open DuckDB file. It is open only while in use, since no other process can have it meanwhile."""

from __future__ import annotations

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.duckdb.profile import DuckDBProfile, locate
from rpc_server.adapters.sqltext import literal
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

#: How long the file stays open after its last use. Opening it costs about 15 ms, and empties DuckDB's caches.
LINGER_SECONDS = 0.25
#: How long to wait for another process to let go of the file. It is longer than another server's linger.
LOCK_WAIT_SECONDS = 1.0
#: These shut the door on the rest of the set-up, so they go last.
_LOCKING_SETTINGS = ("disabled_filesystems", "enable_external_access", "lock_configuration")


class DuckDBDatabase:
    """Lends each session a connection of its own, which carries its temporary tables, variables and settings away."""

    def __init__(self, profile: DuckDBProfile, project_dir: Path) -> None:
        self._profile, self._project_dir = profile, project_dir
        self._lock = threading.Lock()
        self._root: Connection | None = None
        self._session_setup: list[str] = []
        self._users: Counter[Scope] = Counter()
        self._undo: dict[Scope, list[str]] = {}
        self._idle_since = 0.0
        self._watched = self._retired = self._spoiled = False

    def acquire(self, scope: Scope) -> Connection:
        import duckdb

        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                return self._lend(scope)
            except duckdb.Error as error:
                held = "Could not set lock" in str(error) or isinstance(error, duckdb.ConnectionException)
                if not held or time.monotonic() > deadline:
                    raise DatabaseError(self._explain(str(error), held)) from None
            scope.check()
            time.sleep(0.05)

    def release(self, connection: Connection, scope: Scope) -> None:
        connection.close()
        with self._lock:
            self._users[scope] -= 1
            if not self._users[scope]:
                del self._users[scope]
                self._restore(self._undo.pop(scope, []))
            self._when_idle()

    def undo_later(self, scope: Scope, statements: list[str]) -> None:
        """Run these when the task's last session ends, to take back what it did to the whole database."""
        with self._lock:
            self._undo.setdefault(scope, []).extend(statements)

    def is_global_only(self, setting: str) -> bool:
        """Asked on a connection of its own, since the refusal would abort the session's transaction."""
        import duckdb

        with self._lock:
            assert self._root is not None
            probe = self._root.cursor()
        with probe:
            try:
                probe.execute(f"reset session {setting}")
            except duckdb.Error:
                return True
        return False

    def spoil(self) -> None:
        """After a fatal error DuckDB refuses all work until it is opened again, so do not linger."""
        self._spoiled = True

    def close(self) -> None:
        with self._lock:
            self._retired = True
            self._when_idle()

    def _lend(self, scope: Scope) -> Connection:
        with self._lock:
            self._root = self._root or self._open()
            try:
                connection = self._root.cursor()
                for statement in self._session_setup:
                    connection.execute(statement)
                self._users[scope] += 1
            finally:
                self._when_idle()
            return connection

    def _open(self) -> Connection:
        import duckdb

        # With replacements on, a table name in a query could read this process's Python variables.
        config = {"python_enable_replacements": False, **self._config()}
        root = duckdb.connect(locate(self._profile.path, self._project_dir), config=config)
        try:
            for extension in self._profile.extensions or ():
                _load(root, extension)
            for statement in self._shared_objects():
                root.execute(statement)
            self._session_setup = list(self._apply_settings(root))
        except BaseException:
            root.close()
            raise
        return root

    def _config(self) -> dict[str, Any]:
        return {"file_search_path": str(self._project_dir), **(self._profile.config_options or {})}

    def _shared_objects(self) -> list[str]:
        attachments = [attachment.sql(self._project_dir) for attachment in self._profile.attach or ()]
        return [*self._profile.secret_statements(), *attachments]

    def _apply_settings(self, root: Connection) -> Iterator[str]:
        """Set each once for the whole database, and yield those that every connection has to set for itself."""
        import duckdb

        settings = self._profile.settings
        for name in sorted(settings, key=_LOCKING_SETTINGS.__contains__):
            try:
                root.execute(f"set global {name} = {literal(settings[name])}")
            except duckdb.Error:
                yield f"set {name} = {literal(settings[name])}"

    def _restore(self, undo: list[str]) -> None:
        if not undo or self._root is None:
            return
        import duckdb

        settings = {name.lower(): value for name, value in (self._config() | self._profile.settings).items()}
        again = [f"set global {k} = {literal(v)}" for k, v in settings.items() if f"reset global {k}" in undo]
        for statement in [*undo, *again, *self._shared_objects()]:
            try:
                self._root.execute(statement)
            except duckdb.Error as error:
                # Usual for a setting that has no global value. The statement and message could hold a credential.
                logging.getLogger(__name__).debug("A change to DuckDB was not undone: %s", type(error).__name__)

    def _when_idle(self) -> None:
        if self._users or self._root is None:
            return
        self._idle_since = time.monotonic()
        if self._retired or self._spoiled:
            self._shut()
        elif not self._watched and not self._profile.in_memory:
            self._watched = True
            threading.Thread(target=self._linger, name="duckdb-linger", daemon=True).start()

    def _linger(self) -> None:
        wait = LINGER_SECONDS
        while wait > 0:
            time.sleep(wait)
            with self._lock:
                wait = 0 if self._users else self._idle_since + LINGER_SECONDS - time.monotonic()
                self._watched = wait > 0
                if wait <= 0 and not self._users:
                    self._shut()

    def _shut(self) -> None:
        root, self._root, self._spoiled = self._root, None, False
        if root is not None:
            root.close()

    def _explain(self, message: str, held: bool) -> str:
        if held:
            return (
                f"The DuckDB file '{self._profile.path}' is in use by another process, and DuckDB allows only one. "
                f"Close that program, or wait for it to end, and try again. {message}"
            )
        # The excerpt of a set-up statement may be cut in the middle of a credential, where masking would miss it.
        return f"Could not open the DuckDB database '{self._profile.path}'. " + message.partition("\n\nLINE ")[0]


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
