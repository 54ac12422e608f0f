"""A statement of a script, and places in SQL text. `Dialect` has the scanner that finds the statements."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rpc_server.adapters.effects import Effect
from rpc_server.errors import DatabaseError, WriteRefused

_EXCERPT_RADIUS = 60


class Comment(NamedTuple):
    """Text to send around each statement. An error's position never counts it."""

    before: str = ""
    after: str = ""
    #: The bare comment, if it is also to label the warehouse's jobs.
    label: str = ""

    def around(self, statement: str) -> str:
        return f"{self.before}{statement}{self.after}"


NO_COMMENT = Comment()


class Statement(NamedTuple):
    """One statement of a script."""

    text: str
    script: str
    offset: int
    is_last: bool
    #: Filled in by the session that is about to send it.
    effect: Effect = Effect.UNKNOWN

    def refusal(self, reason: str = "") -> WriteRefused:
        """Return the error for a session that may not send this statement."""
        return WriteRefused(f"This statement can write, so it was not run: {excerpt(self.text)}\n{reason}".strip())

    def error(self, message: str, offset: int | None = None, **data: object) -> DatabaseError:
        """Return an error at a character of this statement, shown and placed in terms of the whole script."""
        error = DatabaseError(message)
        error.data.update(data)
        if offset is not None:
            error.found_in = self.script, self.offset + min(offset, len(self.text))
            position = error.data["position"] = place(*error.found_in)
            start = max(0, position["column"] - 1 - _EXCERPT_RADIUS)
            label = f"LINE {position['line']}: {'...' if start else ''}"
            shown = self.script.split("\n")[position["line"] - 1][start : position["column"] + _EXCERPT_RADIUS]
            error.message += f"\n{label}{shown.expandtabs(1)}\n{' ' * (len(label) + position['column'] - 1 - start)}^"
        return error


def excerpt(sql: str) -> str:
    """Return the start of a statement, on one line, to name it in a message."""
    text = " ".join(sql[: 20 * _EXCERPT_RADIUS].split())
    return text if len(text) <= 3 * _EXCERPT_RADIUS else f"{text[: 3 * _EXCERPT_RADIUS]}..."


def with_left_out(message: str, left_out: Sequence[str]) -> str:
    """Return an error's message, followed by the statements that were left out before it, as they may be its cause."""
    unnamed = [text for text in map(excerpt, dict.fromkeys(left_out)) if text not in message]
    return "\n  ".join([f"{message}\nThese statements write, so they were left out:", *unnamed]) if unnamed else message


def literal(value: object) -> str:
    """Return the text of `value` as a standard string constant."""
    return "'" + str(value).replace("'", "''") + "'"


def place(sql: str, offset: int) -> dict[str, int]:
    """Return the line and column, from 1, of a character of `sql`."""
    offset = max(0, min(offset, len(sql)))
    return {"line": sql.count("\n", 0, offset) + 1, "column": offset - sql.rfind("\n", 0, offset)}


def offset_of(sql: str, line: int, column: int) -> int:
    """Return the offset of a line and a column of `sql`, both from 1. It is the inverse of `place`."""
    return sum(len(each) + 1 for each in sql.split("\n")[: max(0, line - 1)]) + column - 1


def value_lists(rows: Iterable[Iterable[str]], max_rows: int, max_characters: int) -> Iterator[list[str]]:
    """Yield rows of constants in brackets, as many at a time as one `insert ... values` takes."""
    chunk: list[str] = []
    size = 0
    for row in rows:
        chunk.append(f"({','.join(row)})")
        size += len(chunk[-1])
        if len(chunk) == max_rows or size >= max_characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
