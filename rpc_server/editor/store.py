"""A cache of column lists that is bounded by their total length."""

from __future__ import annotations

import threading
from collections import OrderedDict
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

# In one store. A column takes about 300 bytes.
MAX_CACHED_COLUMNS = 500_000
_ENTRY_WEIGHT = 4


class Store(Generic[Key, Value]):
    """A cache that threads may share. What was used longest ago goes first."""

    def __init__(self, capacity: int = MAX_CACHED_COLUMNS) -> None:
        self._entries: OrderedDict[Key, tuple[Value, int]] = OrderedDict()
        self._room = capacity
        self._lock = threading.Lock()

    def get(self, key: Key) -> Value | None:
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def put(self, key: Key, value: Value, columns: int) -> None:
        with self._lock:
            if replaced := self._entries.pop(key, None):
                self._room += replaced[1]
            self._entries[key] = value, columns + _ENTRY_WEIGHT
            self._room -= columns + _ENTRY_WEIGHT
            while self._room < 0 and len(self._entries) > 1:
                self._room += self._entries.popitem(last=False)[1][1]
