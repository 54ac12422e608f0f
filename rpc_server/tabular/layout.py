"""Where the table is in a CSV file, judged from its first lines: the separator, the header and the column names."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from rpc_server.errors import CompilationError

SEPARATORS = (",", ";", "\t", "|")
_MAX_TITLE_ROWS = 20
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_FIGURE = re.compile(r"\s*[-+$€£]?\d[\d.,:/T +Z%-]*")

Row = list[str]


@dataclass(frozen=True, slots=True)
class CsvLayout:
    """A CSV file's separator, header and column names."""

    separator: str
    # How many records come before the first row of data, the header included.
    skip: int
    header: Row
    names: tuple[str, ...]
    # What was read differently than it is written, for the log.
    notes: tuple[str, ...]
    # Whether the separator is the `delimiter` that was asked for, and whether every name has quotes around it.
    is_as_configured: bool
    quotes_all: bool


def find_layout(lines: Sequence[str], delimiter: str) -> CsvLayout:
    """Return a file's layout. A file that is a plain table under `delimiter` is read as dbt reads it."""
    if len(delimiter) != 1:
        raise CompilationError(f"A `delimiter` is one character, not {delimiter!r}.")
    stated = _SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
    separator = stated[1] if stated else _separator(lines, delimiter)
    rows = _records(lines, separator)
    if stated:
        rows[0] = []
    if not any(map(_filled, rows)):
        raise CompilationError("This file is empty. Its first line must name the columns.", line=1)
    at = _header_index(rows)
    header = _without_unused_columns(rows[at], rows[at + 1 :])
    names = _unique_names(header)
    notes = []
    if separator != delimiter and not stated:
        notes.append(f"Its columns are separated by {separator!r}, not by {delimiter!r}.")
    if any(map(_filled, rows[:at])):
        notes.append(f"The header is on line {at + 1}. The lines above it are left out.")
    if list(names) != header:
        notes.append(f"Blank or repeated column names were replaced: the columns are {', '.join(names)}.")
    if any(name != name.strip() for name in names):
        notes.append("A column's name starts or ends with a space, which is kept. Remove it from the header.")
    quotes_all = separator.join(f'"{name}"' for name in header) in "".join(lines[: at + 1])
    return CsvLayout(separator, at + 1, header, names, tuple(notes), separator == delimiter, quotes_all)


def _records(lines: Sequence[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(csv.Error):  # Reported with its line when the whole file is read.
        rows.extend(csv.reader(lines, delimiter=separator))
    return rows


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _separator(lines: Sequence[str], delimiter: str) -> str:
    """Return the separator that splits the most lines into the same number of columns.

    In a tie, one that a space follows in the header is punctuation, as in `price, EUR`. Otherwise `delimiter` wins.
    """

    def evenly_split(separator: str) -> int:
        widths = Counter(len(row) for row in _records(lines, separator) if len(row) > 1)
        return max(widths.values(), default=0)

    def merit(separator: str) -> tuple[int, bool]:
        header = next((row for row in _records(lines, separator) if len(row) > 1), [])
        return evenly_split(separator), bool(header) and not any(name.startswith(" ") for name in header[1:])

    rows = [row for row in _records(lines, delimiter) if _filled(row)]
    if not rows:
        return delimiter
    others: Sequence[str] = SEPARATORS
    # The sample may end in the middle of its last row.
    if len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows[:-1]):
        # This is a table already, and the lines of a long quoted value must not outvote it.
        others = [each for each in SEPARATORS if each in "".join(rows[0])]
    best = max((delimiter, *others), key=merit)
    if all(len(row) == 1 for row in rows) and best not in rows[0][0]:
        # Either one column whose values hold that character, or a title above a table.
        table = _records(lines, best)
        at = next((i for i, row in enumerate(table) if len(row) > 1), 0)
        titles, split = sum(map(_filled, table[:at])), evenly_split(best)
        is_table = split >= max(2, titles) and split * 2 > len(table) - at
        return best if is_table and _is_header_below_title(table, at) else delimiter
    return best


def _header_index(rows: list[Row]) -> int:
    """Return the first row that is not empty, unless it is too sparse to be the header and a later one clearly is."""
    first = next(i for i, row in enumerate(rows) if _filled(row))
    width = max(map(_filled, rows))
    if _filled(rows[first]) == width or (len(rows[first]) >= width and rows[first][width - 1].strip()):
        return first
    at = next(i for i, row in enumerate(rows) if len(row) >= width and _filled(row[width - 1 :]) and _filled(row) > 1)
    if at - first <= _MAX_TITLE_ROWS and _is_header_below_title(rows, at):
        return at
    if _filled(rows[first]) == 1 and len(rows[first]) > 2 and _could_be_header(rows[at]):
        raise CompilationError(
            f"This line could be a title above the header on line {at + 1}, or a header with blank names. "
            "Delete it, or name every column in it.",
            line=first + 1,
        )
    return first


def _could_be_header(row: Row) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    return len(set(cells)) == len(cells) > 1 and not any(_FIGURE.fullmatch(cell) for cell in cells)


def _is_header_below_title(rows: list[Row], at: int) -> bool:
    """Return whether row `at` could be a header, and the rows around it bear that out."""
    above, header, below = rows[:at], rows[at], rows[at + 1 :]
    if not above or not _could_be_header(header):
        return False
    if any(_FIGURE.fullmatch(cell) for row in above[1:] for cell in row[:1] if _filled(row) > 1):
        return False
    is_prose = all(_filled(row) <= 1 for row in above) and any(" " in cell.strip() for row in above for cell in row)
    return not _filled(above[-1]) or is_prose or any(_names_figures(header, below, i) for i in range(len(header)))


def _names_figures(header: Row, below: list[Row], index: int) -> bool:
    cells = [row[index] for row in below if index < len(row) and row[index].strip()]
    return bool(cells) and header[index].strip().lower() not in ("", "null") and all(map(_FIGURE.fullmatch, cells))


def _without_unused_columns(header: Row, below: list[Row]) -> Row:
    """Return the header without the empty cells at its end, which spreadsheets save for columns that were once used."""
    width = len(header)
    while not header[width - 1].strip() and not any(_filled(row[width - 1 : width]) for row in below):
        width -= 1
    return header[:width]


def _unique_names(header: Row) -> tuple[str, ...]:
    """Return dbt's names: a blank one after its position (a, b, ..., aa, bb), a repeated one with _2, _3."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for index, cell in enumerate(header):
        name = stem = cell or chr(ord("a") + index % 26) * (index // 26 + 1)
        while name in names:
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem] + 1}"
        names[name] = None
    return tuple(names)
