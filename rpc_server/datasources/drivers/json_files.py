"""Makes a DuckDB query of a table's JSON files, with types that keep every value.

DuckDB's own detection guesses at dates and rounds long numbers, so the types are chosen here.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

from rpc_server.adapters import Relation
from rpc_server.adapters.duckdb.json_rows import strict_json
from rpc_server.adapters.sqltext import literal
from rpc_server.adapters.transfer import MAX_DECIMAL_DIGITS
from rpc_server.datasources.drivers.file_reader import FileQuery, FileReader
from rpc_server.errors import DatabaseError
from rpc_server.tabular.spellings import DATES

#: Objects with more keys among them are JSON text, since their keys are data. Records with more are refused.
MAX_KEYS = 2000
MAX_DEPTH = 100

_FORMS = {kind.upper(): form for kind, form in DATES[0].forms.items()}
#: Strings get the first of these types that all of them are written in.
_STRINGS = _FORMS | {
    "TIMESTAMP": f"{_FORMS['TIMESTAMP']}|{_FORMS['DATE']}",
    "TIME": r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?",
    "UUID": r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
}

#: A cast to these takes other forms too, and drops a part of them or assumes a zone.
_FORM_CHECKED = ("DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIME")


class _Fraction(str):
    """A number with a point or an exponent, as the file spells it."""


class _Rounded(Exception):
    """Raised when no type keeps a number beside the other values of its place."""


class _Place:
    """The values at one path of the records."""

    def __init__(self, depth: int = 0) -> None:
        if depth > MAX_DEPTH:
            raise RecursionError
        self.depth = depth
        self.kinds: set[type] = set()
        self.members: dict[str, _Place] = defaultdict(lambda: _Place(depth + 1))
        self.items: _Place | None = None
        self.string_types = list(_STRINGS)
        #: By kind, the first number that a double would change. Then the largest one, and the one with most decimals.
        self.long: dict[type, str] = {}
        self.largest, self.scale, self.finest = Decimal(0), 0, ""

    def add(self, values: Sequence[Any]) -> None:
        """Note the kinds and sizes of more values, at every depth."""
        self.kinds |= (kinds := set(map(type, values)) - {type(None)})
        for kind in kinds:
            found: list[Any] = [value for value in values if type(value) is kind]
            if kind is dict:
                members = defaultdict(list)
                for key, value in chain.from_iterable(map(dict.items, found)):
                    members[key].append(value)
                for key, member in members.items():
                    self.members[key if len(self.members) <= MAX_KEYS else ""].add(member)
            elif kind is list:
                self.items = self.items or _Place(self.depth + 1)
                self.items.add(list(chain.from_iterable(found)))
            elif kind is str and self.string_types:
                text = "\n".join(found) + "\n"
                fitting = (t for t in self.string_types if re.fullmatch(rf"(?a)(?:(?:{_STRINGS[t]})\n)*+", text))
                self.string_types = list(fitting) if text.count("\n") == len(found) else []
            elif kind in (int, _Fraction):
                self._measure(kind, set(map(str, found)))

    def _measure(self, kind: type, numbers: set[str]) -> None:
        ends = (pick(numbers, key=int if kind is int else float) for pick in (min, max))
        self.largest = max(self.largest, *(Decimal(end).copy_abs() for end in ends))
        for number in numbers if kind is _Fraction or self.largest > 2**53 else ():
            if (scale := _scale(number)) > self.scale:
                self.scale, self.finest = scale, number
            if (printed := repr(float(number))) != number and Decimal(printed) != Decimal(number):
                self.long.setdefault(kind, number)

    def types(self) -> tuple[str, str]:
        """Return the type, and a looser one that would show a later value which the first would round."""
        if self.kinds == {list} and self.items:
            exact, loose = self.items.types()
            return f"{exact}[]", f"{loose}[]"
        if self.kinds == {dict} and self.is_record:
            members = {Relation.quoted(key): member.types() for key, member in self.members.items()}
            exact, loose = (", ".join(f"{key} {pair[side]}" for key, pair in members.items()) for side in (0, 1))
            return f"STRUCT({exact})", f"STRUCT({loose})"
        if self.kinds and self.kinds <= {int, float, _Fraction}:
            return self._number_types()
        if self.kinds == {str}:
            type_ = next(iter(self.string_types), "VARCHAR")
            return type_, "VARCHAR" if type_ in _FORM_CHECKED else type_
        for number in self._long_fractions():  # DuckDB reads them through a double on their way to text.
            raise _Rounded(number)
        return ("BOOLEAN",) * 2 if self.kinds == {bool} else ("JSON", "JSON")

    def is_kept(self, value: str, many: bool = False) -> str:
        """Return SQL for whether the exact one of `types` holds a value that was read as the looser one.

        With `many`, `value` is a list of such values. No lambda stands in another's body: DuckDB's time and memory
        double with each level of that.
        """
        exact, loose = self.types()
        if exact == loose:
            return "true"
        if self.kinds == {list} and self.items:
            return self.items.is_kept(f"flatten({value})" if many else value, many=True)
        one = "item" if many else value
        if self.kinds == {dict}:
            checks = []
            for key, member in self.members.items():
                picked = f"struct_extract({one}, {literal(key)})"
                checks.append(member.is_kept(f"[{picked} for item in {value}]" if many else picked, many))
            return f"list_bool_and([{', '.join(each for each in checks if each != 'true')}]) is not false"
        if exact in _FORM_CHECKED:
            form = _STRINGS[exact].replace("(?!0000)", "")  # DuckDB's patterns cannot look ahead.
            check = f"regexp_full_match({one}, {literal(form)})"
        else:
            check = f"cast(cast({one} as {exact}) as {loose}) is not distinct from {one}"
        return f"list_bool_and([{check} for item in {value}]) is not false" if many else check

    @property
    def is_record(self) -> bool:
        """Whether the keys can name the members of a struct."""
        return 0 < len({key.casefold() for key in self.members if key}) == len(self.members) <= MAX_KEYS

    def _number_types(self) -> tuple[str, str]:
        room = MAX_DECIMAL_DIGITS - max(self.largest.adjusted() + 1, 1)
        if self.kinds == {int} and room >= 0:
            return "BIGINT" if self.largest < 2**63 else "HUGEINT", "VARCHAR"
        if not self.long:
            return "DOUBLE", "DOUBLE"
        if self.scale > room:
            raise _Rounded(self.finest if room >= 0 else next(iter(self.long.values())))
        return (
            f"DECIMAL({MAX_DECIMAL_DIGITS},{self.scale})",
            f"DECIMAL({MAX_DECIMAL_DIGITS},{min(self.scale + 3, room)})",
        )

    def _long_fractions(self) -> Iterator[str]:
        yield from filter(None, [self.long.get(_Fraction)])
        for inner in filter(None, (self.items, *self.members.values())):
            yield from inner._long_fractions()


def _scale(number: str) -> int:
    mantissa, _, exponent = number.lower().partition("e")
    return len(mantissa.partition(".")[2].rstrip("0")) - int(exponent or 0)


def read_json(reader: FileReader) -> FileQuery:
    """Survey the records of JSON files, and return a query with a type for each key."""
    records = _survey(reader)
    if len(records.members) > MAX_KEYS:
        raise DatabaseError(f"its records have more than {MAX_KEYS:,} different keys. Put such keys inside an object.")
    is_table = records.kinds == {dict} and bool(records.members)
    if is_table and not records.is_record:
        alike = Counter(map(str.casefold, records.members))
        keys = ", ".join(repr(key) for key in records.members if not key or alike[key.casefold()] > 1)
        raise DatabaseError(f"its keys {keys} cannot name columns, which need names that differ in more than case.")
    columns, read_as = {}, []
    for name, place in (records.members if is_table else {"json": records}).items():
        try:
            exact, loose = place.types()
        except _Rounded as number:
            raise _rounding_error(reader, name, str(number)) from None
        column = Relation.quoted(name)
        cast = f"cast({column} as {exact})"
        columns[name] = column if exact == loose else reader.checked(name, cast, place.is_kept(column))
        read_as.append(f"{literal(name)}: {literal(loose)}")
    source = (
        f"read_json({reader.arguments()}, format = 'auto', records = {is_table}, columns = {{{', '.join(read_as)}}})"
    )
    return FileQuery(reader.select(columns, source))


def _survey(reader: FileReader) -> _Place:
    records, decode = _Place(), json.JSONDecoder(parse_float=_Fraction).decode
    try:
        with reader.driver.session.stream(
            f"select json from read_json_objects({reader.arguments()}, format = 'auto')"
        ) as stream:
            for batch in stream.batches:
                reader.driver.source.scope.check()
                text = f"[{','.join(record or 'null' for (record,) in batch)}]"
                try:
                    records.add(decode(text))
                except json.JSONDecodeError:  # DuckDB takes more, such as trailing commas.
                    records.add(decode(strict_json(text)))
    except RecursionError:
        raise DatabaseError(f"its values are nested more than {MAX_DEPTH} deep.") from None
    return records


def _rounding_error(reader: FileReader, column: str, number: str) -> DatabaseError:
    message = (
        f"the number {number[:60]} in column '{column}' would be rounded, since no type holds it exactly beside the "
        "column's other values. Put it in quotes to keep it as text, or shorten it."
    )
    for file in reader.files:
        with file.open(encoding="utf-8", errors="replace") as lines:
            if line := next((index for index, text in enumerate(lines, 1) if number in text), None):
                return DatabaseError(message, file=reader.shown(file), line=line)
    return DatabaseError(message)
