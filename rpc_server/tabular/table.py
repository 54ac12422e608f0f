"""A seed as a typed table. One pass over the file settles the types and finds every fault; a second gives the rows."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Mapping

from rpc_server.cancellation import Scope
from rpc_server.errors import CompilationError
from rpc_server.tabular import spellings as s
from rpc_server.tabular.columns import COMMAS, POINTS, CsvColumn, Survey
from rpc_server.tabular.layout import SEPARATORS
from rpc_server.tabular.reader import Chunk, Sheet


class SeedTable:
    def __init__(self, sheet: Sheet, column_types: Mapping[str, str], scope: Scope) -> None:
        self._sheet = sheet
        self._scope = scope
        self._unknown = sorted(column_types.keys() - set(sheet.layout.names))
        self._surveys = [Survey(name, column_types.get(name)) for name in sheet.layout.names]
        self.row_count = 0
        # What separates the values of `csv_text`.
        self.separator = sheet.layout.separator if sheet.layout.separator in SEPARATORS else ","
        for chunk in sheet.skim(self._familiar):
            scope.check()
            if isinstance(chunk, str):
                self.row_count += chunk.count("\n")
                continue
            self.row_count += len(chunk[0])
            for survey, values in zip(self._surveys, chunk, strict=True):
                survey.add(values)
        # Among rows that are mostly full, an empty one is a spreadsheet's spacing. Among sparse ones it is data.
        with_gaps = sum(survey.has_gaps for survey in self._surveys)
        sheet.keeps_empty_rows = not self.row_count or 2 * with_gaps >= len(self._surveys)
        self.row_count += sheet.empty_rows if sheet.keeps_empty_rows else 0
        # Spellings that some column proves the file to use, since no other fits it.
        self._proven = {survey.fitting[0] for survey in self._surveys if len(survey.fitting) == 1}
        self.columns: list[CsvColumn] = [self._column(survey) for survey in self._surveys]

    def rows(self) -> Iterator[tuple[str | None, ...]]:
        """Each value in its plain form, or None."""
        for chunk in self._sheet.chunks():
            self._scope.check()
            yield from self._plain(chunk)

    def csv_text(self) -> Iterator[str]:
        """The same rows, in pieces, as strict CSV with no header. An empty value is null, even in quotes."""
        for chunk in self._sheet.skim(self._familiar):
            self._scope.check()
            if isinstance(chunk, str):
                yield chunk
                continue
            text = io.StringIO()
            writer = csv.writer(text, delimiter=self.separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writer.writerows(self._plain(chunk))
            yield text.getvalue()

    def _familiar(self) -> list[str]:
        return [survey.familiar(self.separator) for survey in self._surveys]

    def _plain(self, chunk: Chunk) -> Iterator[tuple[str | None, ...]]:
        try:
            plain = [column.read(values) for column, values in zip(self.columns, chunk, strict=True)]
        except ValueError:
            raise CompilationError("This file changed while it was loaded.", file=self._sheet.file) from None
        return zip(*plain, strict=True)

    def notes(self) -> list[str]:
        """What a user would want to know of how the file was read."""
        notes = list(self._sheet.layout.notes)
        if self._unknown:
            notes.append(f"`column_types` names {', '.join(self._unknown)}, and no column is spelled exactly so.")
        if self._sheet.empty_rows and not self._sheet.keeps_empty_rows:
            notes.append(f"{self._sheet.empty_rows} empty rows are left out. Write `null` in a row to keep it.")
        for survey, column in zip(self._surveys, self.columns, strict=True):
            if survey.stray is not None:
                fix = "Correct it or leave it empty, or make the column text in `column_types`."
                notes.append(str(self._error(survey, survey.stray, "makes the whole column text, as in dbt", fix)))
            elif survey.padded and column.kind != "text":
                notes.append(
                    f"Column '{column.name}' is a number, as in dbt, so {survey.padded!r} loses its leading zeros. "
                    "Give it the type text in `column_types` to keep them."
                )
            elif column.kind == "text" and (kind := _resembles(survey.example)):
                notes.append(
                    f"Column '{column.name}' is text, as in dbt, though {survey.example!r} looks like a {kind}. "
                    "Give it such a type in `column_types` to load it as one."
                )
        return notes

    def _column(self, survey: Survey) -> CsvColumn:
        spelling = self._spelling(survey)
        if spelling in survey.fractions:  # DuckDB would round it.
            problem = f"is not a whole number, which its type {survey.declared} needs"
            raise self._error(survey, survey.fractions[spelling], problem, "Correct it, or change `column_types`.")
        return survey.column(spelling)

    def _spelling(self, survey: Survey) -> s.Spelling | None:
        if survey.misfit is not None:
            plain = "2024-01-31" if s.DAY_FIRST in survey.candidates else "1234.5"
            problem = f"is not a {survey.declared}, or is not spelled like the other values"
            raise self._error(survey, survey.misfit, problem, f"Write it like {plain}, or change `column_types`.")
        if survey is self._surveys[0] and survey.stray and s.TOTAL.fullmatch(survey.stray):
            fix = "Delete the row, or make the column text in `column_types`."
            raise self._error(survey, survey.stray, "starts a row of totals, which is not data", fix)
        if not survey.fitting:
            return None
        if len(survey.fitting) > 1 and survey.ambiguous is not None:
            return self._settle(survey, survey.ambiguous)
        if survey.fitting[0] is s.COMMA_NUMBER and self._sheet.layout.separator == ",":
            self._refuse_decimal_commas(survey)
        return survey.fitting[0]

    def _settle(self, survey: Survey, value: str) -> s.Spelling:
        """Choose between two spellings that fit the whole column, by the file's other columns."""
        first, second = survey.fitting[:2]
        if first not in POINTS:
            if len(proven := self._proven.intersection(survey.fitting)) == 1:
                return proven.pop()
            raise self._error(survey, value, "could have the day or the month first", "Write it like 2024-01-31.")
        points, commas = self._proven.intersection(POINTS), self._proven.intersection(COMMAS)
        if commas and not points:
            return second
        if not commas and (points or self._sheet.layout.separator != ";" or "," not in value):
            return first
        problem = f"could be {first.parse(value.strip())} or {second.parse(value.strip())}"
        raise self._error(survey, value, problem, "Write numbers with a decimal point and no thousands separator.")

    def _refuse_decimal_commas(self, survey: Survey) -> None:
        """Where commas separate the columns too, "1,5" may as well be a list. dbt would make it 15."""
        index = self._surveys.index(survey)
        raise self._sheet.error(
            f"Column '{survey.name}' has values with a comma, which could be a decimal comma or part of a text. "
            "Write numbers with a decimal point, or give the column a numeric or text type in `column_types`.",
            lambda row: any(map(s.POINT_NUMBER.rejects, row[index : index + 1])),
        )

    def _error(self, survey: Survey, value: str, problem: str, fix: str) -> CompilationError:
        index = self._surveys.index(survey)
        message = f"{value[:60]!r} in column '{survey.name}' {problem}. {fix}"
        return self._sheet.error(message, lambda row: row[index : index + 1] == [value])


def _resembles(value: str) -> str | None:
    return "date" if s.looks_like_date(value) else "number" if s.looks_like_number(value) else None
