"""A bounded pool of connections, for any driver."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from rpc_server.cancellation import Scope
from rpc_server.errors import LimitExceeded

C = TypeVar("C")

#: The most connections to one warehouse, beyond one for each of the profile's `threads`.
MAX_CONNECTIONS = 32
#: How long a task waits for one of them to come free.
MAX_WAIT_SECONDS = 600


class Pool(Generic[C]):
    """Hands out the connection that was used last, so a quiet server keeps few warm.

    `usable(connection, idle_seconds)` is asked before each reuse, since a statement that fails on a dead connection
    cannot safely be sent again.
    """

    def __init__(
        self,
        connect: Callable[[Scope], C],
        close: Callable[[C], object],
        usable: Callable[[C, float], bool],
        size: int = MAX_CONNECTIONS,
    ) -> None:
        self._connect, self._close, self._usable, self._size = connect, close, usable, size
        self._idle: list[tuple[C, float]] = []
        self._lent = 0
        self._closed = False
        self._changed = threading.Condition()

    def acquire(self, scope: Scope) -> C:
        """Return an idle connection or a new one, waiting while all are in use."""
        self._reserve(scope)
        try:
            while idle := self._take_idle():
                connection, since = idle
                if self._usable(connection, time.monotonic() - since):
                    return connection
                self._discard(connection)
            return self._connect(scope)
        except BaseException:
            self._unreserve()
            raise

    def release(self, connection: C, *, reuse: bool = True) -> None:
        """Give a connection back. The caller has reset it, or says not to reuse it."""
        with self._changed:
            if keep := reuse and not self._closed:
                self._idle.append((connection, time.monotonic()))
        if not keep:
            self._discard(connection)
        self._unreserve()

    def close(self) -> None:
        """Keep no more connections. Tasks that still hold the pool can finish, on connections of their own."""
        with self._changed:
            self._closed = True
        while idle := self._take_idle():
            self._discard(idle[0])

    def _reserve(self, scope: Scope) -> None:
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        with self._changed:
            while self._lent >= self._size:
                scope.check()
                if time.monotonic() > deadline:
                    raise LimitExceeded(
                        f"All {self._size} connections to the warehouse stayed busy for {MAX_WAIT_SECONDS} seconds."
                    )
                self._changed.wait(0.05)  # Short, to notice a cancellation.
            self._lent += 1

    def _unreserve(self) -> None:
        with self._changed:
            self._lent -= 1
            self._changed.notify()

    def _take_idle(self) -> tuple[C, float] | None:
        with self._changed:
            return self._idle.pop() if self._idle else None

    def _discard(self, connection: C) -> None:
        with suppress(Exception):  # It is often broken already, and nothing more can be done with it.
            self._close(connection)
