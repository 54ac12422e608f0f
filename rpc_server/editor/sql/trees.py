"""What one part of a syntax tree says by itself: the columns and subqueries in it, and the names that it gives."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from rpc_server.editor.sql.grammar import Grammar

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


def sides_of(query: exp.SetOperation) -> list[exp.Expr]:
    """Return the queries that a chain of one operator combines.

    Generated SQL has chains too long to recurse through.
    """
    sides, left = [query.expression], query.this
    while (
        type(left) is type(query)
        and left.args.get("by_name") == query.args.get("by_name")
        and not left.args.get("with_")
    ):
        sides.append(left.expression)
        left = left.this
    return [left, *reversed(sides)]


def is_join(node: exp.Expr) -> bool:
    """Return whether what is in a pair of parentheses is FROM items rather than a query."""
    while isinstance(node, exp.Subquery) and not (node.alias or node.args.get("joins")):
        node = node.this
    return isinstance(node, exp.Table | exp.Subquery)


def alias_of(item: exp.Expr, grammar: Grammar) -> str:
    """Return the key of a FROM item's alias, or nothing."""
    alias = item.args.get("alias")
    return grammar.key_of(alias.this) if alias and alias.this else ""


def column_aliases(item: exp.Expr, grammar: Grammar) -> list[str]:
    """Return the `a` and `b` of an alias `t(a, b)`."""
    alias = item.args.get("alias")
    columns = alias.columns if isinstance(alias, exp.TableAlias) else ()
    return [grammar.stored(each.this if isinstance(each, exp.ColumnDef) else each) for each in columns]


def default_name(value: exp.Expr, grammar: Grammar) -> str | None:
    """Return the name of a value that has no alias: empty if it cannot be typed bare, None if it is not known."""
    by_text = grammar.dialect.names_by_text
    while isinstance(value, exp.Cast) and not by_text:
        value = value.this
    if isinstance(value, exp.Column):
        return grammar.stored(value.this)
    if isinstance(value, exp.Dot) and isinstance(value.expression, exp.Identifier):
        return grammar.stored(value.expression)
    computed = isinstance(value, exp.AggFunc | exp.Case | exp.Window | exp.Add | exp.Sub | exp.Mul | exp.Div)
    return "" if value.is_number or (computed and by_text) else None


def may_spread(value: exp.Expr, grammar: Grammar) -> bool:
    """Return whether an item of a select list, other than a `*`, may give several columns."""
    unnests = grammar.dialect.unnests_structs and isinstance(value, exp.Explode | exp.Unnest)
    return unnests or isinstance(value, exp.Aliases) or value.find(exp.Columns) is not None
