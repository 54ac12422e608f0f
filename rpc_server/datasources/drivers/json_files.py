"""Reads JSON files with every digit of their numbers, and with no guess at a date's order."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import duckdb

from rpc_server.adapters import Relation
from rpc_server.adapters.sqltext import literal
from rpc_server.adapters.transfer import MAX_DECIMAL_DIGITS, decimal_type
from rpc_server.datasources.drivers.file_reader import FileReader, Reading
from rpc_server.datasources.drivers.json_checks import refuse_rounding
from rpc_server.errors import DatabaseError

#: Given a type, a query whose column `v` holds the values at one place of the records, read as that type.
Values = Callable[[str], str]


def read_json(reader: FileReader) -> Reading:
    detecting = f"read_json({reader.arguments()}, union_by_name = true, sample_size = -1, dateformat = 'iso')"
    types = {name: type_ for name, type_, *_ in reader.ask(f"describe from {detecting}")}
    exact = {name: _exact(reader, type_, partial(_column, reader, name)) for name, type_ in types.items()}
    refuse_rounding(reader, exact)
    return Reading(f"select * from {detecting if exact == types else _json_as(reader, exact)}")


def _json_as(reader: FileReader, types: Mapping[str, str]) -> str:
    columns = ", ".join(f"{literal(name)}: {literal(type_)}" for name, type_ in types.items())
    return f"read_json({reader.arguments()}, records = true, columns = {{{columns}}})"


def _column(reader: FileReader, name: str, type_: str) -> str:
    return f"select {Relation.quoted(name)} as v from {_json_as(reader, {name: type_})}"


def _exact(reader: FileReader, name: str, values: Values) -> str:
    """The type, with a decimal wherever a double in it would lose digits."""
    if "DOUBLE" not in name:
        return name
    type_ = duckdb.sqltype(name)

    def inside(child: Any, before: str, after: str, inner: str) -> str:
        return _exact(reader, str(child), lambda leaf: f"select {inner} as v from ({values(before + leaf + after)})")

    def member(field: str, child: Any) -> str:
        quoted = Relation.quoted(field)
        return f"{quoted} {inside(child, f'STRUCT({quoted} ', ')', f'v.{quoted}')}"

    match type_.id:
        case "double":
            return _exact_number(reader, values)
        case "list":
            return f"{inside(type_.children[0][1], '', '[]', 'unnest(v)')}[]"
        case "map":
            return f"MAP(VARCHAR, {inside(type_.children[1][1], 'MAP(VARCHAR, ', ')', 'unnest(map_values(v))')})"
        case "struct":
            exact = f"STRUCT({', '.join(member(*child) for child in type_.children)})"
            return str(duckdb.sqltype(exact))
    return name


def _exact_number(reader: FileReader, values: Values) -> str:
    with suppress(DatabaseError):  # Numbers past any decimal's range are doubles indeed.
        ((largest,),) = reader.ask(f"select max(abs(v)) from ({values('DOUBLE')})")
        if (room := MAX_DECIMAL_DIGITS - len(f"{largest:.0f}") - 1) >= 0:
            wide = decimal_type(0, room)
            lost = f"bool_or(v <> v::VARCHAR::DOUBLE::VARCHAR::{wide})"
            scale = "max(length(rtrim(split_part(v::VARCHAR, '.', 2), '0')))"
            ((loses, digits),) = reader.ask(f"select {lost}, {scale} from ({values(wide)})")
            return decimal_type(0, digits) if loses else "DOUBLE"
    return "DOUBLE"
