"""A unit test's rows as SQL, typed like the relation that they stand for."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from rpc_server.adapters import Column
from rpc_server.context.node import NodeContext
from rpc_server.errors import CompilationError

# A cast to a text type of a stated length would cut a longer value short without a word.
_TEXT_LENGTH = re.compile(r"(?i)^(character varying|varchar)\(\d+\)$")

Rows = Sequence[Mapping[str, Any]]


def named_columns(rows: Rows, columns: Sequence[Column], owner: str) -> list[Column]:
    """Those of `columns` that the rows mention, in any letter case. `owner` says whose rows they are, for errors."""
    known = {column.name.lower(): column for column in columns}
    mentioned = dict.fromkeys(str(name).lower() for row in rows for name in row)
    if unknown := [name for name in mentioned if name not in known]:
        raise CompilationError(f"Invalid column name '{unknown[0]}' in {owner}. The columns are: {', '.join(known)}.")
    return [known[name] for name in mentioned]


def rows_sql(rows: Rows, columns: Sequence[Column], context: NodeContext) -> str:
    """A query that gives the rows, with null wherever a row leaves a column out."""
    if not rows:
        return _select({}, columns, context) + " limit 0"
    return "\nunion all\n".join(_select(row, columns, context) for row in rows)


def _select(row: Mapping[str, Any], columns: Sequence[Column], context: NodeContext) -> str:
    values = {str(name).lower(): value for name, value in row.items()}
    return "select " + ", ".join(
        f"{_typed(values.get(column.name.lower()), column.dtype, context)} as {column.quoted}" for column in columns
    )


def _typed(value: object, dtype: str, context: NodeContext) -> str:
    if value is None:
        literal = "null"
    elif isinstance(value, list | dict) and "json" in dtype.lower():
        literal = context.adapter.literal(json.dumps(value, default=str))
    elif isinstance(value, int | float | list | dict):
        literal = str(value)
    else:
        literal = context.adapter.literal(str(value))
    return str(context.call_macro("safe_cast", literal, _TEXT_LENGTH.sub(r"\1", dtype))).strip()
