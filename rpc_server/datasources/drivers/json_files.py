"""Reads JSON files with every digit of their top-level numbers, and with no guess at a date's order."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from rpc_server.adapters import Relation
from rpc_server.adapters.duckdb.profile import literal
from rpc_server.adapters.transfer import MAX_DECIMAL_DIGITS, decimal_type
from rpc_server.datasources.drivers.file_reader import Reader, Reading
from rpc_server.errors import DatabaseError


def read_json(reader: Reader) -> Reading:
    detecting = f"read_json({reader.arguments()}, union_by_name = true, sample_size = -1, dateformat = 'iso')"
    types = {name: type_ for name, type_, *_ in reader.ask(f"describe from {detecting}")}
    exact = {name: _exact_number(reader, name) for name, type_ in types.items() if type_ == "DOUBLE"}
    if all(type_ == "DOUBLE" for type_ in exact.values()):
        return Reading(f"select * from {detecting}")
    return Reading(f"select * from {_json_as(reader, types | exact)}")


def _json_as(reader: Reader, types: Mapping[str, str]) -> str:
    columns = ", ".join(f"{literal(name)}: {literal(type_)}" for name, type_ in types.items())
    return f"read_json({reader.arguments()}, records = true, columns = {{{columns}}})"


def _exact_number(reader: Reader, name: str) -> str:
    """A decimal type for a column of which a double would lose digits."""
    column = Relation.quoted(name)
    with suppress(DatabaseError):  # Numbers past any decimal's range are doubles indeed.
        ((largest,),) = reader.ask(f"select max(abs({column})) from {_json_as(reader, {name: 'DOUBLE'})}")
        if (room := MAX_DECIMAL_DIGITS - len(f"{largest:.0f}") - 1) >= 0:
            wide = decimal_type(0, room)
            lost = f"bool_or({column} <> {column}::VARCHAR::DOUBLE::VARCHAR::{wide})"
            scale = f"max(length(rtrim(split_part({column}::VARCHAR, '.', 2), '0')))"
            ((loses, digits),) = reader.ask(f"select {lost}, {scale} from {_json_as(reader, {name: wide})}")
            return decimal_type(0, digits) if loses else "DOUBLE"
    return "DOUBLE"
