"""Finds the conditions of a `where` that mean the same to an outside system as to the warehouse."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from sqlglot import exp

from rpc_server.adapters.transfer import INTEGERS, Constant, Field, Filter

#: A longer `in` list stays in the warehouse.
MAX_PUSHED_VALUES = 1000

_SIGNS: dict[type, tuple[str, str]] = {
    # With the column on the left, and on the right.
    exp.EQ: ("in", "in"),
    exp.NEQ: ("<>", "<>"),
    exp.LT: ("<", ">"),
    exp.LTE: ("<=", ">="),
    exp.GT: (">", "<"),
    exp.GTE: (">=", "<="),
}
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_DECIMAL = re.compile(r"-?[0-9]{1,12}(?:\.[0-9]{1,6})?")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_MOMENT = re.compile(rf"{_DAY.pattern}(?: [0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}})?")
# Engines disagree on backslashes, and one of them replaces `${name}`.
_PLAIN_TEXT = re.compile(r"[^\\$\0'\"]*")


@dataclass(frozen=True)
class PushdownRules:
    """How the warehouse reads a statement."""

    dialect: str
    case_sensitive: bool
    exact_text: bool


def filters_in(table: exp.Table, fields: Sequence[Field], rules: PushdownRules) -> Iterator[Filter]:
    """Yield conditions that every row of this use of the table has to meet, to have any effect on the result.

    Taking a row from one side of an outer join can only add rows with nulls on that side. Every filter but `is null`
    is false for those, so the `where` that it came from drops them again.
    """
    select = table.parent_select
    if select is None or (where := select.args.get("where")) is None:
        return
    joins = select.args.get("joins") or []
    if select.args.get("sample") or select.args.get("connect") or not all(map(_is_ordinary, joins)):
        return
    # The bare name of a column in `using` stands for both sides at once.
    merged = {name.name.lower() for join in joins for name in join.args.get("using") or ()}
    for column, operator, operands in _comparisons(where.this):
        field = _field(column, table, fields, rules)
        if field is None or (not column.table and column.name.lower() in merged):
            continue
        if operator == "is null" and any(join.side for join in joins):
            continue
        # Text is never ordered or told apart outside, where a collation of its own could lose rows.
        if operands and field.kind == "VARCHAR" and not (operator == "in" and rules.exact_text):
            continue
        constants = tuple(value for each in operands if (value := _constant(each, field)) is not None)
        if len(constants) == len(operands) and field.kind not in ("NESTED", "JSON") and not _is_opaque(field):
            yield Filter(field.name, operator, constants)


def _is_opaque(field: Field) -> bool:
    return field.native == field.type


def _is_ordinary(join: exp.Join) -> bool:
    plain_side = isinstance(join.this, exp.Table | exp.Subquery) and not join.this.args.get("pivots")
    return (
        plain_side and not join.method and join.kind in ("", "INNER", "OUTER", "CROSS") and not join.args.get("pivots")
    )


def _comparisons(condition: exp.Expr) -> Iterator[tuple[exp.Column, str, Sequence[exp.Expr]]]:
    pending = [condition]
    while pending:
        part = pending.pop().unnest()
        negated = isinstance(part, exp.Not)
        inner = part.this.unnest() if negated else part
        left, right = inner.this, inner.args.get("expression")
        if isinstance(inner, exp.Is) and isinstance(left, exp.Column) and isinstance(right, exp.Null):
            yield left, "is not null" if negated != bool(inner.args.get("negate")) else "is null", ()
        elif isinstance(part, exp.And):
            pending += [part.left, part.right]
        elif type(part) in _SIGNS and right is not None:
            for column, sign, other in zip((left, right), _SIGNS[type(part)], (right, left), strict=True):
                if isinstance(column, exp.Column):
                    yield column, sign, [other]
        elif not isinstance(left, exp.Column):
            continue
        elif isinstance(part, exp.In) and 0 < len(part.expressions) <= MAX_PUSHED_VALUES:
            yield left, "in", part.expressions
        elif isinstance(part, exp.Between) and not part.args.get("symmetric"):
            yield left, ">=", [part.args["low"]]
            yield left, "<=", [part.args["high"]]


def _field(column: exp.Column, table: exp.Table, fields: Sequence[Field], rules: PushdownRules) -> Field | None:
    """Return the table's field that the column surely is.

    A bare name that another table has too is the warehouse's error.
    """

    def key(identifier: exp.Expr) -> str:
        return identifier.name if rules.case_sensitive and identifier.args.get("quoted") else identifier.name.lower()

    own = table.args["alias"].this if table.alias else table.this
    if not isinstance(column.this, exp.Identifier) or not column.name.isascii() or column.db:
        return None
    if column.table and key(column.args["table"]) != key(own):
        return None
    found = [
        field for field in fields if (field.name if rules.case_sensitive else field.name.lower()) == key(column.this)
    ]
    return found[0] if len(found) == 1 else None


def _constant(operand: exp.Expr, field: Field) -> Constant | None:
    """Return the operand's value, if it is a constant of the field's own kind, so that no engine has to convert
    either.
    """
    kind = field.kind
    if isinstance(operand, exp.Boolean):
        return operand.this if kind == "BOOLEAN" else None
    if isinstance(operand, exp.Cast) and kind == "DATE" and operand.is_type("date"):
        operand = operand.this
    if operand.is_number:
        text = operand.sql()
        if kind in INTEGERS and _INTEGER.fullmatch(text):
            return int(text)
        return Decimal(text) if kind == "DECIMAL" and _DECIMAL.fullmatch(text) else None
    if operand.is_string:
        with suppress(ValueError):
            if kind == "DATE" and _DAY.fullmatch(operand.name):
                return date.fromisoformat(operand.name)
            if kind == "TIMESTAMP" and _MOMENT.fullmatch(operand.name):
                return datetime.fromisoformat(operand.name)
        return operand.name if kind == "VARCHAR" and _PLAIN_TEXT.fullmatch(operand.name) else None
    return None
