"""A seed's rows as text, a chunk at a time, so that memory does not grow with the file."""

from __future__ import annotations

import csv
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TextIO

from rpc_server.errors import CompilationError, Error
from rpc_server.sheets.layout import Row, find_layout

_SAMPLE_LINES = 200
_CHUNK_CELLS = 3_000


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
        # Whether every line that has been read is a whole row, and all end alike.
        self.regular = True
        with self._open() as text:
            lines = list(islice(text, _SAMPLE_LINES))
        try:
            if any("\0" in line for line in lines):
                raise CompilationError("This file is not UTF-8 text. Save it as CSV in UTF-8.", line=1)
            self.layout = find_layout(lines, delimiter)
        except Error as error:
            error.file = self.file
            raise

    def chunks(self) -> Iterator[list[tuple[str, ...]]]:
        """The data below the header. Each chunk is a list of columns of equal length."""
        header, width = self.layout.header, len(self.layout.header)
        self.empty_rows = 0
        with self._records() as records:
            while rows := list(islice(records, _CHUNK_CELLS // width + 1)):
                columns = list(zip(*rows, strict=True)) if set(map(len, rows)) == {width} else []
                # Only a row that starts with a blank can be empty, and only one that starts like the header repeats it.
                self.regular = self.regular and bool(columns)
                if not columns or not all(map(str.strip, columns[0])) or header[0] in columns[0]:
                    rows = [self._fitted(row, width) for row in rows if not self._skips(row, width)]
                    if width > 1 and header in rows:
                        raise self.error(
                            "The header is repeated here. Delete this line.", lambda r: r[:width] == header
                        )
                    columns = list(zip(*rows, strict=True))
                if columns:
                    yield columns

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
        if len(row) == 1 < width and " " in row[0].strip():
            raise self.error(
                f"This row has one value, {row[0][:60]!r}, but the header names {width} columns. "
                "Delete it if it is a note, or add its separators.",
                row.__eq__,
            )
        return row[:width] + [""] * (width - len(row))

    @contextmanager
    def _records(self) -> Iterator[Iterator[Row]]:
        with self._open() as text:
            # Titles are free text, so only the data is held to the rules of quoting.
            for _ in islice(csv.reader(text, delimiter=self.layout.separator), self.layout.skip):
                pass
            try:
                yield csv.reader(text, delimiter=self.layout.separator, strict=True)
                self.regular = self.regular and text.newlines in ("\n", "\r\n") and not self.empty_rows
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
