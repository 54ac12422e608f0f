"""A unit test's rows as SQL, typed like the relation that they stand for."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import MAX_PREC, Context, Decimal, InvalidOperation
from typing import Any

from rpc_server.adapters import Column
from rpc_server.context.node import NodeContext
from rpc_server.errors import CompilationError

# A cast to a text type of a stated length would cut a longer value short without a word.
_TEXT_LENGTH = re.compile(r"(?i)^(character varying|varchar)\(\d+\)$")

_FIXED_TEXT = re.compile(r"(?i)char(?:acter)?\(\d+\)")
_EXACT_NUMBER = re.compile(
    r"(?i)u?(?:tiny|small|big|huge)?int(?:eger)?\d*|(?:numeric|decimal|number)\(\d+(?:,\s*(?P<scale>\d+))?\)"
)
_TIME_OF_DAY = re.compile(r"\d[T ][0:.]*[1-9]")
_FRACTION_DIGITS = re.compile(r"(?i)^(time(?:stamp)?)(?:\([0-5]\)|_m?s$)")

Rows = Sequence[Mapping[str, Any]]


def named_columns(rows: Rows, columns: Sequence[Column], owner: str) -> list[Column]:
    """Return those of `columns` that the rows mention, in any letter case.

    `owner` says whose rows they are, for errors.
    """
    known = {column.name.lower(): column for column in columns}
    mentioned = dict.fromkeys(str(name).lower() for row in rows for name in row)
    if unknown := [name for name in mentioned if name not in known]:
        raise CompilationError(f"Invalid column name '{unknown[0]}' in {owner}. The columns are: {', '.join(known)}.")
    return [known[name] for name in mentioned]


def rows_sql(rows: Rows, columns: Sequence[Column], context: NodeContext, *, exact: bool = False) -> str:
    """Return a query that gives the rows, with null wherever a row leaves a column out.

    With `exact`, a value that its column's type would round or cut short gets a type that holds it.
    """

    def select(row: Mapping[str, Any]) -> str:
        values = {str(name).lower(): value for name, value in row.items()}
        cells = []
        for column in columns:
            value = values.get(column.name.lower())
            dtype = _holding(str(value).strip(), column.dtype, context) if exact else column.dtype
            cells.append(f"{_typed(value, dtype, context)} as {column.quoted}")
        return f"select {', '.join(cells)}"

    return "\nunion all\n".join(map(select, rows)) if rows else f"{select({})} limit 0"


def _holding(value: str, dtype: str, context: NodeContext) -> str:
    """Return `dtype`, or a wider type if a cast to `dtype` would change the value."""
    if number := _EXACT_NUMBER.fullmatch(dtype):
        with suppress(InvalidOperation):
            _, digits, exponent = Decimal(value).normalize(Context(MAX_PREC)).as_tuple()
            if isinstance(exponent, int) and -exponent > int(number["scale"] or 0):
                return f"decimal({max(len(digits), -exponent)},{-exponent})"
    if dtype.lower() == "date" and _TIME_OF_DAY.search(value):
        return context.adapter.statements.seed_types["timestamp"]
    if _FIXED_TEXT.fullmatch(dtype):
        return f"character({max(len(value), 1)})"
    return _FRACTION_DIGITS.sub(r"\1", dtype)


def _typed(value: object, dtype: str, context: NodeContext) -> str:
    literal: object
    if value is None:
        literal = "null"
    elif isinstance(value, list | dict) and "json" in dtype.lower():
        literal = context.adapter.literal(json.dumps(value, default=str))
    elif isinstance(value, int | float | list | dict):
        literal = value if isinstance(value, list) else str(value)  # An adapter may cast a list item by item.
    else:
        literal = context.adapter.literal(str(value))
    return str(context.call_macro("safe_cast", literal, _TEXT_LENGTH.sub(r"\1", dtype))).strip()
