"""Finds the column names and the subqueries in an expression."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

# Nothing under these is a column, or else it follows rules of its own.
_OPAQUE = (exp.Columns, exp.Star, exp.DataType, exp.Literal, exp.Identifier, exp.JSONPath, exp.Table)
# Bare words that functions take as a unit or a type.
_KEYWORD_ARGUMENTS = frozenset(
    unit + plural
    for unit in (
        *("millennium", "century", "decade", "year", "quarter", "month", "week", "day", "dayofweek", "dayofyear"),
        *("hour", "minute", "second", "millisecond", "microsecond", "nanosecond", "epoch", "dow", "doy"),
    )
    for plural in ("", "s")
)


def references(root: exp.Expr) -> Iterator[exp.Column | exp.Query]:
    """Yield the columns that an expression reads itself, `t.*` included, and its subqueries.

    A lambda's parameters are neither.
    """
    pending: list[tuple[exp.Expr, frozenset[str]]] = [(root, frozenset())]
    while pending:
        node, bound = pending.pop()
        if isinstance(node, exp.Column):
            if isinstance(node.this, exp.Identifier | exp.Star) and not (bound and node.parts[0].name.lower() in bound):
                yield node
        elif isinstance(node, exp.Query):
            yield node
        elif not isinstance(node, _OPAQUE):
            bound = bound.union(_parameters(node))
            pending += [(child, bound) for child in node.iter_expressions() if not _is_label(child, node)]


def _parameters(node: exp.Expr) -> Iterator[str]:
    if isinstance(node, exp.Lambda):
        declared = node.expressions
    elif isinstance(node, exp.Comprehension):
        declared = [node.expression, node.args.get("position")]
    elif isinstance(node, exp.JSONExtract) and not isinstance(node.expression, exp.JSONPath | exp.Literal):
        # In parentheses, sqlglot reads the lambda `x -> f(x)` as the JSON operator.
        declared = [node.this]
    else:
        return
    for each in filter(None, declared):
        yield from (name.name.lower() for name in each.find_all(exp.Identifier))


def _is_label(child: exp.Expr, parent: exp.Expr) -> bool:
    """Whether what sqlglot read as a column is a keyword, a collation or the name of an argument."""
    if not isinstance(child, exp.Column):
        return False
    if isinstance(parent, exp.PropertyEQ | exp.Kwarg):
        return child.arg_key == "this"
    if isinstance(parent, exp.Collate | exp.Dot | exp.Is):
        return child.arg_key == "expression"
    takes_keywords = isinstance(parent, exp.Anonymous) or child.arg_key == "unit"
    return takes_keywords and not child.table and child.name.lower() in _KEYWORD_ARGUMENTS
