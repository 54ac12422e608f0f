"""One object that carries a task's deadline and its kill switch down to templates and queries."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rpc_server.errors import Cancelled, TimedOut


class Scope:
    """A deadline and a kill switch.

    Python code calls `check` as it goes; code that blocks registers a way to be woken with `on_cancel`.
    """

    __slots__ = (
        "__weakref__",
        "_callbacks",
        "_deadline",
        "_lock",
        "_reason",
        "_whole",
        "has_parts",
        "on_statement",
        "timeout",
    )

    def __init__(self, timeout: float | None = None, part_of: Scope | None = None) -> None:
        """Start the clock. A scope that is `part_of` a task ends by itself, and shares its state in the warehouse."""
        self._whole = part_of and part_of.task
        #: True for a run, whose nodes work under scopes of their own.
        self.has_parts = False
        if self._whole is not None:
            self._whole.has_parts = True
        #: Hears each statement that a session of the task is about to send, on that session's thread.
        self.on_statement: Callable[[str], None] | None = part_of.on_statement if part_of else None
        self.timeout = timeout
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._reason: str | None = None
        self._callbacks: list[Callable[[], object]] = []
        self._lock = threading.RLock()

    @property
    def task(self) -> Scope:
        """The scope of the whole task."""
        return self._whole or self

    @property
    def cancelled(self) -> bool:
        return self._reason is not None or self.remaining() == 0

    def remaining(self) -> float | None:
        """Return the seconds to the deadline, in the range that `threading` can wait for.

        None if there is no deadline.
        """
        if self._deadline is None:
            return None
        return min(max(self._deadline - time.monotonic(), 0), threading.TIMEOUT_MAX)

    def check(self) -> None:
        """Raise if the task was killed or is out of time."""
        if self._reason is not None:
            raise Cancelled(self._reason)
        if self._deadline is not None and time.monotonic() >= self._deadline:
            raise TimedOut(f"Timed out after {self.timeout:g} seconds.", timeout=self.timeout)

    def cancel(self, reason: str = "The task was killed.") -> None:
        """Stop the task, from any thread."""
        if self._reason is None:
            self._reason = reason
        self._wake()

    @contextmanager
    def on_cancel(self, callback: Callable[[], object]) -> Iterator[None]:
        """Call `callback` from another thread if the task is killed or times out inside the block, and never after."""
        with self._lock:
            self.check()
            self._callbacks.append(callback)
        timer = None
        try:
            if (remaining := self.remaining()) is not None:
                timer = threading.Timer(remaining, self._wake)
                timer.daemon = True
                timer.start()
            yield
        finally:
            if timer is not None:
                timer.cancel()
            with self._lock:
                self._callbacks.remove(callback)

    def _wake(self) -> None:
        with self._lock:
            for callback in tuple(self._callbacks):
                try:
                    callback()
                except Exception:
                    logging.getLogger(__name__).warning("A cancellation did not get through.", exc_info=True)
