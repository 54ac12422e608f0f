"""Keeps one run from writing a relation that another is writing or reading."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rpc_server.cancellation import Scope

# The parts of a schema's or a relation's name.
Name = tuple[str | None, ...]


class WriteLocks:
    """Locks on the names of relations, which all of a server's runs share.

    Readers count because PostgreSQL can deadlock a query with the swap of a table that it reads. A thread takes all
    of its names in one step, or none, so runs cannot deadlock here.
    """

    def __init__(self) -> None:
        self._written: set[Name] = set()
        self._read: Counter[Name] = Counter()
        self._changed = threading.Condition()

    @contextmanager
    def hold(
        self, *name: str | None, scope: Scope, reading: Iterable[Name] = (), on_wait: Callable[[], object] | None = None
    ) -> Iterator[None]:
        """Wait until nobody uses `name`, if there is one, and nobody writes `reading`; or until `scope` ends."""
        writes = {_folded(name)} if name else set()
        reads = Counter(map(_folded, reading))
        with scope.on_cancel(self._wake), self._changed:
            while not self._written.isdisjoint([*writes, *reads]) or any(self._read[each] for each in writes):
                scope.check()
                if on_wait:
                    on_wait()
                    on_wait = None
                self._changed.wait()
            self._written |= writes
            self._read += reads
        try:
            yield
        finally:
            with self._changed:
                self._written -= writes
                self._read -= reads
                self._changed.notify_all()

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()


def _folded(name: Name) -> Name:
    """Return a name without its case. On a warehouse that heeds case, this costs at worst a needless wait."""
    return tuple((part or "").casefold() for part in name)
