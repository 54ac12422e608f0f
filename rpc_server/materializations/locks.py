"""Keeps two runs from writing the same relation at once."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rpc_server.cancellation import Scope


class WriteLocks:
    """The relations that are being written. A server has one of these, which all of its runs share.

    A thread holds one name at a time, so runs cannot deadlock here.
    """

    def __init__(self) -> None:
        self._held: set[tuple[str, ...]] = set()
        self._changed = threading.Condition()

    @contextmanager
    def hold(self, *name: str | None, scope: Scope) -> Iterator[None]:
        """Wait for the sole right to write the schema or relation with these name parts, or until `scope` ends."""
        # Most warehouses ignore case in names. On the others this costs at worst a needless wait.
        key = tuple((part or "").casefold() for part in name)
        with scope.on_cancel(self._wake), self._changed:
            while key in self._held:
                scope.check()
                self._changed.wait()
            self._held.add(key)
        try:
            yield
        finally:
            with self._changed:
                self._held.remove(key)
                self._changed.notify_all()

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()
