"""A result's table for pandas and Arrow, with the column types restored and no digit lost."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from operator import itemgetter
from typing import TYPE_CHECKING, Any, cast

from rpc_server.client import codec

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from rpc_server.client.types import RunSqlResult, Table


def _instant(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment


# Each kind of column: the warehouses' names for it without a size, and how its JSON value is read, if it needs to be.
_KINDS: dict[str, tuple[str, Callable[[Any], Any] | None]] = {
    "boolean": (r"bool(ean)?", None),
    "integer": (r"u?(tiny|small|big|huge)?int(eger|\d)?", None),
    "decimal": (r"decimal|numeric", Decimal),
    "date": (r"date", date.fromisoformat),
    "time": (r"time( without time zone)?", time.fromisoformat),
    # Nanoseconds are left out: Python's datetime would drop them.
    "timestamp": (r"timestamp(tz|_ntz|_s|_ms| with(out)? time zone)?", _instant),
    "binary": (r"blob|bytea|binary", base64.b64decode),
    "text": (r"(var)?char|text|string|character( varying)?", None),
}
_PANDAS_TYPES = {"boolean": "boolean", "integer": "Int64", "float": "float64", "text": "string"}
_ARROW_TYPES = {
    "boolean": "bool",
    "integer": "int64",
    "float": "float64",
    "text": "string",
    "date": "date32",
    "time": "time64[us]",
    "binary": "binary",
}


def to_pandas(result: RunSqlResult | Table) -> pandas.DataFrame:
    """Integers are nullable, so a NULL does not turn them into floats. Decimals are `Decimal` objects."""
    import pandas

    def series(kind: str, values: list[Any]) -> pandas.Series:
        dtype = None if kind == "timestamp" else _PANDAS_TYPES.get(kind, object)
        return pandas.Series(values, dtype=dtype)

    table = _table(result)
    frame = pandas.DataFrame({index: series(*column) for index, column in enumerate(_columns(table))})
    return frame.set_axis(table["column_names"], axis="columns")


def to_arrow(result: RunSqlResult | Table) -> pyarrow.Table:
    """A column that no Arrow type holds, such as JSON of mixed shapes, becomes text."""
    import pyarrow

    def array(kind: str, values: list[Any]) -> pyarrow.Array:
        try:
            return pyarrow.array(values, _ARROW_TYPES.get(kind))
        except (pyarrow.ArrowException, OverflowError, TypeError):
            return pyarrow.array([_as_text(value) for value in values], "string")

    table = _table(result)
    return pyarrow.Table.from_arrays([array(*column) for column in _columns(table)], names=table["column_names"])


def _table(result: RunSqlResult | Table) -> Table:
    return cast("Table", result.get("table", result))


def _columns(table: Table) -> Iterator[tuple[str, list[Any]]]:
    for index, column_type in enumerate(table["column_types"]):
        values = list(map(itemgetter(index), table["rows"]))
        try:
            yield _typed(re.sub(r"\([\d, ]+\)", "", column_type.lower()), values)
        except ValueError:  # Such as the date `infinity`, which stays as it came, with the rest of its column.
            yield "other", values


def _typed(column_type: str, values: list[Any]) -> tuple[str, list[Any]]:
    kind, read = _kind(column_type)
    if kind == "integer" and any(value is not None and not -(2**63) <= value < 2**63 for value in values):
        kind, read = "decimal", Decimal
    return kind, values if read is None else [None if value is None else read(value) for value in values]


def _kind(column_type: str) -> tuple[str, Callable[[Any], Any] | None]:
    if codec.holds_floats(column_type):
        return "float", float
    found = ((kind, read) for kind, (names, read) in _KINDS.items() if re.fullmatch(names, column_type))
    return next(found, ("other", None))


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return str(value) if isinstance(value, Decimal) else codec.encode(value).decode()
