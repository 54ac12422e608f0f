"""A cache that is bounded in bytes and takes no lock."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Cache(Generic[K, V]):
    """A cache in two generations of half the budget each: when the young one is full, the old one is dropped.

    Whatever is used once in a generation survives. Threads that race can lose an entry, which is only made again.
    """

    def __init__(self, max_bytes: int, weigh: Callable[[K], int]) -> None:
        self._half = max_bytes // 2
        self._weigh = weigh
        self._young: dict[K, V] = {}
        self._old: dict[K, V] = {}
        self._bytes = 0

    def get(self, key: K) -> V | None:
        value = self._young.get(key)
        if value is None and (value := self._old.pop(key, None)) is not None:
            self.put(key, value)
        return value

    def put(self, key: K, value: V) -> V:
        weight = self._weigh(key)
        if weight <= self._half:
            if self._bytes + weight > self._half:
                self._old, self._young, self._bytes = self._young, {}, 0
            self._young[key] = value
            self._bytes += weight
        return value
