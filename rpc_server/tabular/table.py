"""CSV files as one typed table. A first pass settles the types and finds every fault, and a second gives the rows."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from math import isclose
from typing import Any, NamedTuple

from rpc_server.cancellation import Scope
from rpc_server.errors import CompilationError
from rpc_server.tabular import spellings as s
from rpc_server.tabular.columns import TOTAL, Reading, Survey
from rpc_server.tabular.layout import SEPARATORS
from rpc_server.tabular.reader import Chunk, CsvFile

#: How far a total may be from the sum, as a share of it. Spreadsheets add up values before they round them.
_ROUNDING = 0.005


class CsvColumn(NamedTuple):
    """A column's name, and the type and spelling that its values have."""

    name: str
    #: One of text, integer, bigint, decimal, float, boolean, date, timestamp and timestamptz.
    kind: str = "text"
    spelling: s.Spelling | None = None
    #: A number's most digits before the point, and after it.
    digits: int = 0
    scale: int = 0


class CsvTable:
    """CSV files with a type for each column.

    A column gets one only if that loses nothing and has one reading. A doubtful value is an error. With `like_dbt`,
    which is for seeds, a column gets the type that dbt gives it, and `notes` tell of each doubt.
    """

    def __init__(
        self,
        files: Sequence[CsvFile],
        column_types: Mapping[str, str],
        scope: Scope,
        *,
        like_dbt: bool,
        decimal_separator: str | None = None,
    ) -> None:
        self._files, self._scope, self._like_dbt = files, scope, like_dbt
        self._decimal_separator = decimal_separator
        self._layout = layout = files[0].layout
        self._surveys = [Survey(name, column_types.get(name), like_dbt) for name in layout.names]
        #: What separates the values of `csv_text`.
        self.separator = layout.separator if layout.separator in SEPARATORS else ","
        #: Whether `""` is empty text and not null. A program that puts quotes around everything cannot mean that.
        self.has_empty_text = not like_dbt and not layout.quotes_all
        #: What a user would want to know of how the file was read.
        self.notes = list(layout.notes)
        if unknown := sorted(column_types.keys() - set(layout.names)):
            self.notes.append(f"`column_types` names {', '.join(unknown)}, and no column is spelled exactly so.")
        self.row_count = self._survey()
        # The spellings that the file is known to use.
        self._proven = {spelling for survey in self._surveys if (spelling := survey.proven())}
        if decimal_separator:
            self._proven = self._proven - {*s.POINTS, *s.COMMAS} | {s.NUMBERS[decimal_separator == ","]}
        self.columns = [self._column(survey) for survey in self._surveys]
        # In text, a word is null only as the typed columns spell it, so that the surname Null stays.
        typed = (survey for survey, column in zip(self._surveys, self.columns, strict=True) if column.spelling)
        self._null_words = {word.strip() for survey in typed for word in survey.null_words}
        self._null_words |= {"", "null", "NULL"} if like_dbt else set()
        self._check_totals()
        for survey in self._surveys:
            self._check_strays(survey)

    def rows(self) -> Iterator[tuple[str | None, ...]]:
        """Yield the rows, with each value in its plain form, or None."""
        for file in self._files:
            for chunk in file.chunks(self.has_empty_text):
                yield from self._plain(chunk)

    def csv_text(self) -> Iterator[str]:
        """Yield the same rows, in pieces, as strict CSV with no header. `""` is null unless it `has_empty_text`."""
        null = "" if self.has_empty_text else '""'
        for file in self._files:
            for chunk in file.skim(lambda: self._familiar(file), self.has_empty_text):  # noqa: B023
                self._scope.check()
                if isinstance(chunk, str):
                    yield chunk
                    continue
                quoted = (
                    [null if v is None else '"' + v.replace('"', '""') + '"' for v in row] for row in self._plain(chunk)
                )
                yield "".join(self.separator.join(row) + "\n" for row in quoted)

    def _survey(self) -> int:
        """Show every value to its column's survey, and return the number of rows."""
        count = 0
        for file in self._files:
            if file.layout.names != self._layout.names:
                message = f"Its columns are not those of {self._files[0].name}."
                raise CompilationError(message, file=file.name, line=file.layout.skip)
            for chunk in file.skim(lambda: self._familiar(file)):  # noqa: B023
                self._scope.check()
                count += (lines := chunk.count("\n") if isinstance(chunk, str) else len(chunk[0]))
                for index, survey in enumerate(self._surveys):
                    if not isinstance(chunk, str):
                        survey.add(chunk[index])
                    elif survey.example:
                        survey.filled += lines
        # Among rows that are mostly full, an empty one is a spreadsheet's spacing. Among sparse ones it is data.
        keeps = not count or 2 * sum(survey.has_gaps for survey in self._surveys) >= len(self._surveys)
        for file in self._files:
            file.keeps_empty_rows = keeps
        if (empty := sum(file.empty_rows for file in self._files)) and not keeps:
            self.notes.append(f"{empty} empty rows are left out. Write `null` in a row to keep it.")
        return count + empty * keeps

    def _familiar(self, file: CsvFile) -> list[str]:
        is_alike = file.layout.separator == self.separator
        return [survey.familiar(self.separator) for survey in self._surveys] if is_alike else []

    def _plain(self, chunk: Chunk) -> Iterator[tuple[str | None, ...]]:
        self._scope.check()
        try:
            return zip(*map(self._values, self.columns, chunk), strict=True)
        except ValueError:
            raise CompilationError("This file changed while it was loaded.", file=self._files[0].name) from None

    def _values(self, column: CsvColumn, cells: Sequence[str]) -> Sequence[str | None]:
        if column.spelling is None:
            texts = (None if not cell or cell.strip() in self._null_words else cell for cell in cells)
            return [text and ("" if text == s.QUOTED_EMPTY else text.replace("\0", "")) for text in texts]
        plain = column.spelling.read(cells)
        is_whole = column.digits and not column.scale and column.kind != "float"
        return [value and value.partition(".")[0] for value in plain] if is_whole else plain

    def _column(self, survey: Survey) -> CsvColumn:
        text = CsvColumn(survey.name)
        if not (reading := self._reading(survey)) or not (survey.example or survey.declared or self._like_dbt):
            return text
        if "number" in reading.kinds:
            return self._number(survey, reading) or text
        if "timestamptz" in reading.kinds and len(reading.kinds) > 1 and not survey.declared:
            return text  # Nothing says which zone the other values are in.
        return CsvColumn(survey.name, max(reading.kinds, default="timestamp"), reading.spelling)

    def _number(self, survey: Survey, reading: Reading) -> CsvColumn | None:
        """Return the column as numbers, or None if it has to stay text."""
        if survey.must_be_whole and reading.fraction:  # DuckDB would round it.
            problem = f"is not a whole number, which its type {survey.declared} needs. Correct it"
            raise self._error(survey, reading.fraction, problem)
        if len(survey.units) > 1:
            one, other, *_ = sorted(survey.units.values())
            if survey.declared:
                raise self._error(survey, one, f"is in another unit than {other!r}. Put the units in their own column")
            self.notes.append(f"Column '{survey.name}' is text, since {one!r} and {other!r} are in different units.")
            return None
        if self._like_dbt or survey.must_be_whole:
            is_float, scale = bool(reading.fraction), 0
        else:
            is_float, scale = "inexact" in survey.marks, reading.scale
        if not survey.declared:
            if not self._like_dbt and (survey.code(reading) or "%" in survey.units or not reading.digits):
                return None
            if self._like_dbt and (changed := survey.code(reading) or next(iter(survey.units.values()), None)):
                loss = "loses its leading zeros and " if changed == survey.marks.get("padded") else ""
                self._doubt(survey, changed, f"{loss}loads as the number {_read(reading, changed)}, as in dbt")
            if is_float and reading.long:
                self._doubt(survey, reading.long, "would lose digits as a double. Give the column a decimal type")
        kind = "float" if is_float else "decimal" if scale else reading.whole_kind
        return CsvColumn(survey.name, kind, reading.spelling, reading.digits, scale)

    def _reading(self, survey: Survey) -> Reading | None:
        """Return the one way to read all of a column's values, or None if it is text."""
        if not (fitting := survey.fitting):
            if survey.declared and survey.readings:
                best = min(survey.readings, key=lambda reading: reading.odd.total())
                hopeless = (odd for odd in best.odd if all(each.spelling.rejects(odd) for each in survey.readings))
                plain = "1234.5" if "number" in best.kinds else "2024-01-31"
                problem = f"is not a {survey.declared}, or is not spelled like the other values. Write it like {plain}"
                raise self._error(survey, next(hopeless, next(iter(best.odd))), problem)
            return None
        if len(fitting) > 1 and survey.ambiguous:
            return self._settle(survey, survey.ambiguous, *fitting[:2])
        if fitting[0].spelling in s.COMMAS and not survey.declared:
            if "comma" not in survey.marks:  # Such as 1.200.300, which dbt leaves text.
                is_text = self._layout.separator == "," or (self._like_dbt and self._layout.is_as_configured)
                return None if is_text or survey.code(fitting[0]) else fitting[0]
            if self._layout.separator == "," and not self._decimal_separator:
                value = next(iter(survey.readings[0].odd))  # dbt would make "1,5" fifteen.
                problem = f"could be {_read(fitting[0], value)}, with a decimal comma, or text. Use a decimal point"
                raise self._error(survey, value, problem)
        return fitting[0]

    def _settle(self, survey: Survey, value: str, first: Reading, second: Reading) -> Reading:
        """Choose between two spellings that fit the whole column, by the file's other columns."""
        is_number = "number" in first.kinds
        families = (s.POINTS, s.COMMAS) if is_number else zip(s.DATES, s.DECLARED_DATES, strict=True)
        has_first, has_second = (not self._proven.isdisjoint(family) for family in families)
        if has_first != has_second:
            return first if has_first else second
        readings = f"could be {_read(first, value)} or {_read(second, value)}"
        if not is_number:
            raise self._error(survey, value, f"{readings}, with the day or the month first. Write it like 2024-01-31")
        if not has_second and self._layout.separator == ",":
            return first
        is_decimal_comma = self._layout.separator == ";" and "," in value
        if self._like_dbt and self._layout.is_as_configured and not (has_second or is_decimal_comma):
            self._doubt(survey, value, f"{readings}, and loads as the first, as in dbt")
            return first
        fix = "Save the file with commas and decimal points" if self._like_dbt else "Set `decimal_separator` to . or ,"
        raise self._error(survey, value, f"{readings}. {fix}")

    def _check_strays(self, survey: Survey) -> None:
        """Report a few odd values in a column. One note or unit makes text of it, which then sorts as text."""
        if survey.fitting or survey.declared:
            return
        if live := survey.live:
            reading = min(live, key=lambda each: each.odd.total())
            stray = next(iter(reading.odd))
            if survey is self._surveys[0] and stray == survey.total:
                raise self._error(survey, stray, "starts a row of totals, which is not data. Delete the row")
            if not survey.code(reading):
                self._doubt(survey, stray, "is not like the other values, and makes all of them text. Correct it")
        elif self._like_dbt and survey.example and all(each.rejects(survey.example) for each in s.DBT_SPELLINGS):
            for kind, spellings in (("number", s.NUMBERS), ("date", s.DATES)):
                if not all(each.rejects(survey.example) for each in spellings):
                    self.notes.append(
                        f"Column '{survey.name}' is text, as in dbt, though {survey.example!r} looks like a {kind}. "
                        "Give it such a type in `column_types` to load it as one."
                    )

    def _check_totals(self) -> None:
        """Report a row of totals. `Total` can be a name like any other, so its row counts only if it sums the rest."""
        labels = [index for index, each in enumerate(self._surveys) if each.total and not each.declared]
        numbers = [index for index, column in enumerate(self.columns) if column.digits]
        sums, totals = [0.0] * len(numbers), []
        for row in self.rows() if labels and numbers else ():
            figures = [float(row[index] or 0) for index in numbers]
            if found := [index for index in labels if re.fullmatch(TOTAL, (row[index] or "").strip())]:
                totals.append((self._surveys[found[0]], str(row[found[0]]), figures))
            else:
                sums = list(map(operator.add, sums, figures))
        for survey, label, figures in totals if self.row_count > len(totals) + 1 else ():
            if any(sum_ and isclose(sum_, total, rel_tol=_ROUNDING) for sum_, total in zip(sums, figures, strict=True)):
                self._doubt(survey, label, "starts a row of totals, which is not data. Delete the row")

    def _doubt(self, survey: Survey, value: str, problem: str) -> None:
        if not self._like_dbt:
            raise self._error(survey, value, problem)
        self.notes.append(str(self._error(survey, value, problem)))

    def _error(self, survey: Survey, value: str, problem: str) -> CompilationError:
        index = self._surveys.index(survey)
        way_out = f"column_types: {{{survey.name}: text}}" if self._like_dbt else f"column_types.{survey.name} = text"
        message = f"{value[:60]!r} in column '{survey.name}' {problem}. `{way_out}` keeps the column as it is written."
        errors = (file.error(message, lambda row: row[index : index + 1] == [value]) for file in self._files)
        return next((error for error in errors if error.line), CompilationError(message, file=self._files[0].name))


def seed_table(path: str | os.PathLike[str], name: str, config: Mapping[str, Any], scope: Scope) -> CsvTable:
    """Return the table of a seed with this config. Errors call its file `name`."""
    file = CsvFile(path, config.get("delimiter") or ",", name)
    return CsvTable([file], config.get("column_types") or {}, scope, like_dbt=True)


def _read(reading: Reading, value: str) -> str:
    return reading.spelling.parse(value.strip())
