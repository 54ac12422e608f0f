"""Runs a method of agate's own tables on one of ours. It takes 0.1 s to import, so only such a call loads it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import agate

from rpc_server.errors import CompilationError


class Integer(agate.DataType):  # type: ignore[misc]
    """dbt's type for whole numbers, which agate would turn into decimals."""

    def cast(self, value: Any) -> Any:
        return value

    def jsonify(self, value: Any) -> Any:
        return value


_TYPES = {
    "integer": Integer(),
    "number": agate.Number(),
    "date": agate.Date(),
    "datetime": agate.DateTime(),
    "boolean": agate.Boolean(),
    "text": agate.Text(cast_nulls=False),
}


def table(names: Sequence[str], kinds: Iterable[str], rows: Iterable[Sequence[Any]], row_names: Any) -> Any:
    """Return an agate table of these rows, whose columns have the given kinds of value."""
    return agate.Table(list(map(tuple, rows)), names, [_TYPES[kind] for kind in kinds], row_names)


def call(subject: Any, method: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Return what a method of an agate table or table set returns."""
    try:
        return getattr(subject, method)(*args, **kwargs)
    except (agate.DataTypeError, agate.CastError, KeyError) as error:
        raise CompilationError(f"The table's {method}() failed with {type(error).__name__}: {error}") from None


Table, TableSet, Row = agate.Table, agate.TableSet, agate.Row
