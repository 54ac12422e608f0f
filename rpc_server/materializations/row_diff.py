"""The difference between two sets of rows, for a person to read. Order does not count, and repeats do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

# The most rows of each kind that a difference shows.
MAX_DIFF_ROWS = 50

Row = Sequence[Any]


def describe_difference(names: Sequence[str], expected: Sequence[Row], actual: Sequence[Row]) -> str | None:
    """Return the differing rows as text, or None if the rows are the same."""
    missing, extra = _surplus(expected, actual), _surplus(actual, expected)
    if not missing and not extra:
        return None
    marked = [("-", row) for row in missing[:MAX_DIFF_ROWS]] + [("+", row) for row in extra[:MAX_DIFF_ROWS]]
    # Sorted by value, a changed row comes next to the row that was expected in its place.
    marked.sort(key=lambda pair: [_cell(value) for value in pair[1]])
    summary = (
        f"The actual rows differ from the expected: {len(missing)} missing (-), {len(extra)} unexpected (+), "
        f"{len(expected) - len(missing)} matching."
    )
    return f"{summary}\n\n{text_table(['', *names], ([mark, *map(_cell, row)] for mark, row in marked))}"


def text_table(names: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [names, *rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return "\n".join(" | ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _surplus(rows: Sequence[Row], others: Sequence[Row]) -> list[Row]:
    unmatched = Counter(map(_key, others))
    surplus = []
    for row in rows:
        unmatched[key := _key(row)] -= 1
        if unmatched[key] < 0:
            surplus.append(row)
    return surplus


def _key(value: Any) -> Hashable:
    if isinstance(value, list | tuple):
        return tuple(map(_key, value))
    if isinstance(value, dict):
        return frozenset((name, _key(item)) for name, item in value.items())
    # NaN is unequal to itself.
    return value if isinstance(value, Hashable) and value == value else ("as text", str(value))


def _cell(value: object) -> str:
    """Return a value to show. Text is quoted, so that white space shows and `null` can be told from 'null'."""
    if value is None:
        return "null"
    return repr(value) if isinstance(value, str) else str(value)
