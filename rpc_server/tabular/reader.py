"""A CSV file's rows as text, a chunk at a time, so that memory does not grow with the file."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from typing import TextIO

from rpc_server.errors import CompilationError, Error
from rpc_server.tabular.layout import Row, find_layout
from rpc_server.tabular.spellings import QUOTED_EMPTY

#: As in DuckDB's reader. `csv` has one limit for the whole process, so it is only ever raised.
MAX_VALUE_CHARACTERS = 2_000_000
csv.field_size_limit(max(csv.field_size_limit(), MAX_VALUE_CHARACTERS))

_SAMPLE_LINES = 200
_CHUNK_CHARACTERS = 32_000
# A file that changes shape with every chunk is not worth a new pattern each time.
_MAX_PATTERNS = 20
_NOT_UTF_8 = "This file is not UTF-8 text. Save it as CSV in UTF-8."

# Columns of equal length.
Chunk = list[tuple[str, ...]]


def column_names(path: str | os.PathLike[str], delimiter: str = ",") -> list[str]:
    """Return the names of a CSV file's columns. Only the top of the file is read."""
    return list(CsvFile(path, delimiter).layout.names)


def fixture_rows(text: str) -> list[dict[str, str | None]]:
    """Return the rows of a unit test's CSV fixture, by column name. The tested relation gives them their types."""
    if not text.strip():
        return []
    file = CsvFile("", text=re.sub(r"\n+\Z", "\n", text))
    file.keeps_empty_rows = True
    rows = (row for chunk in file.chunks() for row in zip(*chunk, strict=True))
    return [{name: cell or None for name, cell in zip(file.layout.names, row, strict=True)} for row in rows]


class CsvFile:
    """Reads the file at `path`, or else `text`. Errors call it `name`."""

    def __init__(
        self, path: str | os.PathLike[str], delimiter: str = ",", name: str | None = None, text: str | None = None
    ) -> None:
        self._path, self._text = path, text
        self.name = name or os.fspath(path) or None
        # Rows of nothing but separators: how many the last reading met, and whether they are rows of nulls.
        self.empty_rows = 0
        self.keeps_empty_rows = False
        with self._open() as file:
            lines = list(islice(file, _SAMPLE_LINES))
        try:
            if any("\0" in line for line in lines):
                raise CompilationError(_NOT_UTF_8, line=1)
            self.layout = find_layout(lines, delimiter)
        except Error as error:
            error.file = self.name
            raise

    def chunks(self, marks_empty_text: bool = False) -> Iterator[Chunk]:
        """Yield the data below the header. With `marks_empty_text`, a cell of `""` comes as QUOTED_EMPTY."""
        return (chunk for chunk in self.skim(list, marks_empty_text) if not isinstance(chunk, str))

    def skim(self, familiar: Callable[[], Sequence[str]], marks_empty_text: bool = False) -> Iterator[Chunk | str]:
        """Yield as `chunks` does, but give lines whose cells all match the `familiar` patterns as text, a row to a
        line.

        One match in the place of splitting and checking each value is what makes large files quick. `familiar` is
        asked again after each chunk that is not such text.
        """
        self.empty_rows = read = 0
        known: re.Pattern[str] | None = None
        patterns: set[re.Pattern[str] | None] = set()
        # `csv` gives the same for `""` and for nothing. Inside a longer value, the mark adds only a NUL to remove.
        inside = f"[^{re.escape(self.layout.separator)}\n]"
        mark = partial(re.compile(f'(?<!{inside})""(?!{inside})').sub, QUOTED_EMPTY) if marks_empty_text else str
        with self._data() as text:
            while lines := text.readlines(_CHUNK_CHARACTERS):
                if known and len(block := "".join(lines)) <= csv.field_size_limit() and known.fullmatch(block):
                    yield block
                    continue
                # Where values hold line breaks, this many rows reach past these lines.
                records = csv.reader(map(mark, chain(lines, text)), delimiter=self.layout.separator, strict=True)
                if columns := self._columns(list(islice(records, len(lines)))):
                    yield columns
                # A pattern costs more to compile for each column, and pays only in a file of many rows.
                if (read := read + 1) >= len(self.layout.names) // 8 and len(patterns) < _MAX_PATTERNS:
                    patterns.add(
                        known := self._lines_of(familiar()) if sum(map(len, lines)) >= _CHUNK_CHARACTERS else None
                    )

    def _lines_of(self, cells: Sequence[str]) -> re.Pattern[str] | None:
        """Return the pattern of lines of these cells, but for those that could be empty or repeat the header."""
        if not cells:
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

    def error(self, message: str, is_at_fault: Callable[[Row], bool] | None = None) -> CompilationError:
        """Return an error at the first row that is at fault or unreadable. Lines are counted only now, for speed."""
        line = 1
        with self._open() as text, suppress(csv.Error):
            records = csv.reader(text, delimiter=self.layout.separator, strict=is_at_fault is None)
            for index, row in enumerate(records):
                if is_at_fault and index >= self.layout.skip and is_at_fault(row):
                    break
                line = records.line_num + 1
            else:
                return CompilationError(message, file=self.name)
        return CompilationError(message, file=self.name, line=line)

    def _skips(self, row: Row, width: int) -> bool:
        """Return whether a row is skipped. A blank line is no data, but in a file of one column, where it is a null."""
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
                fix = "Close each quoted value, and double the quotes inside it."
                raise self.error(f"This row cannot be read: {error}. {fix}") from None

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        try:
            with open(self._path, encoding="utf-8-sig") if self._text is None else io.StringIO(self._text) as text:
                yield text
        except OSError as error:
            raise CompilationError(f"This file cannot be read: {error.strerror}.", file=self.name) from None
        except UnicodeDecodeError:
            with open(self._path, encoding="utf-8", errors="replace") as text:
                line = next((number for number, line in enumerate(text, 1) if "\ufffd" in line), None)
            raise CompilationError(_NOT_UTF_8, file=self.name, line=line) from None
