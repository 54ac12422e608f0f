"""Snowflake's types by name, and its values in a form that loses nothing on the way to JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from rpc_server.adapters.encoding import plain
from rpc_server.adapters.results import Batch

_OTHER_NAMES = {"FIXED": "NUMBER", "REAL": "FLOAT", "TEXT": "VARCHAR"}
_SENT_AS_JSON = ("VARIANT", "OBJECT", "ARRAY", "MAP", "GEOGRAPHY", "GEOMETRY")
#: An array's missing element.
_UNDEFINED = re.compile(r'("(?:[^"\\]|\\.)*")|\bundefined\b')
_FINER_THAN_PYTHON = re.compile(r"TIME.*\([789]\)")
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_EPOCH = datetime(1970, 1, 1)


def type_name(kind: str, precision: int | None, scale: int | None, length: int | None) -> str:
    """Return a type as `describe table` spells it, from the parts that results and `show columns` give."""
    name = _OTHER_NAMES.get(kind, kind)
    if name == "NUMBER":
        return f"NUMBER({precision},{scale})"
    size = length if name in ("VARCHAR", "BINARY") else scale if name.startswith("TIME") else None
    return name if size is None else f"{name}({size})"


def has_nanoseconds(types: Sequence[str]) -> bool:
    return any(map(_FINER_THAN_PYTHON.match, types))


def arrow_rows(table: Any) -> Batch:
    """Return the rows of a pyarrow table, with times as ISO 8601 text, since Python's own stop at microseconds."""
    import pyarrow

    def values(column: Any) -> list[Any]:
        if not (pyarrow.types.is_timestamp(column.type) or pyarrow.types.is_time(column.type)):
            return column.to_pylist()
        counts = column.cast(pyarrow.int64() if column.type.bit_width == 64 else pyarrow.int32()).to_pylist()
        scale, zone = _NANOSECONDS[column.type.unit], "Z" if getattr(column.type, "tz", None) else ""
        start = len("1970-01-01T") if pyarrow.types.is_time(column.type) else 0
        return [None if count is None else _moment(count * scale)[start:] + zone for count in counts]

    return list(zip(*map(values, table.columns), strict=True))


def for_json(types: Sequence[str]) -> Callable[[Batch], Batch]:
    """Return what parses the semi-structured columns of a batch, which arrive as text."""
    parsed = {index for index, name in enumerate(types) if name.startswith(_SENT_AS_JSON)}

    def convert(batch: Batch) -> Batch:
        return [[_parsed(value) if index in parsed else value for index, value in enumerate(row)] for row in batch]

    return convert if parsed else lambda batch: batch


def _parsed(value: Any) -> Any:
    if not isinstance(value, str):
        return plain(value)
    text = _UNDEFINED.sub(lambda match: match[1] or "null", value) if "undefined" in value else value
    try:
        return json.loads(text, parse_float=Decimal, parse_constant=str)
    except ValueError:  # XML, or a shape in WKT.
        return value


def _moment(nanoseconds: int) -> str:
    seconds, fraction = divmod(nanoseconds, 10**9)
    digits = f".{fraction:09d}".removesuffix("000") if fraction else ""
    return (_EPOCH + timedelta(seconds=seconds)).isoformat() + digits
