"""Reads CSV files with every digit, and with no guess at an ambiguous date or number."""

from __future__ import annotations

import csv
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rpc_server.adapters import Relation
from rpc_server.adapters.duckdb.transfer import CSV_DIALECT
from rpc_server.adapters.sqltext import literal
from rpc_server.adapters.transfer import decimal_type
from rpc_server.datasources.drivers.csv_checks import Checks
from rpc_server.datasources.drivers.file_reader import SAMPLE_ROWS, FileReader, Reading, pattern
from rpc_server.errors import DatabaseError
from rpc_server.tabular.columns import is_integer_type
from rpc_server.tabular.reader import Sheet
from rpc_server.tabular.spellings import looks_like_date
from rpc_server.tabular.table import SeedTable

_DAY, _CLOCK = r"\d{4}-\d\d-\d\d", r"[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_SPELLED_NUMBER = r"[-+]?[$€£]?(0([.,]\d+)?|[1-9]\d*([.,]\d+)*)(e[-+]?\d+)?"
_SPELLED_WORD = "null|true|false|(grand |sub)?totals?:?"
# With spaces between groups, or with another way to be negative. The fraction tells these from codes.
_LEDGER_NUMBER = r"\(\d[\d.,]*[.,]\d+\)|\d[\d.,]*[.,]\d+-|−\d[\d.,]*|-?\d{1,3}(\pZ\d{3})+[.,]\d+"
_SPELLED_DATE = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\w{1,9}[-/. ]\w{1,9},?[-/. ]\d{4})([ T]\d\d?:\d\d.*)?"
#: Numbers and dates as people write them, which the reader of seeds either puts right or refuses.
_SPELLED = "SPELLED"
_LEDGER = "LEDGER"
#: A column has the first of these types that all of its values are written in. `007` is text.
_PATTERNS = {
    "DECIMAL": r"-?(0|[1-9]\d*)(\.\d+)?",
    "DOUBLE": r"(?i)-?((0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?|inf(inity)?|nan)",
    "BOOLEAN": "(?i)true|false",
    "DATE": _DAY,
    "TIMESTAMP": f"{_DAY}({_CLOCK})?",
    "TIMESTAMPTZ": rf"{_DAY}{_CLOCK}(Z|[-+]\d\d(:?\d\d)?)",
    _SPELLED: rf"(?i)\s*({_SPELLED_WORD}|{_SPELLED_NUMBER}|{_LEDGER_NUMBER}|{_SPELLED_DATE})?\s*",
}
_TYPE = re.compile(r"[A-Za-z_ ]+(\(\d+(, ?\d+)?\))?")


class _Typed(NamedTuple):
    query: str
    #: The relation of the cells as text, and the type of each column that is not text.
    text: str
    types: Mapping[str, str]
    #: For each column that is not plainly spelled, `_LEDGER` or else one of its values.
    spelled: Mapping[str, str]


def read_csv(reader: FileReader, delimiter: str) -> Reading:
    """A plain file is read where it is. Any other goes through the reader of seeds, into a plain copy."""
    sheets = [Sheet(file, delimiter, reader.shown(file)) for file in reader.files]
    names = sheets[0].layout.names
    if odd := next((sheet for sheet in sheets if sheet.layout.names != names), None):
        raise DatabaseError(f"its columns are not those of {sheets[0].file}.", file=odd.file, line=odd.layout.skip)
    in_place = _in_place(reader, sheets)
    typed = in_place or _typed(reader, _plain_copy(reader, sheets, _text_rows), names)
    if not typed.spelled:
        return Reading(_checked(reader, sheets, typed), lasts=in_place is not None)
    declared = {name: "text" for name in names if name not in typed.spelled}
    declared |= {name: "timestamp" for name, example in typed.spelled.items() if looks_like_date(example)}
    declared |= {name: "decimal" for name, example in typed.spelled.items() if example == _LEDGER}
    # Beside decimal commas, 1.200 is a whole number.
    declared |= {name: "decimal" for name, type_ in typed.types.items() if type_.endswith(",3)")}
    declared |= _declared(reader, names)
    copy = _plain_copy(reader, sheets, lambda sheet: SeedTable(sheet, declared, reader.driver.source.scope).rows())
    return Reading(_checked(reader, sheets, _typed(reader, copy, names)), lasts=False)


def _checked(reader: FileReader, sheets: Sequence[Sheet], typed: _Typed) -> str:
    texts = [name for name in sheets[0].layout.names if name not in typed.types]
    numbers = [name for name, type_ in typed.types.items() if type_.startswith(("BIGINT", "DECIMAL", "DOUBLE"))]
    checks = Checks(reader, sheets, typed.text, _PATTERNS[_SPELLED])
    checks.refuse_totals(texts, numbers)
    checks.refuse_strays(texts)
    declared = _declared(reader, sheets[0].layout.names)
    checks.refuse_fractions([name for name, type_ in declared.items() if is_integer_type(type_)])
    checks.refuse_lost_digits([name for name in numbers if typed.types[name] == "DOUBLE" and name not in declared])
    return typed.query


def _in_place(reader: FileReader, sheets: Sequence[Sheet]) -> _Typed | None:
    """None unless every line below the first is a row of data."""
    layout = sheets[0].layout
    if any(sheet.layout.skip != 1 for sheet in sheets):
        return None
    text = _csv_text(reader.arguments(), layout.names, layout.separator)
    columns = list(map(Relation.quoted, layout.names))
    empty = " and ".join(f"coalesce(trim({column}), '') = ''" for column in columns)
    header = " and ".join(map("{} = {}".format, columns, map(literal, layout.header)))
    with suppress(DatabaseError):  # Rows of other lengths, for one.
        if len(columns) == 1 or not reader.ask(f"select 1 from {text} where {empty} or {header} limit 1"):
            return _typed(reader, text, layout.names)
    return None


def _text_rows(sheet: Sheet) -> Iterator[Sequence[str]]:
    for chunk in sheet.chunks():
        yield from zip(*chunk, strict=True)


def _plain_copy(reader: FileReader, sheets: Sequence[Sheet], rows: Callable[[Sheet], Iterator[Sequence[Any]]]) -> str:
    if reader.is_partitioned:
        raise DatabaseError("CSV files in `key=value` folders must be plain: one header, ISO dates and decimal points.")
    path = Path(reader.driver.resources.enter_context(tempfile.TemporaryDirectory(prefix="rpc-server-")), "plain.csv")
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(names := sheets[0].layout.names)
        for sheet in sheets:
            reader.driver.source.scope.check()
            writer.writerows(rows(sheet))
    return _csv_text(f"{literal(pattern(path))}, hive_partitioning = false", names, ",")


def _csv_text(files: str, names: Sequence[str], separator: str) -> str:
    columns = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in names)
    return f"read_csv({files}, columns = {{{columns}}}, header = true, delim = {literal(separator)}, {CSV_DIALECT})"


def _declared(reader: FileReader, names: Sequence[str]) -> dict[str, str]:
    declared = {name: type_ for name in names if (type_ := reader.table.connector.get(f"column_types.{name}"))}
    if wrong := next((type_ for type_ in declared.values() if not _TYPE.fullmatch(type_)), None):
        raise DatabaseError(f"'{wrong}' in `column_types` is not a type.")
    return declared


def _typed(reader: FileReader, text: str, names: Sequence[str]) -> _Typed:
    declared = _declared(reader, names)
    found = _survey(reader, text, [name for name in names if declared.get(name, "").lower() not in ("text", "varchar")])
    spelled = {name: example.strip() for name, (type_, example) in found.items() if type_ == _SPELLED}
    types = {name: type_ for name, (type_, _) in found.items() if name not in spelled} | declared
    casts = ", ".join(f"cast({Relation.quoted(n)} as {type_}) as {Relation.quoted(n)}" for n, type_ in types.items())
    query = f"select * replace ({casts}) from {text}" if casts else f"select * from {text}"
    padded = [name for name in names if name.strip() and name.strip() not in names]
    renames = ", ".join(f"{Relation.quoted(name)} as {Relation.quoted(name.strip())}" for name in padded)
    return _Typed(f"select * rename ({renames}) from ({query})" if renames else query, text, types, spelled)


def _survey(reader: FileReader, text: str, names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The type and one value of each column that is not text. The first rows rule out most types cheaply."""
    tries = [(name, type_) for name in names for type_ in _PATTERNS]
    sampled = _tried(reader, f"(from {text} limit {SAMPLE_ROWS})", tries)
    left = [each for each, result in sampled.items() if result["fits"] is not False]
    found: dict[str, tuple[str, str]] = {}
    while left:
        results = _tried(reader, text, list(dict(reversed(left)).items()))
        found |= {name: (_sized(type_, each), each["one"]) for (name, type_), each in results.items() if each["fits"]}
        # A column with no value at all stays text.
        settled = {name for (name, _), each in results.items() if each["fits"] is not False}
        left = [each for each in left if each not in results and each[0] not in settled]
    return {name: found[name] for name in names if name in found}


def _tried(reader: FileReader, text: str, tries: Sequence[tuple[str, str]]) -> dict[tuple[str, str], Any]:
    measures = [_measure(Relation.quoted(name), type_) for name, type_ in tries]
    return dict(zip(tries, reader.ask(f"select {', '.join(measures)} from {text}")[0], strict=True)) if tries else {}


def _measure(column: str, type_: str) -> str:
    fits = f"regexp_full_match({column}, {literal(_PATTERNS[type_])})"
    if type_.startswith(("DATE", "TIME")):
        fits += f" and ({column} is null or try_cast({column} as {type_}) is not null)"
    whole, scale = f"max(length(split_part({column}, '.', 1)))", f"max(length(split_part({column}, '.', 2)))"
    sizes = f", whole: {whole}, scale: {scale}" if type_ == "DECIMAL" else ""
    ledger = f"any_value('{_LEDGER}') filter (regexp_full_match(trim({column}), {literal(_LEDGER_NUMBER)}))"
    with_digits = f"any_value({column}) filter (regexp_matches({column}, '[0-9]'))"
    one = f"coalesce({ledger}, {with_digits}, '')" if type_ == _SPELLED else "''"
    return f"{{fits: bool_and({fits}), one: {one}{sizes}}}"


def _sized(type_: str, measured: Mapping[str, Any]) -> str:
    if type_ != "DECIMAL":
        return type_
    fits_64_bits = not measured["scale"] and measured["whole"] <= 18
    return "BIGINT" if fits_64_bits else decimal_type(measured["whole"], measured["scale"])
