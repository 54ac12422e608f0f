"""Finds a number of a JSON file that its column's type would round.

DuckDB reads a fraction through a double wherever it is not told of a decimal, even on its way to text. So such a
number cannot be kept where it shares a place with other kinds of values, or where no one decimal holds all of them.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from rpc_server.adapters.duckdb.json_rows import strict_json
from rpc_server.adapters.sqltext import literal
from rpc_server.datasources.drivers.file_reader import FileReader
from rpc_server.errors import DatabaseError

#: Numbers that a double may not hold: long ones, and those with an exponent.
_UNUSUAL = r"(?:^|[:,\[])\s*-?([0-9.]+[eE][-+]?[0-9]+|[0-9.]{16,})"
#: From here on, a number leaves a decimal no room for the other numbers of its place.
_VAST = "1e36"


class _Number(str):
    """A number, as the file spells it."""


def refuse_rounding(reader: FileReader, types: Mapping[str, str]) -> None:
    """`types` are those that the columns are going to have."""
    records = f"read_json_objects({reader.arguments()}, format = 'auto', filename = true)"
    if not _may_round(reader, records, " ".join(types.values())):
        return
    columns = {name: duckdb.sqltype(type_) for name, type_ in types.items()}
    for file, record in _parsed(reader, records):
        # What is no record of named values, DuckDB puts whole in a column that it calls `json`.
        is_whole = list(columns) == ["json"] and not (isinstance(record, dict) and "json" in record)
        for name, type_ in columns.items():
            for number in _rounded(record if is_whole else record and record.get(name), type_):
                raise _error(reader, Path(file), name, number)


def _may_round(reader: FileReader, records: str, types: str) -> bool:
    """DuckDB rules out most files, which spares reading them in Python."""
    if "DECIMAL" in types:
        return True
    if "DOUBLE" not in types and "JSON" not in types:
        return False
    numbers = f"select unnest(regexp_extract_all(json, {literal(_UNUSUAL)}, 1)) as n from {records}"
    double = "try_cast(n as DOUBLE)"
    differs = f"regexp_matches(n, '[.eE]') and {_digits('n')} <> {_digits(f'{double}::VARCHAR')}"
    return bool(reader.ask(f"select 1 from ({numbers}) where {double} >= {_VAST} or {differs} limit 1"))


def _digits(number: str) -> str:
    """SQL for the significant digits of a number's text."""
    return f"trim(replace(split_part(lower({number}), 'e', 1), '.', ''), '0')"


def _parsed(reader: FileReader, records: str) -> Iterator[tuple[str, Any]]:
    decode = json.JSONDecoder(parse_float=_Number, parse_int=_Number).decode
    with reader.driver.session.stream(f"select filename, json from {records}") as stream:
        for batch in stream.batches:
            reader.driver.source.scope.check()
            yield from ((file, decode(strict_json(text or "null"))) for file, text in batch)


def _rounded(value: Any, type_: Any) -> Iterator[str]:
    """The numbers in `value` that `type_` does not keep. All that is inside a JSON value has that type too."""
    if isinstance(value, _Number):
        if not _keeps(type_, value):
            yield value
    elif isinstance(value, dict) and type_.id == "struct":
        for name, member in type_.children:
            yield from _rounded(value.get(name), member)
    elif isinstance(value, dict | list):
        inner = type_.children[-1][1] if type_.id in ("list", "map") else type_
        for item in value.values() if isinstance(value, dict) else value:
            yield from _rounded(item, inner)


def _keeps(type_: Any, number: str) -> bool:
    if type_.id == "decimal":
        return Decimal(f"{Decimal(number):.{dict(type_.children)['scale']}f}") == Decimal(number)
    through_double = type_.id == "double" or not number.lstrip("-").isdigit()
    return not through_double or Decimal(repr(float(number))) == Decimal(number)


def _error(reader: FileReader, file: Path, column: str, number: str) -> DatabaseError:
    with file.open(encoding="utf-8", errors="replace") as lines:
        line = next((index for index, text in enumerate(lines, 1) if number in text), None)
    return DatabaseError(
        f"the number {number[:60]} in column '{column}' would be rounded, since no type holds it exactly beside the "
        "column's other values. Put it in quotes to keep it as text, or shorten it.",
        file=reader.shown(file),
        line=line,
    )
