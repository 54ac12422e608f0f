"""The little that sessions need to know about SQL text before the database has seen it."""

from __future__ import annotations

import re

_LEADING = re.compile(r"(?:[\s(]+|--[^\n\r]*|/\*.*?\*/)*+([A-Za-z]*)", re.DOTALL)
_QUERY_WORDS = frozenset({"select", "with", "values", "table", "from"})
_WRITE_WORDS = ("insert", "update", "delete", "merge", "into")
_WRITE_WORD = re.compile(rf"\b(?:{'|'.join(_WRITE_WORDS)})\b")


def first_word(sql: str) -> str:
    """The keyword that `sql` starts with, in lower case."""
    match = _LEADING.match(sql)
    return match[1].lower() if match else ""


def mentions_write(sql: str) -> bool:
    text = sql.lower()
    return any(word in text for word in _WRITE_WORDS) and _WRITE_WORD.search(text) is not None


def is_plain_query(sql: str) -> bool:
    """True only for a lone query with no sign of a write. When in doubt, it is false."""
    return first_word(sql) in _QUERY_WORDS and ";" not in sql.rstrip("; \t\r\n") and not mentions_write(sql)


def place(sql: str, offset: int) -> dict[str, int]:
    """The line and column, from 1, of a character of `sql`."""
    offset = max(0, min(offset, len(sql)))
    return {"line": sql.count("\n", 0, offset) + 1, "column": offset - sql.rfind("\n", 0, offset)}
