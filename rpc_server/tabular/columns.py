"""What one column of a seed holds, worked out from all of its values."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from rpc_server.tabular import spellings as s

# A declared type is pasted into `create table`, so constraints may follow it.
_INTEGER_TYPE = re.compile(r"(u?(tiny|small|big|huge)?int(eger)?\d*|long|short|signed)(\s*\(.*\)|\s+(?!array)[a-z].*)?")
_FRACTIONAL_TYPE = re.compile(r"(numeric|decimal|number|float\d*|double( precision)?|real)\s*(\(.*\))?")
_TEMPORAL_TYPE = re.compile(r"(date|datetime|timestamp)[^\[]*")
_NOT_WHOLE = re.compile(r"\.\d*[1-9]|[NIe]")
_PADDED = re.compile(r"^0\d+$", re.MULTILINE)

# dbt's order of preference, and what each spelling makes of a column.
_INFERRED = {
    s.POINT_NUMBER: "number",
    s.COMMA_NUMBER: "number",
    s.DATE: "date",
    s.TIMESTAMP: "timestamp",
    s.ISO_TIMESTAMP: "timestamp",
    s.BOOLEAN: "boolean",
}
POINTS = (s.POINT_NUMBER, s.TYPED_POINT_NUMBER)
COMMAS = (s.COMMA_NUMBER, s.TYPED_COMMA_NUMBER)

Reader = Callable[[Sequence[str]], Sequence[str | None]]


class CsvColumn(NamedTuple):
    name: str
    # A key of `Statements.seed_types`, "decimal" for integers past 64 bits, or "declared".
    kind: str
    read: Reader
    digits: int = 0


class Size:
    """The range of a column's numbers under one spelling."""

    def __init__(self) -> None:
        self.whole = True
        self.lowest = self.highest = Decimal(0)

    def add(self, plain: Sequence[str | None]) -> None:
        if not self.whole:
            return
        values = list(filter(None, plain))
        self.whole = not _NOT_WHOLE.search(" ".join(values))
        if self.whole and max(map(len, values), default=0) > 9:
            numbers = list(map(Decimal, values))
            self.lowest, self.highest = min(self.lowest, *numbers), max(self.highest, *numbers)

    def kind(self) -> str:
        """dbt calls every whole number an integer, and then fails to load the large ones."""
        if not self.whole:
            return "float"
        for kind, bits in (("integer", 31), ("bigint", 63)):
            if -(2**bits) <= self.lowest and self.highest < 2**bits:
                return kind
        return "decimal"

    def digits(self) -> int:
        return max(self.lowest.adjusted(), self.highest.adjusted()) + 1


class Survey:
    """Narrows down the spellings that fit a column as its values go by."""

    def __init__(self, name: str, declared: str | None) -> None:
        self.name = name
        self.declared = declared
        self.candidates = _candidates(declared)
        self.fitting = list(self.candidates)
        # The first value that two fitting spellings read differently, and the value that ruled out the last one.
        self.ambiguous: str | None = None
        self.misfit: str | None = None
        self.example = ""
        # A value that made text of a column whose other values are mostly of one type.
        self.stray: str | None = None
        self.has_gaps = False
        # A value such as 007, which is more likely a code than a number.
        self.padded: str | None = None
        # In a column that is declared an integer: under each spelling, the first value that is not whole.
        self.fractions: dict[s.Spelling, str] = {}
        self._must_be_whole = declared is not None and is_integer_type(declared)
        self._sizes = {spelling: Size() for spelling in s.WHOLE}

    def add(self, values: Sequence[str]) -> None:
        readings, fitted, has_earlier = [], tuple(self.fitting), bool(self.example)
        self.example = self.example or next(filter(None, values), "")
        self.has_gaps = self.has_gaps or "" in values
        for spelling in fitted:
            try:
                plain = spelling.read(values)
            except ValueError:
                self.fitting.remove(spelling)
                if not self.fitting and self.declared:
                    self.misfit = self._worst(values, spelling)
                continue
            readings.append(plain)
            if spelling in self._sizes:
                self._sizes[spelling].add(plain)
            if self._must_be_whole and spelling not in self.fractions and (found := _fraction(values, plain)):
                self.fractions[spelling] = found
        if not self.padded and s.POINT_NUMBER in self.fitting and (padded := _PADDED.search("\n".join(values))):
            self.padded = padded[0]
        if fitted and not self.fitting and not self.declared:
            self.stray = _stray(values, fitted, has_earlier)
        if self.ambiguous is None and len(readings) > 1 and list(readings[0]) != list(readings[1]):
            self.ambiguous = next(v for v, one, other in zip(values, *readings[:2], strict=True) if one != other)

    def familiar(self, separator: str) -> str:
        """The pattern of cells that would change nothing here, and that an engine can load as they are written."""
        if not self.example or len(self.fitting) > 2:
            forms = []
        elif not self.fitting:
            start = r'(?!(?i:null)\b)[^\s"\\%s]'
            forms = [rf'{start % separator}[^"\n{separator}]*+', rf'"{start % ""}(?:[^"\n]++|"")*+"']
        else:
            # Of two spellings that fit, the second loads only what both read alike.
            value, size = self.fitting[-1].loadable, self._sizes.get(self.fitting[0])
            if size and size.whole:
                value = r"-?\d{1,9}+" if size.kind() == "integer" else r"-?\d{1,18}+"
            elif self._must_be_whole:
                value = s.INTEGER
            if size and not self.padded:
                value = rf"(?!0\d){value}"
            forms = [f"(?a:{value})", f'"(?a:{value})"']
        return f"""(?:{"|".join([*forms, '""', ""] if self.has_gaps else forms or ["(?!)"])})"""

    def _worst(self, values: Sequence[str], last: s.Spelling) -> str:
        """A value that no spelling reads, or else one that is at odds with the rest."""
        rejected = [value for value in values if last.rejects(value)]
        return next((value for value in rejected if all(each.rejects(value) for each in self.candidates)), rejected[0])

    def column(self, spelling: s.Spelling | None) -> CsvColumn:
        if spelling is None:
            return CsvColumn(self.name, "declared" if self.declared else "text", s.read_text)
        if self.declared:
            return CsvColumn(self.name, "declared", spelling.read)
        if (size := self._sizes.get(spelling)) is None:
            return CsvColumn(self.name, _INFERRED[spelling], spelling.read)
        return CsvColumn(self.name, size.kind(), (s.WHOLE[spelling] if size.whole else spelling).read, size.digits())


def is_integer_type(declared: str) -> bool:
    return _INTEGER_TYPE.fullmatch(declared.strip().lower()) is not None


def _fraction(values: Sequence[str], plain: Sequence[str | None]) -> str | None:
    """The first of `values` whose plain form is not a whole number."""
    if not _NOT_WHOLE.search(" ".join(filter(None, plain))):
        return None
    return next(value for value, read in zip(values, plain, strict=True) if _NOT_WHOLE.search(read or ""))


def _stray(values: Sequence[str], spellings: Sequence[s.Spelling], has_earlier: bool) -> str | None:
    filled = list(filter(None, s.read_text(values)))
    for spelling in spellings:
        sample = filled[:20]
        if has_earlier or sum(map(spelling.rejects, sample)) * 2 < len(sample):
            return next(filter(spelling.rejects, filled))
    return None


def _candidates(declared: str | None) -> list[s.Spelling]:
    if declared is None:
        return list(_INFERRED)
    if is_integer_type(declared) or _FRACTIONAL_TYPE.fullmatch(declared.strip().lower()):
        return [s.TYPED_POINT_NUMBER, s.TYPED_COMMA_NUMBER]
    return [s.MONTH_FIRST, s.DAY_FIRST] if _TEMPORAL_TYPE.fullmatch(declared.strip().lower()) else []
