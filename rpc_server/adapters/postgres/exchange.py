"""One statement sent to PostgreSQL, and its answer."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from rpc_server.adapters.postgres.connection import COMMAND_OK, COPY_IN, COPY_OUT, FATAL_ERROR, PostgresConnection
from rpc_server.adapters.results import Batch, RowStream
from rpc_server.adapters.sqltext import NO_COMMENT, Comment, Statement
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError

if TYPE_CHECKING:
    from psycopg.pq.abc import PGresult

#: An administrator's shutdown, and the end of an idle session.
_GOODBYES = (b"57P01", b"57P05")


class NeverStarted(DatabaseError):
    """Raised when the server ended the connection before it reached the statement, which is therefore safe to send
    again.
    """


class Exchange:
    """Sends a statement in one message with commands `before` it and text `around` it, to save round trips."""

    def __init__(
        self,
        connection: PostgresConnection,
        scope: Scope,
        statement: Statement,
        before: list[str],
        around: tuple[str, str] = ("", ""),
        comment: Comment = NO_COMMENT,
    ) -> None:
        self._connection, self._statement = connection, statement
        self._prefix = comment.before + "".join(f"{command};" for command in before) + around[0]
        self._suffix = comment.after + around[1]
        connection.send(self._prefix + statement.text + self._suffix, scope, chunked=True)
        self._results = connection.results(scope)
        self._skip(len(before) + bool(around[0]), may_resend=bool(before))
        self._first = first = self._checked(next(self._results))
        #: The OID and modifier of each column's type.
        self.types = [(first.ftype(index), first.fmod(index)) for index in range(first.nfields)]
        self.stream = RowStream([(first.fname(index) or b"").decode() for index in range(first.nfields)])

    def read(self, for_json: bool) -> Iterator[Batch]:
        from rpc_server.adapters.postgres.values import RowLoader

        values = RowLoader(self._connection.driver, for_json) if self.types else None
        for result in chain([self._first], map(self._checked, self._results)):
            if tag := result.command_status:
                self.stream.message, self.stream.rows_affected = tag.decode(), result.command_tuples
            if values and result.ntuples:
                yield values.rows(result)

    def finish(self) -> None:
        """Let the statement run to its end, and drop the rows that nobody read."""
        deque(map(self._checked, self._results), maxlen=0)

    def _skip(self, count: int, may_resend: bool) -> None:
        for index in range(count):
            result = next(self._results)
            if may_resend and not index and result.status != COMMAND_OK and _field(result, "C") in _GOODBYES:
                raise NeverStarted(_text(result, "M"))
            self._checked(result)

    def _checked(self, result: PGresult) -> PGresult:
        if result.status in (COPY_IN, COPY_OUT):
            raise DatabaseError("`copy` cannot use stdin or stdout here. Use `select` or `insert`, or a seed.")
        if result.status != FATAL_ERROR:
            return result
        error = self._error(result)
        if _field(result, "V") == b"ERROR":  # The connection lives on, once the rest of the answer is read.
            deque(self._results, maxlen=0)
        raise error

    def _error(self, result: PGresult) -> DatabaseError:
        message = _text(result, "M") or result.error_message.decode(errors="replace").strip()
        offset = int(position) - 1 - len(self._prefix) if (position := _field(result, "P")) else None
        if self._suffix:
            overran = offset is not None and offset >= len(self._statement.text)
            message = "syntax error at end of input" if overran else message.replace(self._suffix, "")
        error = self._statement.error(message, offset, sqlstate=_text(result, "C") or None)
        for label, code in (("DETAIL", "D"), ("HINT", "H"), ("CONTEXT", "W")):
            if note := _text(result, code):
                error.message += f"\n{label}: {note}"
        return error


def refuse_several(connection: PostgresConnection, scope: Scope, statement: Statement) -> None:
    """Have PostgreSQL confirm that it reads the text as one statement, whatever its settings for quotes are."""
    connection.parse(statement.text, scope)
    for result in list(connection.results(scope)):
        if result.status == FATAL_ERROR:
            position = _field(result, "P")
            offset = int(position) - 1 if position else None
            raise statement.error(_text(result, "M"), offset, sqlstate=_text(result, "C") or None)


def _field(result: PGresult, code: str) -> bytes | None:
    """Return a field of an error, by its letter in the protocol."""
    return result.error_field(ord(code))


def _text(result: PGresult, code: str) -> str:
    return (_field(result, code) or b"").decode(errors="replace")
