"""One connection to PostgreSQL, driven through libpq's asynchronous calls.

psycopg's cursors would wait for the reset between sessions, hold a whole result in memory, and need a second thread
to notice a cancellation.
"""

from __future__ import annotations

import selectors
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from rpc_server.adapters.postgres.profile import PostgresProfile
from rpc_server.adapters.waiting import connected, pause
from rpc_server.cancellation import Scope
from rpc_server.errors import ConfigError, DatabaseError, Error

if TYPE_CHECKING:
    from psycopg import Connection
    from psycopg.errors import Diagnostic
    from psycopg.pq.abc import PGresult

#: A connection that was idle for longer is tried before use, since a firewall may have dropped it without a word.
PING_AFTER_SECONDS = 5
#: How long a ping, a reset or a cancellation may take before the connection is given up.
PATIENCE_SECONDS = 3
#: How often a wait looks for a cancellation.
_TICK_SECONDS = 0.02
#: libpq holds this many rows at once, however wide. Smaller chunks cost time, at about 10 µs each.
_CHUNK_ROWS = 128
#: The settings that our reading of values relies on, with the start of the value that each must have.
_FORMATS = ((b"DateStyle", b"ISO"), (b"IntervalStyle", b"postgres"), (b"client_encoding", b"UTF8"))
RESET_SETTINGS = "set session authorization default; reset role; reset all;"
#: `discard all` in pieces, since it cannot share a message with the `rollback` before it or the settings after it.
RESET = (
    f"close all; {RESET_SETTINGS} deallocate all; unlisten *;"
    "select pg_catalog.pg_advisory_unlock_all(); discard temp; discard sequences;"
)
#: Without it, a query would run on and keep its locks after this process was killed.
_WATCH_CLIENT = "set client_connection_check_interval = 500"
_Selector: type[selectors.BaseSelector] = getattr(selectors, "PollSelector", selectors.SelectSelector)

# libpq's numbers, which psycopg has names for but takes 0.2 s to import.
IDLE, ACTIVE, IN_FAILED_TRANSACTION, BROKEN = 0, 1, 3, 4
COMMAND_OK, COPY_OUT, COPY_IN, FATAL_ERROR = 1, 3, 4, 7
#: Types from this OID up belong to one database, and only its catalog can say what they are.
FIRST_USER_OID = 16384


class PostgresConnection:
    """Sends SQL and reads its results, under a scope that can cancel the wait."""

    def __init__(self, connection: Connection[Any]) -> None:
        from psycopg import capabilities

        self.driver = connection
        self.pgconn = connection.pgconn
        #: The names of built-in types, by OID and modifier.
        self.type_names: dict[tuple[int, int], str] = {}
        #: Whether a pooler, such as PgBouncer, may run each transaction on a connection that other clients share.
        self.pooled = False
        #: What gives a session the profile's role. Behind a pooler, each transaction starts with it.
        self.setup: list[str] = []
        self._chunked = capabilities.has_stream_chunked()
        self._selector = _Selector()
        self._selector.register(self.pgconn.socket, selectors.EVENT_READ)
        self._dismissed = False
        connection.add_notice_handler(self._notice)

    @classmethod
    def open(cls, profile: PostgresProfile, scope: Scope) -> Self:
        return connected(lambda: cls._connect(profile, scope), cls.close, scope)

    @classmethod
    def _connect(cls, profile: PostgresProfile, scope: Scope) -> Self:
        try:
            import psycopg
        except ImportError:
            raise ConfigError("PostgreSQL needs rpc-server's `postgres` extra: pip install 'psycopg[binary]'") from None
        attempt = 0
        while True:
            try:
                connection = psycopg.connect(autocommit=True, prepare_threshold=None, **profile.connection_parameters())
                break
            except psycopg.Error as error:
                if attempt >= profile.retries or isinstance(error, psycopg.errors.ConnectionTimeout):
                    where = f"{profile.host}:{profile.port}"
                    raise DatabaseError(f"Could not connect to PostgreSQL at {where}: {error}") from None
            pause(scope, attempt**2)
            attempt += 1
        opened = cls(connection)
        try:
            opened._set_up(profile.role)
        except psycopg.Error as error:
            opened.close()
            raise DatabaseError(f"Could not take the profile's role: {error}") from None
        return opened

    def _set_up(self, role: str | None) -> None:
        import psycopg

        with suppress(psycopg.Error):  # A pooler makes up the process id that it announces.
            self.pooled = self.driver.execute(b"select pg_backend_pid()").fetchone() != (self.pgconn.backend_pid,)
        if not self.pooled:
            with suppress(psycopg.Error):  # Older servers, and some platforms, do not have it.
                self.driver.execute(_WATCH_CLIENT.encode())
                self.setup.append(_WATCH_CLIENT)
        if role:
            self.setup.append(f"set local role {role}" if self.pooled else f"set role {role}")
            self.driver.execute(f"begin; {self.setup[-1]}; commit".encode())

    @property
    def status(self) -> int:
        return self.pgconn.transaction_status

    def send(self, sql: str, scope: Scope, *, chunked: bool = False) -> None:
        self.pgconn.send_query(sql.encode())
        if chunked and self._chunked:
            self.pgconn.set_chunked_rows_mode(_CHUNK_ROWS)
        elif chunked:
            self.pgconn.set_single_row_mode()
        self._flush(scope)

    def parse(self, sql: str, scope: Scope) -> None:
        """Send a statement to be parsed and not run."""
        self.pgconn.send_prepare(b"", sql.encode())
        self._flush(scope)

    def _flush(self, scope: Scope) -> None:
        while self.pgconn.flush():
            self._selector.modify(self.pgconn.socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            self._receive(scope)
            self._selector.modify(self.pgconn.socket, selectors.EVENT_READ)

    def results(self, scope: Scope) -> Iterator[PGresult]:
        """Yield the results of what was sent, failures included."""
        pgconn = self.pgconn
        while True:
            while pgconn.is_busy():
                self._receive(scope)
            if (result := pgconn.get_result()) is None:
                return
            yield result

    def format_commands(self) -> list[str]:
        """Return the `set` commands that bring back the formats in which we read values."""
        return [
            f"set {name.decode()} = '{value.decode()}'"
            for name, value in _FORMATS
            if (self.pgconn.parameter_status(name) or value).partition(b",")[0] != value
        ]

    def start_reset(self) -> bool:
        """Undo a session, without waiting: `usable` reads the answer. False if the connection is beyond that."""
        import psycopg

        if self.status not in (ACTIVE, BROKEN):
            with suppress(psycopg.Error, Error):
                rollback = "" if self.status == IDLE else "rollback;"
                self.send(rollback + RESET + ";".join(() if self.pooled else self.setup), Scope(PATIENCE_SECONDS))
                return True
        return False

    def usable(self, idle_seconds: float) -> bool:
        """Return whether an idle connection is still sound. One that was idle for long is pinged."""
        import psycopg

        patience = Scope(PATIENCE_SECONDS)
        try:
            if any(result.status == FATAL_ERROR for result in self.results(patience)):
                return False
            if idle_seconds > PING_AFTER_SECONDS:
                self.send("", patience)
                return all(result.status != FATAL_ERROR for result in self.results(patience))
            # All that a server says to an idle connection is goodbye.
            return self.status == IDLE and not self._dismissed and not self._selector.select(0)
        except (psycopg.Error, Error):
            return False

    def abandon(self) -> None:
        """Cancel what is running, and close: a late cancel could hit the connection's next query."""
        import psycopg

        patience = Scope(PATIENCE_SECONDS)
        with suppress(psycopg.Error, Error):
            # The server ignores a cancel that overtakes its query, so repeat it until the query has ended.
            while self.status == ACTIVE and not patience.cancelled:
                self.driver.cancel_safe(timeout=PATIENCE_SECONDS)
                with suppress(Error):
                    if any(result.status in (COPY_IN, COPY_OUT) for result in self.results(Scope(0.1))):
                        break
        self.close()

    def close(self) -> None:
        self._selector.close()
        self.driver.close()

    def _notice(self, notice: Diagnostic) -> None:
        """Note the server's goodbye, which libpq reports as a notice if it comes between statements."""
        self._dismissed |= notice.severity_nonlocalized == "FATAL"

    def _receive(self, scope: Scope) -> None:
        while not self._selector.select(_TICK_SECONDS):
            scope.check()
        self.pgconn.consume_input()
        if scope.cancelled and self.pgconn.is_busy():
            scope.check()
