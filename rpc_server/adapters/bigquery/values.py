"""Rows as the REST API sends them, where every value is text, as exact Python values.

The client's own rows would not do: they turn an interval of 100 hours into days.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from msgspec import Raw, json

from rpc_server.adapters import iso8601
from rpc_server.adapters.bigquery.relation import BigQueryColumn
from rpc_server.adapters.encoding import plain
from rpc_server.adapters.results import Batch

Reader = Callable[[Any], Any]

_EPOCH = datetime.fromtimestamp(0, UTC)
_INTERVAL = re.compile(r"(-?)(\d+)-(\d+) (-?\d+) (-?\d+):(\d+):(\d+)(\.\d*[1-9])?\.?0*")


def _timestamp(microseconds: str) -> datetime:
    return _EPOCH + timedelta(microseconds=int(microseconds))


def _interval(text: str) -> str:
    if not (match := _INTERVAL.fullmatch(text)):
        return text
    return iso8601.duration("{0}{1} years {0}{2} months {3} days {4}:{5:0>2}:{6:0>2}{7}".format(*match.groups("")))


def _timestamp_range(text: str) -> str:
    return re.sub(r"-?\d+", lambda bound: _timestamp(bound[0]).isoformat(), text)


_READERS: dict[str, Reader] = {
    "INT64": int,
    "FLOAT64": float,
    "NUMERIC": Decimal,
    "BIGNUMERIC": Decimal,
    "BOOLEAN": lambda text: text.lower() == "true",
    "BYTES": base64.b64decode,
    "DATE": date.fromisoformat,
    "TIME": time.fromisoformat,
    "DATETIME": datetime.fromisoformat,
    "TIMESTAMP": _timestamp,
    "INTERVAL": _interval,
    "RANGE<TIMESTAMP>": _timestamp_range,
}


def row_reader(columns: Sequence[BigQueryColumn], *, for_json: bool) -> Callable[[Iterable[Any]], Batch]:
    """Return what reads a page's rows. With `for_json`, a JSON value stays JSON, digit for digit."""
    read = _cells_reader(columns, {**_READERS, "JSON": Raw} if for_json else _READERS)
    return lambda rows: list(map(read, rows))


def _cells_reader(columns: Sequence[BigQueryColumn], readers: dict[str, Reader]) -> Reader:
    own = [_reader(column, readers) for column in columns]
    return lambda row: tuple(
        [None if (value := cell["v"]) is None else read(value) for read, cell in zip(own, row["f"], strict=True)]
    )


def _reader(column: BigQueryColumn, readers: dict[str, Reader]) -> Reader:
    names, cells = [field.name for field in column.fields], _cells_reader(column.fields, readers)

    def struct(row: Any) -> dict[str, Any]:
        return dict(zip(names, cells(row), strict=True))

    read = struct if column.fields else readers.get(column.dtype, str)
    if column.mode == "REPEATED":
        return lambda items: [None if item["v"] is None else read(item["v"]) for item in items]
    return read


def row_writer(types: Mapping[str, str]) -> Callable[[Sequence[Any]], bytes]:
    """Return what writes a row as a line of JSON for a load job. `types` has each column's, by name."""

    def written(value: Any, type_: str) -> Any:
        if not isinstance(value, str):
            return plain(value)
        return json.decode(value, type=Raw) if type_ == "JSON" else value

    def write(row: Sequence[Any]) -> bytes:
        cells = {name: written(value, type_) for (name, type_), value in zip(types.items(), row, strict=True)}
        return json.encode(cells) + b"\n"

    return write
