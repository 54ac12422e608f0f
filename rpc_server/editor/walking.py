"""Walks a graph that is given by a function."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


def distances(start: Mapping[T, int], step: Callable[[T, int], Iterable[T]]) -> dict[T, int]:
    """Return the start and all that `step` leads to, breadth first. `step` gets each one once, with its distance."""
    found, pending = dict(start), deque(start)
    while pending:
        current = pending.popleft()
        for other in step(current, found[current]):
            if other not in found:
                found[other] = found[current] + 1
                pending.append(other)
    return found
