"""Keeps the meaning of a comparison on a column that is staged as text, but does not compare as text in its source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from rpc_server.adapters.dialect import Dialect
from rpc_server.adapters.transfer import Field
from rpc_server.errors import DatabaseError

_ORDERED = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.Ordered)
_COMPARISONS = (*_ORDERED, exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Like)


def with_source_comparisons(sql: str, name: str, fields: Sequence[Field], dialect: Dialect) -> str:
    """Return the SQL with a sort key around each operand of such a comparison, as in `lower(email) = lower('A')`."""
    special = {field.name.casefold(): field for field in fields if field.compares_as}
    try:
        scopes = [scope for tree in sqlglot.parse(sql, dialect.name) if tree for scope in traverse_scope(tree)]
    except (sqlglot.errors.SqlglotError, RecursionError):
        return sql
    keys = {_span(operand): field for scope in scopes for operand, field in _operands(scope, name, special)}
    for (start, end), field in sorted(keys.items(), key=lambda item: item[0], reverse=True):
        sql = sql[:start] + _key(sql[start:end], field, dialect) + sql[end:]
    return sql


def _operands(scope: Scope, name: str, special: dict[str, Field]) -> Iterator[tuple[exp.Expr, Field]]:
    """Yield the operands that compare by a column's own rule.

    As in PostgreSQL, a column's rule holds against constants and its like, and not against other text.
    """

    def field_of(operand: exp.Expr) -> Field | None:
        is_column = isinstance(operand, exp.Column)
        return special.get(_origin(scope, operand.name, operand.text("table"), name) or "") if is_column else None

    for comparison in scope.find_all(*_COMPARISONS):
        operands = [each.unnest() for each in comparison.iter_expressions() if not isinstance(each, exp.Null)]
        columns = [field_of(each) for each in operands if not each.is_string]
        if (
            not columns
            or not (field := columns[0])
            or any(not f or f.compares_as != field.compares_as for f in columns)
        ):
            continue
        if isinstance(comparison, exp.Ordered) and not _sorts_by_input(operands[0], scope.expression):
            continue
        if isinstance(labels := field.compares_as, tuple):
            if not isinstance(comparison, _ORDERED):
                continue
            for wrong in (each.name for each in operands if each.is_string and each.name not in labels):
                raise DatabaseError(f"'{wrong}' is not a value of the enum '{field.name}': {', '.join(labels)}.")
        if field.compares_as != "padded" or not isinstance(comparison, exp.Like):
            yield from ((operand, field) for operand in operands)


def _sorts_by_input(column: exp.Expr, query: exp.Expr) -> bool:
    """Return whether an expression may take the column's place in `order by`."""
    aliases = {each.alias.casefold() for each in query.expressions}
    return not query.args.get("distinct") and column.name.casefold() not in aliases


def _origin(scope: Scope, column: str, qualifier: str, name: str) -> str | None:
    """Return the column of the table `name` that this one is, through any CTEs and subqueries that only hand it on."""
    for alias, (_, source) in scope.selected_sources.items():
        if qualifier and alias.casefold() != qualifier.casefold():
            continue
        if isinstance(source, exp.Table):
            if source.name == name:
                return column.casefold()
        elif isinstance(source.expression, exp.Select) and not source.outer_columns:
            for output in source.expression.expressions:
                inner = output.unalias()
                is_it = isinstance(inner, exp.Column) and output.alias_or_name.casefold() == column.casefold()
                is_star = inner.is_star and not any((inner.find(exp.Star) or inner).args.values())
                wanted = column if is_star else inner.name
                if (is_it or is_star) and (found := _origin(source, wanted, inner.text("table"), name)):
                    return found
    return None


def _span(operand: exp.Expr) -> tuple[int, int]:
    parts = operand.parts if isinstance(operand, exp.Column) else [operand]
    return parts[0].meta["start"], parts[-1].meta["end"] + 1


def _key(operand: str, field: Field, dialect: Dialect) -> str:
    if isinstance(field.compares_as, tuple):
        places = " ".join(f"when {dialect.literal(label)} then {at}" for at, label in enumerate(field.compares_as))
        return f"(case {operand} {places} end)"
    return f"{'lower' if field.compares_as == 'caseless' else 'rtrim'}({operand})"
