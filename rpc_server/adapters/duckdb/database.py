"""The open DuckDB file. It is open only while in use, since no other process can have it meanwhile."""

from __future__ import annotations

import atexit
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from msgspec import structs

from rpc_server.adapters.duckdb import engine
from rpc_server.adapters.duckdb.profile import DuckDBProfile, locate
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

    from rpc_server.adapters.duckdb.confinement import Confinement
    from rpc_server.adapters.duckdb.containment import Containment

#: How long the file stays open after its last use. Closing it empties DuckDB's caches.
LINGER_SECONDS = 0.25
#: How long to wait for another process to let go of the file. It is longer than another server's linger.
LOCK_WAIT_SECONDS = 1.0
_HELD = ("Could not set lock", "Unique file handle conflict", "File is already open")

# A file's lock belongs to the process, so profiles that differ only in such things as `schema` have to share it.
_SHARED: WeakValueDictionary[str, DuckDBDatabase] = WeakValueDictionary()
_SHARING = threading.Lock()


def database_for(profile: DuckDBProfile, project_dir: Path, confined: bool) -> DuckDBDatabase:
    """Return the database of a profile: the one that this process has already, if the file and settings match."""
    confinement = None
    if confined:
        from rpc_server.adapters.duckdb.confinement import Confinement

        reads_data = str(profile.all_settings().get("enable_external_access")).lower() != "false"
        confinement = Confinement(project_dir, reads_data)
    database = DuckDBDatabase(profile, project_dir, confinement)
    if profile.in_memory:
        return database
    key = repr((structs.replace(profile, database="", schema="", external_root=""), project_dir, confined))
    with _SHARING:
        return _SHARED.setdefault(key, database)


class DuckDBDatabase:
    """Lends each session a connection of its own, which carries its temporary tables, variables and settings away."""

    def __init__(self, profile: DuckDBProfile, project_dir: Path, confinement: Confinement | None) -> None:
        self._profile, self._project_dir = profile, project_dir
        self.confinement = confinement
        self._lock = threading.Condition()
        self._root: Connection | None = None
        #: A DuckDB that was started while nothing was going on, for the next request to attach the file to.
        self._spare: Connection | None = None
        self._containment: Containment | None = None
        self._session_setup: list[str] = []
        self._users = 0
        self._idle_since = 0.0
        self._watched = self._closing = self._was_there = False
        self._path = locate(profile.path, project_dir)

    @property
    def containment(self) -> Containment:
        """What the tasks have changed in the open database. Only for a caller that holds a connection."""
        assert self._containment is not None
        return self._containment

    def acquire(self, scope: Scope) -> Connection:
        """Return a connection, waiting a while if another process has the file."""
        import duckdb

        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                return self._lend(scope)
            except duckdb.Error as error:
                held = any(sign in str(error) for sign in _HELD)
                if not held or time.monotonic() > deadline:
                    raise DatabaseError(self._explain(str(error), held)) from None
            scope.check()
            time.sleep(0.05)

    def release(self, connection: Connection, scope: Scope) -> None:
        connection.close()
        with self._lock:
            self.containment.leave(connection, scope)
            self._users -= 1
            self._when_idle()

    def close(self) -> None:
        """Close the file as soon as no session uses it. The next session opens it again."""
        with self._lock:
            self._closing = True
            self._when_idle()

    def _lend(self, scope: Scope) -> Connection:
        with self._lock:
            if self._was_there and not self._users and not os.path.exists(self._path):
                self._shut()  # The file was deleted, as by `clean`, and whatever was written to it now would be lost.
            if self._root is None:
                self._root = self._open()
                self._was_there = not self._profile.in_memory and os.path.exists(self._path)
            try:
                connection = self._root.cursor()
                for statement in self._session_setup:
                    connection.execute(statement)
                self.containment.join(connection, scope)
                self._users += 1
            finally:
                self._when_idle()
            return connection

    def _open(self) -> Connection:
        from rpc_server.adapters.duckdb.containment import Containment

        profile, confinement = self._profile, self.confinement
        root, self._spare = self._spare or engine.start(profile, self._project_dir), None
        try:
            self._session_setup = engine.set_up(
                root, profile, self._attachments(root), confinement.apply if confinement else None
            )
        except BaseException:
            root.close()
            raise
        settings = engine.options(profile, self._project_dir) | profile.all_settings()
        self._containment = Containment(root, profile, settings, confined=confinement is not None)
        return root

    def _attachments(self, root: Connection) -> list[str]:
        """Return the statements that attach the profile's databases to `root`."""
        return [each.sql(self._project_dir) for each in self._profile.files()]

    def _linger_seconds(self) -> float:
        return LINGER_SECONDS

    def _when_idle(self) -> None:
        if self._users:
            return
        self._idle_since = time.monotonic()
        if self._closing:
            self._closing = False
            self._shut()
            self._lock.notify_all()
        elif self._root is not None and not self._watched and not self._profile.in_memory:
            self._watched = True
            atexit.register(self.close)  # Python crashes if it ends while that thread is inside DuckDB.
            threading.Thread(target=self._linger, name="duckdb-linger", daemon=True).start()

    def _linger(self) -> None:
        import duckdb

        with self._lock:
            while self._root is not None and not self._users:
                if (wait := self._idle_since + self._linger_seconds() - time.monotonic()) > 0:
                    self._lock.wait(wait)
                else:
                    self._shut()
                    with suppress(duckdb.Error):  # The next request meets the same failure, and reports it.
                        self._spare = engine.start(self._profile, self._project_dir)
            self._watched = False
            atexit.unregister(self.close)

    def _shut(self) -> None:
        opened = (self._root, self._spare)
        self._root = self._spare = self._containment = None
        self._was_there = False
        for connection in filter(None, opened):
            connection.close()

    def _explain(self, message: str, held: bool) -> str:
        if held:
            return (
                f"The DuckDB file '{self._profile.path}' is in use by another process, and DuckDB allows only one. "
                f"Close that program, or wait for it to end, and try again. {message}"
            )
        # The excerpt of a set-up statement may be cut in the middle of a credential, where masking would miss it.
        return f"Could not open the DuckDB database '{self._profile.path}'. " + message.partition("\n\nLINE ")[0]
