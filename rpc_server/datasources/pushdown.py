"""Which columns and rows of an outside table a statement needs.

The statement runs unchanged over what is staged, so too much is only slower. Anything in doubt is therefore needed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

import sqlglot
from sqlglot import exp

from rpc_server.adapters.transfer import Field
from rpc_server.datasources.conditions import PushdownRules, filters_in
from rpc_server.datasources.scan_request import ScanRequest

#: A longer statement is not analysed, since parsing it could cost more than reading the whole table.
MAX_ANALYSED_CHARACTERS = 200_000
#: A greater limit is not passed on, since a table copies faster whole than row by row.
MAX_PUSHED_LIMIT = 50_000

# These reach columns without naming them.
_UNNAMED_READS = (exp.Columns, exp.Pivot, exp.PositionalColumn, exp.Command, exp.Summarize, exp.TableFromRows)
_BY_TEXT = re.compile(r"\b(?:query|query_table|identifier|execute|table)\s*\(|\btable\s+(?!\S+\s+as\b)", re.IGNORECASE)
_WRITES = (exp.Insert, exp.Update, exp.Delete, exp.Merge)


def scan_request_for(
    sql: str, name: str, fields: Sequence[Field], rules: PushdownRules, limit: int | None = None
) -> ScanRequest:
    """Return what one statement needs of the table that it calls `name`, if at most `limit` rows of it are read."""
    everything = ScanRequest(tuple(fields))
    if (tree := _parsed(sql, rules.dialect)) is None:
        return everything
    uses = [table for table in tree.find_all(exp.Table) if table.name == name]
    named = sum(1 for identifier in tree.find_all(exp.Identifier) if identifier.name == name)
    if not uses or named != sql.count(name) or not all(map(_is_plain, uses)):
        return everything
    if not (uses := [table for table in uses if not _yields_nothing(table)]):
        return ScanRequest((), limit=0)
    filters = frozenset.intersection(*(frozenset(filters_in(table, fields, rules)) for table in uses))
    request = ScanRequest(_needed_fields(tree, sql, name, fields), filters)
    return replace(request, limit=_enough_rows(tree, limit))


def _parsed(sql: str, dialect: str) -> exp.Expr | None:
    if len(sql) > MAX_ANALYSED_CHARACTERS:
        return None
    try:
        tree = sqlglot.parse_one(sql, dialect=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    return None if isinstance(tree, exp.Block) else tree


def _has_only(node: exp.Expr, *parts: str) -> bool:
    return all(key in parts for key, value in node.args.items() if value)


def _is_plain(source: exp.Expr) -> bool:
    """Return whether a table or a subquery is read by a select, under its own column names."""
    alias, clause = source.args.get("alias"), source.parent
    in_select = isinstance(clause, exp.From | exp.Join) and isinstance(clause.parent, exp.Select)
    return in_select and _has_only(source, "this", "alias") and not (alias and alias.columns)


def _ancestors(node: exp.Expr) -> Iterator[exp.Expr]:
    while node.parent is not None and not isinstance(node.parent, _WRITES):
        yield (node := node.parent)


def _limit_of(select: exp.Expr) -> int | None:
    limit = select.args.get("limit")
    if isinstance(limit, exp.Limit) and _has_only(limit, "expression") and limit.expression.is_int:
        return limit.expression.to_py()
    return None


def _yields_nothing(table: exp.Table) -> bool:
    return any(isinstance(node, exp.Select) and _limit_of(node) == 0 for node in _ancestors(table))


def _enough_rows(tree: exp.Expr, limit: int | None) -> int | None:
    """Return how many rows will do, or None. Only a bare `select columns from table` can take the first that come."""
    if not isinstance(tree, exp.Select) or not _has_only(tree, "expressions", "from_", "limit"):
        return None
    if tree.find(exp.Func, exp.Window, exp.Subquery) or len(list(tree.find_all(exp.Select))) > 1:
        return None
    if not all(isinstance(each.unalias(), exp.Column | exp.Star) for each in tree.expressions):
        return None
    own = _limit_of(tree)
    if own is None and tree.args.get("limit"):
        return None
    # One row past the caller's limit tells whether the result was cut.
    counts = [count for count in (own, None if limit is None else limit + 1) if count is not None]
    return min(counts) if counts and 0 <= min(counts) <= MAX_PUSHED_LIMIT else None


def _needed_fields(tree: exp.Expr, sql: str, name: str, fields: Sequence[Field]) -> tuple[Field, ...]:
    """Return the fields that the statement names, or all of them if something reads whole rows."""
    known = {field.name.casefold() for field in fields}
    if len(known) < len(fields):  # A warehouse may rename one of two columns that differ only in letter case.
        return tuple(fields)
    if tree.find(*_UNNAMED_READS) or _BY_TEXT.search(sql) or _reads_whole_rows(tree, name, known):
        return tuple(fields)
    words = set(re.findall(r"\w+", sql.casefold()))
    needed = tuple(field for field in fields if words.issuperset(re.findall(r"\w+", field.name.casefold())))
    return needed or (fields[0],)


def _reads_whole_rows(tree: exp.Expr, name: str, known: Set[str]) -> bool:
    """Return whether the table's rows are used whole, following each `select *` that only hands them on."""
    names = {name}
    pending: list[exp.Expr] = [table for table in tree.find_all(exp.Table) if table.name == name]
    while pending:
        if not _is_plain(source := pending.pop()):
            return True
        names.add(source.alias_or_name.casefold())
        select = source.parent_select
        assert select is not None
        if any(join.method == "NATURAL" for join in select.args.get("joins") or ()):
            return True
        stars = [star for star in select.find_all(exp.Star) if _may_reach(star, select, source)]
        if not stars:
            continue
        if not _hands_on(select, stars):
            return True
        if isinstance(holder := select.parent, exp.Subquery):
            pending.append(holder)
        elif not isinstance(holder, exp.CTE) or holder.alias_column_names or holder.alias.casefold() in names:
            return True
        else:
            names.add(key := holder.alias.casefold())
            pending += [table for table in tree.find_all(exp.Table) if table.name.casefold() == key]
    # `t` alone may be a whole row of the table t, and PostgreSQL reads `t.f` as the function call `f(t)`.
    columns = ((each.table.casefold(), each.name.casefold()) for each in tree.find_all(exp.Column) if not each.is_star)
    return any(column in names or (table in names and column not in known) for table, column in columns)


def _may_reach(star: exp.Star, select: exp.Select, source: exp.Expr) -> bool:
    if isinstance(column := star.parent, exp.Column) and column.table:
        return column.table.casefold() == source.alias_or_name.casefold() or bool(column.db)
    return star.parent_select is select and not isinstance(star.parent, exp.Count)


def _hands_on(select: exp.Select, stars: Sequence[exp.Star]) -> bool:
    """Whether the columns behind these stars leave the select under their own names, and decide nothing in it."""
    projected = all(star.parent is select or (star.parent and star.parent.parent is select) for star in stars)
    bare = all(_has_only(star) and isinstance(star.parent, exp.Select | exp.Column) for star in stars)
    # Beside other columns, a repeated name would be changed to one that the statement can use.
    alone = len(select.expressions) == 1 and not select.args.get("joins")
    return projected and bare and alone and _has_only(select, "expressions", "from_", "where", "with_")
