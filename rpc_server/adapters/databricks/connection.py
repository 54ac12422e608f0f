"""One connection to a warehouse or cluster: sending a statement, waiting for it, cancelling it, and trying again.

The connector's own retries are off. They send a statement again after a dropped socket, when it may have run, and
they sleep where no timeout or kill can reach them.
"""

from __future__ import annotations

import inspect
import logging
import math
import re
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, NamedTuple, Self, TypeVar

from rpc_server.adapters.databricks.dialect import StatementEffect
from rpc_server.adapters.waiting import CANCEL_GRACE_SECONDS, growing, in_background, outcome, pause
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError, Error

T = TypeVar("T")

#: How long a busy service is tried, unless the profile says. A cold warehouse can take many minutes to start.
RETRY_SECONDS = 900
#: How often a request is sent that got no answer at all, where sending it again is harmless.
MAX_UNANSWERED_ATTEMPTS = 3
#: The connector keeps every cursor of a connection, so a connection is retired after this many.
MAX_STATEMENTS = 1000
#: How long a cancelled read, or the closing of a statement or connection, is waited for. It then ends by itself.
TIDY_SECONDS = 1.0
#: Rows in one fetch.
PAGE_ROWS = 100_000

#: A count of 0 gives each Thrift request one try, and leaves downloads of results their default of five retries.
NO_CONNECTOR_RETRIES = {"_enable_v3_retries": False, "_retry_stop_after_attempts_count": 0}
#: With these the service turns a request away unread.
_BUSY = (429, 503)
_EXPIRED = re.compile(r"Invalid SessionHandle|Session .* is closed|Session ?handle.* not (been )?initialized", re.I)
_MOVES_FILES = re.compile(r"(?:\s+|--[^\n]*|/\*.*?\*/)*+(?:put|get|remove)\s+['\"]", re.I | re.S)


class StatementFailed(DatabaseError):
    """Raised when the statement itself failed, on a sound connection."""


class SessionExpired(DatabaseError):
    """Raised when the warehouse does not know this connection, and so did not run the statement."""


class Retries(NamedTuple):
    """How often and for how long a request is tried again."""

    attempts: float
    seconds: float
    first_pause: float
    longest_pause: float

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Self:
        """Return the limits from `connection_parameters`, under the names that the connector has for these."""
        return cls(
            float(parameters.get("_retry_stop_after_attempts_count", math.inf)),
            float(parameters.get("_retry_stop_after_attempts_duration", RETRY_SECONDS)),
            float(parameters.get("_retry_delay_min", 0.5)),
            float(parameters.get("_retry_delay_max", 10)),
        )

    def start(self, scope: Scope) -> Attempts:
        return Attempts(self, scope)

    def send(self, request: Callable[[], T], scope: Scope, *, repeatable: bool) -> T:
        """Return the request's result. One that the service may have acted on is sent again only if `repeatable`."""
        attempts, unanswered = self.start(scope), 0
        while True:
            try:
                return request()
            except Exception as error:
                context = _context(error)
                if context.get("http-code") in _BUSY:
                    # The connector reads `Retry-After` into this, up to `_retry_delay_max` or a minute.
                    again = attempts.pause(context.get("bounded-retry-delay") or 0)
                else:
                    unanswered += 1
                    harmless = repeatable or context.get("method") == "GetOperationStatus"
                    again = harmless and _unanswered(error) and unanswered < MAX_UNANSWERED_ATTEMPTS
                    again = again and attempts.pause()
                if not again:
                    raise


class Attempts:
    """The tries of one request."""

    def __init__(self, limits: Retries, scope: Scope) -> None:
        self._scope = scope
        self._left = limits.attempts
        self._deadline = time.monotonic() + limits.seconds
        self._pauses = growing(limits.first_pause, limits.longest_pause)

    def pause(self, at_least: float = 0) -> bool:
        """Wait before the next try. Return False, at once, if there is to be none."""
        seconds = max(at_least, next(self._pauses))
        self._left -= 1
        if self._left < 1 or time.monotonic() + seconds > self._deadline:
            return False
        pause(self._scope, seconds)
        return True


class DatabricksConnection:
    """One open connection.

    The connector blocks, so its calls run on another thread, which a cancelled task can walk away from.
    """

    def __init__(self, connection: Any, retries: Retries) -> None:
        self._connection = connection
        self._retries = retries
        self._statements = 0
        self._call: Future[Any] | None = None
        self._broken = False

    @property
    def is_new(self) -> bool:
        return not self._statements

    @property
    def reusable(self) -> bool:
        return not (self._broken or self._busy) and self._statements < MAX_STATEMENTS

    @property
    def _busy(self) -> bool:
        return self._call is not None and not self._call.done()

    def run(self, command: StatementEffect, scope: Scope, limit: int | None, tags: Mapping[str, str]) -> Any:
        """Run a statement, and return a cursor on the finished statement.

        `limit` is the most rows that will be read.
        """
        if _MOVES_FILES.match(command.text):  # The connector would act on these, with the server's own files.
            raise DatabaseError("`put`, `get` and `remove` of files in a volume are not supported.")
        self._statements += 1
        row_limit = None if command.writes or limit is None or limit > PAGE_ROWS else limit
        cursor = self._connection.cursor(arraysize=row_limit or PAGE_ROWS, row_limit=row_limit)
        try:
            self._wait(lambda: self._execute(cursor, command, scope, tags), scope, writes=command.writes)
        except Error:
            self.finish(cursor)
            raise
        return cursor

    def fetch(self, cursor: Any, scope: Scope) -> Any:
        """Return the next page, as an Arrow table. A lost page cannot be asked for again, so there is no second try."""
        return self._wait(lambda: cursor.fetchmany_arrow(cursor.arraysize), scope)

    def finish(self, cursor: Any) -> None:
        """Close the cursor. An open statement would keep an idle warehouse from stopping."""
        self._then(cursor.close)

    def close(self) -> None:
        self._then(self._connection.close)

    def _then(self, work: Callable[[], object]) -> None:
        if self._call is not None and self._busy:
            self._call.add_done_callback(lambda _: _quietly(work))
        else:
            wait([in_background(work)], TIDY_SECONDS)

    def _execute(self, cursor: Any, command: StatementEffect, scope: Scope, tags: Mapping[str, str]) -> None:
        """Run a statement to its end.

        It is sent without waiting, so that there is a handle to cancel from the start.
        """
        send, options = self._retries.send, {"query_tags": tags} if tags else {}
        if tags and "query_tags" not in inspect.signature(cursor.execute_async).parameters:
            raise DatabaseError("A model's own `query_tags` need a newer databricks-sql-connector.")
        try:
            send(lambda: cursor.execute_async(command.text, **options), scope, repeatable=not command.writes)
        except Exception as error:
            if _EXPIRED.search(str(error)):
                self._broken = True
                raise SessionExpired(str(error)) from None
            raise
        try:
            pauses = growing(0.005, 0.5)
            while (state := send(cursor.get_query_state, scope, repeatable=True).name) in ("PENDING", "RUNNING"):
                pause(scope, next(pauses))
        except Exception as error:
            if not _is_refusal(error):
                _quietly(cursor.cancel)
            raise
        if state != "SUCCEEDED":
            ending = "was cancelled" if state == "CANCELLED" else "timed out or failed"
            raise StatementFailed(f"The statement {ending} in the warehouse.")
        send(cursor.get_async_execution_result, scope, repeatable=False)

    def _wait(self, work: Callable[[], T], scope: Scope, *, writes: bool = False) -> T:
        if self._busy:
            raise DatabaseError("Databricks has not confirmed that the cancelled statement has stopped.")
        scope.check()
        self._call = call = in_background(work)
        try:
            return outcome(call, scope, grace=CANCEL_GRACE_SECONDS if writes else TIDY_SECONDS)
        except Error:
            raise
        except Exception as error:
            self._broken |= not _is_refusal(error)
            raise explain(error, writes=writes) from None


def explain(error: Exception, *, writes: bool = False) -> DatabaseError:
    """Return the connector's error as ours."""
    message = str(error).strip() or type(error).__name__
    if _is_refusal(error):
        return StatementFailed(message)
    if status := _http_status(error):
        message = f"HTTP {status}. {message}"
    if writes and _unanswered(error):
        message += " The statement may have run, so it was not sent again."
    return DatabaseError(f"The request to Databricks failed: {message}")


def is_not_retry_notice(record: logging.LogRecord) -> bool:
    """Return False for the connector's warning that its retries are off, which no user can act on."""
    return not str(record.msg).startswith(("Legacy retry behavior", "Override out of policy retry"))


def _is_refusal(error: Exception) -> bool:
    """Return whether the statement itself failed, on a sound connection."""
    from databricks.sql.exc import ServerOperationError

    return isinstance(error, ServerOperationError)


def _unanswered(error: Exception) -> bool:
    from databricks.sql.exc import RequestError
    from urllib3.exceptions import HTTPError

    status = _http_status(error)
    return isinstance(error, RequestError | HTTPError) and not (status in _BUSY or 400 <= status < 500)


def _http_status(error: Exception) -> int:
    return _context(error).get("http-code") or 0


def _context(error: Exception) -> Mapping[str, Any]:
    return getattr(error, "context", {})


def _quietly(work: Callable[[], object]) -> None:
    with suppress(Exception):  # The connection is often broken by now, and nothing more can be done with it.
        work()
