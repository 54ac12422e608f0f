"""A seed's rows as text, a chunk at a time, so that memory does not grow with the file."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import TextIO

from rpc_server.errors import CompilationError, Error
from rpc_server.tabular.layout import SEPARATORS, Row, find_layout

_SAMPLE_LINES = 200
_CHUNK_CHARACTERS = 32_000
# A file that changes shape with every chunk is not worth a new pattern each time.
_MAX_PATTERNS = 20

# Columns of equal length.
Chunk = list[tuple[str, ...]]


def column_names(path: str | os.PathLike[str], delimiter: str = ",") -> list[str]:
    """The columns of the table that a seed becomes. Only the top of the file is read."""
    return list(Sheet(path, delimiter).layout.names)


class Sheet:
    def __init__(self, path: str | os.PathLike[str], delimiter: str = ",", shown_as: str | None = None) -> None:
        self.path = path
        self.file = shown_as or os.fspath(path)
        # Rows of nothing but separators: how many the last reading met, and whether they are rows of nulls.
        self.empty_rows = 0
        self.keeps_empty_rows = False
        with self._open() as text:
            lines = list(islice(text, _SAMPLE_LINES))
        try:
            if any("\0" in line for line in lines):
                raise CompilationError("This file is not UTF-8 text. Save it as CSV in UTF-8.", line=1)
            self.layout = find_layout(lines, delimiter)
        except Error as error:
            error.file = self.file
            raise

    def chunks(self) -> Iterator[Chunk]:
        """The data below the header."""
        return (chunk for chunk in self.skim(list) if not isinstance(chunk, str))

    def skim(self, familiar: Callable[[], Sequence[str]]) -> Iterator[Chunk | str]:
        """As `chunks`, but lines whose cells all match the `familiar` patterns come as text, one row to a line.

        One match in the place of splitting and checking each value is what makes large seeds quick. `familiar` is
        asked again after each chunk that is not such text.
        """
        self.empty_rows = 0
        known: re.Pattern[str] | None = None
        patterns: set[re.Pattern[str] | None] = set()
        with self._data() as text:
            while lines := text.readlines(_CHUNK_CHARACTERS):
                if known and len(block := "".join(lines)) <= csv.field_size_limit() and known.fullmatch(block):
                    yield block
                    continue
                # Where values hold line breaks, this many rows reach past these lines.
                records = csv.reader(chain(lines, text), delimiter=self.layout.separator, strict=True)
                if columns := self._columns(list(islice(records, len(lines)))):
                    yield columns
                is_long = sum(map(len, lines)) >= _CHUNK_CHARACTERS
                known = self._lines_of(familiar()) if is_long and len(patterns) < _MAX_PATTERNS else None
                patterns.add(known)

    def _lines_of(self, cells: Sequence[str]) -> re.Pattern[str] | None:
        """Lines of these cells, but for those that could be empty or repeat the header."""
        if not cells or self.layout.separator not in SEPARATORS:
            return None
        separator, first = re.escape(self.layout.separator), re.escape(self.layout.header[0].replace('"', '""'))
        return re.compile(rf'(?:(?![{separator}"]*+\n|"?{first}"?{separator}){separator.join(cells)}\n)++')

    def _columns(self, rows: list[Row]) -> Chunk:
        header, width = self.layout.header, len(self.layout.header)
        columns = list(zip(*rows, strict=True)) if set(map(len, rows)) == {width} else []
        # Only a row that starts with a blank can be empty, and only one that starts like the header repeats it.
        if columns and all(map(str.strip, columns[0])) and header[0] not in columns[0]:
            return columns
        rows = [self._fitted(row, width) for row in rows if not self._skips(row, width)]
        if width > 1 and header in rows:
            raise self.error("The header is repeated here. Delete this line.", lambda row: row[:width] == header)
        return list(zip(*rows, strict=True))

    def error(self, message: str, is_at_fault: Callable[[Row], bool]) -> CompilationError:
        """An error at the first row that is at fault. Lines are counted only now, to keep reading fast."""
        with self._open() as text:
            records = csv.reader(text, delimiter=self.layout.separator)
            line = 1
            for index, row in enumerate(records):
                if index >= self.layout.skip and is_at_fault(row):
                    break
                line = records.line_num + 1
        return CompilationError(message, file=self.file, line=line)

    def _skips(self, row: Row, width: int) -> bool:
        """A blank line is no data, but in a file of one column, where that is how a null is written."""
        if width == 1 or "".join(row).strip():
            return False
        self.empty_rows += len(row) > 1
        return len(row) <= 1 or not self.keeps_empty_rows

    def _fitted(self, row: Row, width: int) -> Row:
        if "".join(row[width:]).strip():
            raise self.error(
                f"This row has {len(row)} values, but the header names {width} columns. Put quotes around values "
                f"that hold {self.layout.separator!r}, or name the extra columns.",
                row.__eq__,
            )
        if len(row) == 1 < width and (" " in row[0].strip() or not any(map(str.isalnum, row[0]))):
            raise self.error(
                f"This row has one value, {row[0][:60]!r}, but the header names {width} columns. "
                "Delete it if it is a note, or add its separators.",
                row.__eq__,
            )
        return row[:width] + [""] * (width - len(row))

    @contextmanager
    def _data(self) -> Iterator[TextIO]:
        with self._open() as text:
            # Titles are free text, so only the data is held to the rules of quoting.
            for _ in islice(csv.reader(text, delimiter=self.layout.separator), self.layout.skip):
                pass
            try:
                yield text
            except csv.Error as error:
                raise CompilationError(
                    f"This row cannot be read: {error}. Close each quoted value, and double the quotes inside it.",
                    file=self.file,
                    line=self._unreadable_line(),
                ) from None

    def _unreadable_line(self) -> int:
        with self._open() as text:
            records = csv.reader(text, delimiter=self.layout.separator, strict=True)
            line = 1
            try:
                for _ in records:
                    line = records.line_num + 1
            except csv.Error:
                pass
        return line

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        try:
            with open(self.path, encoding="utf-8-sig") as text:
                yield text
        except OSError as error:
            raise CompilationError(f"This file cannot be read: {error.strerror}.", file=self.file) from None
        except UnicodeDecodeError:
            with open(self.path, encoding="utf-8", errors="replace") as text:
                line = next((number for number, line in enumerate(text, 1) if "\ufffd" in line), None)
            message = "This file is not UTF-8 text. Save it as CSV in UTF-8."
            raise CompilationError(message, file=self.file, line=line) from None
