"""Completion items, and the choice of those that fit what has been typed."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

MAX_ITEMS = 5000


class Item(Struct, frozen=True, omit_defaults=True, gc=False):
    """One thing that could be typed."""

    label: str
    kind: str
    detail: str
    insert: str | None = None


class Completions(Struct):
    """The answer of `complete`."""

    items: list[Item]
    start_column: int
    truncated: bool


def matching(items: Iterable[Item], typed: str) -> list[Item]:
    """Return the items that start with what was typed, then those that contain it, in any letter case."""
    if not typed:
        return list(items)
    typed = typed.lower()
    found = [item for item in items if typed in item.label.lower()]
    return sorted(found, key=lambda item: not item.label.lower().startswith(typed))
