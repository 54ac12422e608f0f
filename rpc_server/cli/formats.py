"""A result's table as text: for a person, for a spreadsheet, or for a program."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from rpc_server.client import codec

if TYPE_CHECKING:
    from rpc_server.client.types import Table

# A longer value is printed whole, but the other rows are not padded to its width.
_MAX_PADDING = 80
# web/src/scratch/results/export.ts has the same rules. Negative numbers and intervals are not formulas.
_FORMULA = re.compile(r"\s*[=+\-@]")
_HARMLESS = re.compile(r"[+-]([0-9.]+(e[+-]?[0-9]+)?|Infinity|P[0-9YMDTHS.]+)?", re.IGNORECASE)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def table_lines(table: Table) -> Iterator[str]:
    """Yield the lines of `grid_lines`, and then the count of rows."""
    yield from grid_lines(table["column_names"], rows := table["rows"])
    if table["column_names"]:
        yield f"({len(rows):,} {'row' if len(rows) == 1 else 'rows'})\n"


def grid_lines(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Iterator[str]:
    """Yield the headings, a rule and the rows, in aligned columns."""
    columns = [_column(name, [row[index] for row in rows]) for index, name in enumerate(names)]
    for line in zip(*columns, strict=True):
        yield "  ".join(line).rstrip(" ") + "\n"


def json_lines(table: Table) -> Iterator[str]:
    """Yield a list of objects, one to a line. The server has numbered any repeated column name."""
    names, opening = table["column_names"], "["
    for row in table["rows"]:
        yield f"{opening}\n{codec.encode(dict(zip(names, row, strict=True))).decode()}"
        opening = ","
    yield "\n]\n" if table["rows"] else "[]\n"


class CsvWriter:
    """Writes CSV with NULL as an empty field and empty text as `""`, as PostgreSQL does.

    The csv module cannot tell them apart.
    """

    def __init__(self, *, guard: bool) -> None:
        self._guard = guard
        # How many cells were changed so that a spreadsheet keeps them as text.
        self.guarded = 0

    def lines(self, table: Table) -> Iterator[str]:
        if table["column_names"]:
            for row in (table["column_names"], *table["rows"]):
                yield ",".join(map(self._field, row)) + "\n"

    def _field(self, value: Any) -> str:
        if value is None:
            return ""
        text = as_text(value)
        if type(value) in (int, float, Decimal):
            return text
        if self._guard and _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
            self.guarded += 1
            text = f"'{text}"
        return '"' + text.replace('"', '""') + '"' if not text or _NEEDS_QUOTES.search(text) else text


def printable(text: str) -> str:
    """Return text with control characters written out, so that data cannot drive the terminal."""
    return text if text.isprintable() else "".join(each if _is_safe(each) else repr(each)[1:-1] for each in text)


def printable_lines(text: str) -> str:
    """Return the text as `printable` does, but with its line breaks kept and its tabs expanded."""
    return "\n".join(map(printable, text.expandtabs().split("\n")))


def _is_safe(character: str) -> bool:
    return character.isprintable() or character in "\u00a0\u200c\u200d"


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal):
        return f"{value:f}"
    return codec.encode(value).decode()


def _column(name: str, values: list[Any]) -> list[str]:
    """Return the heading, its rule and the cells, padded to one width. Numbers are set to the right."""
    texts = [printable(name), *("NULL" if value is None else printable(as_text(value)) for value in values)]
    widths = list(map(_width, texts))
    width = min(max(widths), _MAX_PADDING)
    pad = str.rjust if any(type(value) in (int, float, Decimal) for value in values) else str.ljust
    cells = [pad(text, width + len(text) - own) for text, own in zip(texts, widths, strict=True)]
    return [cells[0], "-" * width, *cells[1:]]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (each for each in text if unicodedata.category(each) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in spacing)
