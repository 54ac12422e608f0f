"""Checks what a driver gives, and puts it in the form that every warehouse loads without loss."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

import msgspec

from rpc_server.adapters.transfer import INTEGERS, Field, Row
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError

_AS_THEY_ARE = INTEGERS | {"BOOLEAN", "DOUBLE", "VARCHAR", "BLOB"}
_ROWS_BETWEEN_CHECKS = 1000
_encode = msgspec.json.Encoder(decimal_format="number").encode


def checked_fields(fields: Iterable[Field]) -> list[Field]:
    """Return the fields, each type in its one spelling.

    A type goes into SQL, so it has to be a type and nothing else.
    """
    checked = [
        each if each.native or each.type in _AS_THEY_ARE else Field(each.name, _spelled(each)) for each in fields
    ]
    if not checked:
        raise DatabaseError("it has no columns.")
    return checked


def _spelled(field: Field) -> str:
    import duckdb

    if field.type.upper() in ("DECIMAL", "NUMERIC"):
        raise DatabaseError(f"the column '{field.name}' needs sizes in its type, as in DECIMAL(18,2).")
    try:
        return "JSON" if field.type.upper() == "JSON" else str(duckdb.sqltype(field.type))
    except duckdb.Error:
        raise DatabaseError(f"the column '{field.name}' has the type '{field.type}', which is unknown.") from None


def plain(rows: Iterable[Row], fields: Sequence[Field], scope: Scope) -> Generator[Row]:
    """Yield the rows, with text in place of each value that a warehouse's client might round or misread."""
    writers = [(index, _writer(field)) for index, field in enumerate(fields) if field.kind not in _AS_THEY_ARE]
    for count, row in enumerate(rows):
        if not count % _ROWS_BETWEEN_CHECKS:
            scope.check()
        if len(row) != len(fields):
            raise DatabaseError(f"its driver gave a row of {len(row)} values for {len(fields)} columns.")
        if writers:
            row = list(row)
            for index, write in writers:
                if (value := row[index]) is not None and not isinstance(value, str):
                    row[index] = write(value)
        yield row


def _writer(field: Field) -> Callable[[Any], str]:
    if field.kind in ("NESTED", "JSON"):
        return lambda value: _encode(value).decode()
    return _instant if field.kind == "TIMESTAMP WITH TIME ZONE" else _text


def _instant(value: datetime) -> str:
    """Return a time as text. One with no zone is in UTC, whatever the warehouse's own zone is."""
    return str(value if value.tzinfo else value.replace(tzinfo=UTC))


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        return f"{value.days} days {value.seconds} seconds {value.microseconds} microseconds"
    return format(value, "f") if isinstance(value, Decimal) else str(value)
