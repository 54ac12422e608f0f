"""A result's table for pandas and Arrow, with the column types restored and no digit lost."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from importlib.util import find_spec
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
    "text": (r"(var)?char|text|string|character( varying)?|uuid|enum", None),
}
_PANDAS_TYPES = {"boolean": "boolean", "integer": "Int64", "float": "float64", "text": "string"}
_NULLABLE = ("boolean", "integer", "text")
_ARROW_TYPES = {
    "boolean": "bool",
    "integer": "int64",
    "float": "float64",
    "text": "string",
    "date": "date32",
    "time": "time64[us]",
    "binary": "binary",
}


def to_pandas(
    result: RunSqlResult | Table, rows: pyarrow.Table | None = None, *, exact: bool = False
) -> pandas.DataFrame:
    """Return the result's table as a data frame. `rows` are its rows, if they came as Arrow.

    Integers are nullable, so a NULL does not turn them into floats. Decimals become floats, unless that would change
    a value or `exact` is set: then they are Arrow decimals, or without pyarrow, `Decimal` objects.
    """
    import pandas

    table = _table(result)
    columns = {index: _series(kind, values, exact) for index, (kind, values) in enumerate(_columns(table, rows))}
    return pandas.DataFrame(columns, copy=False).set_axis(table["column_names"], axis="columns")


def to_arrow(result: RunSqlResult | Table, rows: pyarrow.Table | None = None) -> pyarrow.Table:
    """Return the result's table for Arrow. A column that no type holds, such as JSON of mixed shapes, becomes text."""
    import pyarrow

    table = _table(result)
    return pyarrow.Table.from_arrays([_array(*each) for each in _columns(table, rows)], names=table["column_names"])


def _array(kind: str, values: Any) -> Any:
    import pyarrow

    try:
        return pyarrow.array(values, _ARROW_TYPES.get(kind)) if isinstance(values, list) else values
    except (pyarrow.ArrowException, OverflowError, TypeError):
        return pyarrow.array([_as_text(value) for value in values], "string")


def _series(kind: str, values: Any, exact: bool) -> pandas.Series:
    import pandas

    if kind == "decimal" and not exact and (floats := _as_floats(values)) is not None:
        kind, values = "float", floats
    if kind == "decimal" and find_spec("pyarrow") and str((array := _array(kind, values)).type).startswith("decimal"):
        return pandas.Series(array, dtype=pandas.ArrowDtype(array.type))
    dtype = None if kind == "timestamp" else _PANDAS_TYPES.get(kind, object)
    if isinstance(values, list):
        return pandas.Series(values if exact or kind != "other" else list(map(_with_floats, values)), dtype=dtype)
    return values.to_pandas(types_mapper=lambda _: pandas.api.types.pandas_dtype(dtype) if kind in _NULLABLE else None)


def _as_floats(decimals: Any) -> Any:
    """Return the decimals as floats, or None unless each float prints as its decimal does."""
    if isinstance(decimals, list):
        floats = list(map(_with_floats, decimals))
        return None if any(isinstance(value, Decimal) for value in floats) else floats
    from pyarrow import compute, decimal128

    largest, scale = compute.max(compute.abs(decimals)).as_py() or 0, decimals.type.scale
    if largest * 10**scale >= 10**15 or not 0 <= scale <= 22:
        return _as_floats(decimals.to_pylist())
    # Arrow's own cast can miss the nearest float. One division of two exact floats cannot.
    whole = decimals.cast(decimal128(38, scale)).combine_chunks().view(decimal128(38, 0))
    return compute.divide(whole.cast("int64").cast("float64"), float(10**scale))


def _with_floats(value: Any) -> Any:
    """Return the value with a float in place of each decimal in it that a float holds."""
    if isinstance(value, Decimal):
        return number if Decimal(repr(number := float(value))) == value or value.is_nan() else value
    if isinstance(value, dict):
        return {key: _with_floats(item) for key, item in value.items()}
    return list(map(_with_floats, value)) if isinstance(value, list) else value


def _table(result: RunSqlResult | Table) -> Table:
    return cast("Table", result.get("table", result))


def _columns(table: Table, rows: pyarrow.Table | None) -> Iterator[tuple[str, Any]]:
    """Yield each column's kind, with its values as a list, or as an Arrow array that has the kind's type."""
    for index, column_type in enumerate(table["column_types"]):
        type_ = re.sub(r"\(.*\)", "", column_type.lower())
        if rows is None:
            values = list(map(itemgetter(index), table["rows"]))
        elif not isinstance(values := _from_arrow(kind := _kind(type_)[0], rows.column(index)), list):
            yield kind, values
            continue
        try:
            yield _typed(type_, values)
        except ValueError:  # Such as the date `infinity`, which stays as it came, with the rest of its column.
            yield "other", values


def _from_arrow(kind: str, column: pyarrow.ChunkedArray) -> Any:
    """Return the column in the Arrow type of its kind, or else a list of its values as JSON would have had them."""
    import pyarrow
    from pyarrow import compute

    sent = str(column.type)
    if kind in ("date", "timestamp") and sent.startswith(kind):
        ticks = column.cast(f"int{column.type.bit_width}")
        end = 2 ** (column.type.bit_width - 1) - 1  # DuckDB's `infinity`.
        if compute.max(compute.abs(ticks)).as_py() == end:
            words = {end: "Infinity", -end: "-Infinity", None: None}
            return [
                words[t] if t in words else column[at].as_py().isoformat() for at, t in enumerate(ticks.to_pylist())
            ]
        return column.cast(pyarrow.timestamp("us", column.type.tz and "UTC")) if kind == "timestamp" else column
    if kind == "decimal" and sent.startswith(kind):
        return column
    if kind in _ARROW_TYPES and kind not in ("date", "time"):
        with suppress(pyarrow.ArrowInvalid):  # By way of text, a single-precision 0.1 stays 0.1.
            return (column.cast("string") if sent == "float" else column).cast(_ARROW_TYPES[kind])
    return [value and int(value) for value in column.to_pylist()] if kind == "integer" else column.to_pylist()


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
