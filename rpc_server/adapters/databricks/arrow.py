"""Arrow results as Python values and Databricks' own type names."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import pyarrow
from pyarrow import types

from rpc_server.adapters import iso8601
from rpc_server.adapters.databricks.relation import field_name
from rpc_server.errors import DatabaseError

#: Only for the inside of a nested type that the warehouse did not name.
_ARROW_NAMES = {
    "bool": "boolean",
    "int8": "tinyint",
    "int16": "smallint",
    "int32": "int",
    "int64": "bigint",
    "date32[day]": "date",
    "null": "void",
    "large_string": "string",
    "string_view": "string",
    "large_binary": "binary",
}
#: Where the warehouse gives a column's whole type, as in `STRUCT<a: INT NOT NULL>`.
_SQL_NAME = b"Spark:DataType:SqlName"
_SQL_NAME_PIECE = re.compile(r"((?:`(?:[^`]|``)*`|\w+):) ?|( NOT NULL| COMMENT '(?:[^'\\]|\\.)*'|(?<=,) )|\w+")
#: The protocol's names that differ from SQL's.
_PROTOCOL_NAMES = {
    "interval_day_time": "interval day to second",
    "interval_year_month": "interval year to month",
    "null": "void",
}
_DAY_TIME = re.compile(r"(-?)(\d+) (\d+:\d\d:\d\d)(?:\.(\d*?)0*)?")
_YEAR_MONTH = re.compile(r"(-?)(\d+)-(\d+)")


def column_types(schema: Any, description: Sequence[Sequence[Any]]) -> list[str]:
    """Return each column's type as the warehouse names it. Arrow's own type is often only how the values travel."""
    return [_declared(field) or _described(field, each) for field, each in zip(schema, description, strict=True)]


def rows(table: Any, type_names: Sequence[str], *, for_json: bool) -> list[tuple[Any, ...]]:
    try:
        columns = [_values(column) for column in table.columns]
    except (OverflowError, TypeError, ValueError) as error:  # A year past 9999, or a map whose keys are lists.
        raise DatabaseError(f"The result has a value that cannot be read ({error}). Cast it to string.") from None
    for index, name in enumerate(type_names):
        if for_json and name.startswith("interval"):
            columns[index] = [_duration(value) if isinstance(value, str) else value for value in columns[index]]
    return list(zip(*columns, strict=True))


def _values(column: Any) -> list[Any]:
    # By way of text, a single-precision 0.1 stays 0.1 and does not become 0.10000000149.
    as_text = _with_floats_as(column.type, pyarrow.string())
    if as_text != column.type:
        column = column.cast(as_text).cast(_with_floats_as(column.type, pyarrow.float64()))
    return column.to_pylist(maps_as_pydicts="strict") if "map<" in str(column.type) else column.to_pylist()


def _with_floats_as(type_: Any, other: Any) -> Any:
    if types.is_float32(type_):
        return other
    if types.is_map(type_):
        return pyarrow.map_(type_.key_field, type_.item_field.with_type(_with_floats_as(type_.item_type, other)))
    if types.is_list(type_):
        return pyarrow.list_(type_.value_field.with_type(_with_floats_as(type_.value_type, other)))
    if types.is_struct(type_):
        return pyarrow.struct([field.with_type(_with_floats_as(field.type, other)) for field in type_])
    return type_


def _declared(field: Any) -> str:
    """Return the type that the field declares, without spaces, or the nullability and comments of a struct's fields."""
    declared = (field.metadata or {}).get(_SQL_NAME, b"").decode()
    return _SQL_NAME_PIECE.sub(lambda piece: piece[1] or ("" if piece[2] else piece[0].lower()), declared)


def _described(field: Any, description: Sequence[Any]) -> str:
    """Return a column's type from an entry of the cursor's `description`, which says nothing of time zones or of what a
    nested type holds.
    """
    name, precision, scale = description[1], *description[4:6]
    if types.is_nested(field.type) or types.is_timestamp(field.type):
        return _type_name(field.type)
    return f"decimal({precision},{scale})" if name == "decimal" else _PROTOCOL_NAMES.get(name, name)


def _type_name(type_: Any) -> str:
    if types.is_decimal(type_):
        return f"decimal({type_.precision},{type_.scale})"
    if types.is_timestamp(type_):
        return "timestamp" if type_.tz else "timestamp_ntz"
    if types.is_map(type_):
        return f"map<{_type_name(type_.key_type)},{_type_name(type_.item_type)}>"
    if types.is_list(type_) or types.is_large_list(type_):
        return f"array<{_type_name(type_.value_type)}>"
    if types.is_struct(type_):
        return "struct<" + ",".join(f"{field_name(field.name)}:{_type_name(field.type)}" for field in type_) + ">"
    return _ARROW_NAMES.get(str(type_), str(type_))


def _duration(text: str) -> str:
    """Return an interval in ISO 8601.

    Intervals arrive as `-1 02:03:04.500000000` and `-1-2`, with one sign for the whole.
    """
    if match := _DAY_TIME.fullmatch(text):
        sign, days, clock, fraction = match.groups()
        return iso8601.duration(f"{sign}{days} days {sign}{clock}" + (f".{fraction}" if fraction else ""))
    if match := _YEAR_MONTH.fullmatch(text):
        return iso8601.duration("{0}{1} years {0}{2} months".format(*match.groups()))
    return text
