"""Finds the cells and rows of a CSV table that are no data, and that would change a query's answer unnoticed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rpc_server.adapters import Relation
from rpc_server.adapters.sqltext import literal
from rpc_server.datasources.drivers.file_reader import SAMPLE_ROWS, FileReader
from rpc_server.errors import CompilationError
from rpc_server.tabular.reader import Sheet
from rpc_server.tabular.spellings import TOTAL

#: A column with more kinds of odd values than this holds codes, of which most happen to be digits.
_FEW_STRAYS = 3
#: How far a total may be from the sum, as a share of it. Spreadsheets add up values before they round them.
_ROUNDING = 0.005
#: The most that any program prints of one, unless it uses an exponent.
_DIGITS_OF_A_DOUBLE = 17
_CODE = r"0\d+"


class Checks:
    """`text` is a relation of the table's cells as text, and `typed` the pattern of those that have another type."""

    def __init__(self, reader: FileReader, sheets: Sequence[Sheet], text: str, typed: str) -> None:
        self._reader = reader
        self._sheets = sheets
        self._names = sheets[0].layout.names
        self._text = text
        self._typed = literal(typed)

    def refuse_totals(self, labels: Sequence[str], numbers: Sequence[str]) -> None:
        """`Total` can be a name like any other, so its row counts only if it holds the sum of the rest."""
        if not labels or not numbers:
            return
        label = f"coalesce({', '.join(map(Relation.quoted, labels))})"
        is_total = f"coalesce(regexp_full_match({label}, {literal(TOTAL.pattern)}, 'i'), false)"
        if not self._reader.ask(f"select 1 from {self._text} where {is_total} limit 1"):
            return
        values = [f"try_cast({Relation.quoted(name)} as DOUBLE)" for name in numbers]
        adds_up = " or ".join(
            f"abs({value} / nullif(sum({value}) filter (not {is_total}) over (), 0) - 1) <= {_ROUNDING}"
            for value in values
        )
        others = f"count(*) filter (not {is_total}) over () > 1"
        query = f"select {label} from {self._text} qualify {is_total} and {others} and ({adds_up}) limit 1"
        for (cell,) in self._reader.ask(query):
            name = next(name for name in labels if any(self._holders(name, cell)))
            raise self._error(name, cell, "starts a row of totals, which is not data. Delete the row")

    def refuse_fractions(self, names: Sequence[str]) -> None:
        """For columns that are declared integers, to which DuckDB would round."""
        for name in names:
            column = Relation.quoted(name)
            query = f"select {column} from {self._text} where try_cast({column} as DOUBLE) % 1 <> 0 limit 1"
            for (cell,) in self._reader.ask(query):
                raise self._error(name, cell, "is not a whole number, which its declared type needs. Correct it")

    def refuse_lost_digits(self, names: Sequence[str]) -> None:
        """For columns that are doubles because some value has an exponent, or is not finite."""
        for name in names:
            column = Relation.quoted(name)
            is_long = f"length(trim(translate({column}, '-.', ''), '0')) > {_DIGITS_OF_A_DOUBLE}"
            moves = f"try_cast({column}::DOUBLE as HUGEINT) <> try_cast({column} as HUGEINT) and '.' not in {column}"
            is_plain = f"regexp_full_match({column}, '[-0-9.]{{16,}}')"
            query = (
                f"select {column} from {self._text} where case when {is_plain} then {is_long} or {moves} end limit 1"
            )
            for (cell,) in self._reader.ask(query):
                problem = "would lose digits as a double, which another value's exponent, NaN or infinity calls for"
                raise self._error(name, cell, f"{problem}. Write that one out in full, declare the column's type")

    def refuse_strays(self, names: Sequence[str]) -> None:
        """One note or unit would make text of a column, which then sorts and compares as text."""
        sampled = self._measured(names, f"(from {self._text} limit {SAMPLE_ROWS})")
        suspects = [name for name in names if _is_mostly_typed(sampled[name])]
        for name, found in self._measured(suspects, self._text).items():
            if found["odd"] and _is_mostly_typed(found):
                problem = f"is not like the column's other values, such as {found['usual'][:60]!r}"
                raise self._error(name, found["stray"], f"{problem}. Correct it, empty it or delete its row")

    def _measured(self, names: Sequence[str], text: str) -> dict[str, Any]:
        measures = ", ".join(map(self._measure, names))
        return dict(zip(names, self._reader.ask(f"select {measures} from {text}")[0], strict=True)) if names else {}

    def _measure(self, name: str) -> str:
        column = Relation.quoted(name)
        fits = f"regexp_full_match({column}, {self._typed})"
        usual, odd = f"filter ({fits} and lower(trim({column})) not in ('', 'null'))", f"filter (not {fits})"
        return (
            f"{{fitting: count(*) {usual}, usual: first({column}) {usual}, odd: count(*) {odd}, "
            f"kinds: coalesce(approx_count_distinct({column}) {odd}, 0), stray: first({column}) {odd}, "
            f"has_codes: bool_or(regexp_full_match({column}, {literal(_CODE)}))}}"
        )

    def _holders(self, name: str, cell: str) -> Iterator[Sheet]:
        index = self._names.index(name)
        return (sheet for sheet in self._sheets if any(cell in chunk[index] for chunk in sheet.chunks()))

    def _error(self, name: str, cell: str, problem: str) -> CompilationError:
        index = self._names.index(name)
        way_out = f"or keep the column as text with `column_types.{name} = text` in a template's connector"
        sheet = next(self._holders(name, cell), self._sheets[0])
        message = f"{cell[:60]!r} in column '{name}' {problem}, {way_out}."
        return sheet.error(message, lambda row: row[index : index + 1] == [cell])


def _is_mostly_typed(found: Mapping[str, Any]) -> bool:
    is_minority = not found["odd"] or found["odd"] < found["fitting"]
    return bool(is_minority and found["kinds"] <= _FEW_STRAYS and not found["has_codes"])
