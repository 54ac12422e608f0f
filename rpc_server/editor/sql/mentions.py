"""Lists every place where a parsed query names a column, with the names that are visible there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from rpc_server.editor.sql.binder import Binder
from rpc_server.editor.sql.scopes import FromItem, QueryScope
from rpc_server.editor.sql.shapes import InferredColumn
from rpc_server.editor.sql.trees import references, sides_of

# Each clause with the use that it makes of a column. In the first group, only an alias hides a table's column.
_GROUPING = {"group": "group", "having": "filter"}
# In these, every name of the select list does.
_AFTER_SELECT = {"qualify": "filter", "distinct": "group", "windows": "select"}
_AFTER_SELECT |= dict.fromkeys(("order", "sort", "cluster", "distribute"), "order")


class Mention(NamedTuple):
    """One place where a query names a column, and for what use."""

    # "select", "filter", "join", "group" or "order".
    use: str
    # A column, which may be `t.*`, or a name in a USING list. That comes once for each side of its join.
    node: exp.Expr
    scope: QueryScope
    # False where the name may be something other than a column, such as an option of a table function.
    certain: bool = True

    def columns(self, binder: Binder) -> list[InferredColumn]:
        """Return the columns that are read. A `t.*` of a select list needs none in particular."""
        if not isinstance(self.node, exp.Column):
            return self.scope.resolve([binder.grammar.key_of(self.node)])
        spreads = self.node.is_star and isinstance(self.node.parent, exp.Select)
        return [] if spreads else binder.resolve(self.node, self.scope)


def mentions(query: exp.Expr, binder: Binder) -> Iterator[Mention]:
    """Yield the columns that a query names, in all of its clauses, CTEs and subqueries."""
    return _Walk(binder).query(query, QueryScope())


class _Walk:
    def __init__(self, binder: Binder) -> None:
        self._binder = binder
        self._grammar = binder.grammar

    def query(self, query: exp.Expr, around: QueryScope) -> Iterator[Mention]:
        base, bodies = self._binder.enter(query, around)
        for body, scope in bodies:
            yield from self.query(body, scope)
        if isinstance(query, exp.Select):
            # MATCH_RECOGNIZE and CONNECT BY bring in names that no table has.
            special = query.args.get("match") or query.args.get("connect")
            yield from _uncertain(self._select(query, base)) if special else self._select(query, base)
        elif isinstance(query, exp.SetOperation):
            for side in sides_of(query):
                yield from self.query(side, base)
        elif isinstance(query, exp.Subquery):
            yield from self.query(query.this, base)

    def _select(self, select: exp.Select, base: QueryScope) -> Iterator[Mention]:
        clause = self._binder.from_clause(select, base)
        scope = clause.scope(base)
        items = self._binder.projections(select, scope)
        aliases = self._aliases(select, scope)
        lateral = aliases if self._grammar.dialect.lateral_aliases else {}
        for part, seen in clause.parts:
            if isinstance(part.parent, exp.Join) and part.arg_key == "on":
                yield from self._expression("join", part, replace(seen, aliases=lateral))
            elif isinstance(part, exp.Query):
                yield from self.query(part, seen)
            else:
                yield from self._expression("select", part, seen)
        for call, seen in clause.calls:
            yield from _uncertain(self._expression("select", call, seen))
        for names, *sides in clause.usings:
            yield from (Mention("join", name, QueryScope(sources=side)) for name in names for side in sides)
        for item, seen, _ in items:
            yield from self._item("select", item, seen)
        for item, seen in self._grouped_by_position(select, [item[:2] for item in items]):
            yield from _uncertain(self._item("group", item, seen))
        yield from self._clauses(select, {"where": "filter"}, replace(scope, aliases=lateral))
        yield from self._clauses(select, _GROUPING, replace(scope, aliases=aliases, aliases_first=True))
        if any(select.args.get(name) for name in _AFTER_SELECT):
            output = self._binder.shape(select, base)
            # The output may have a name that nobody wrote, as `count` is PostgreSQL's for `count(*)`.
            sources = [*scope.sources, FromItem("", lambda: output)]
            rivals = scope.rivals if output.complete and all(each.sure for each in output.columns.values()) else ()
            after = replace(scope, sources=sources, rivals=rivals, aliases=aliases | output.columns, aliases_first=True)
            yield from self._clauses(select, _AFTER_SELECT, after)

    def _aliases(self, select: exp.Select, scope: QueryScope) -> dict[str, InferredColumn]:
        """Return every name that the select list introduces, with those of a `*`'s RENAME."""
        stars = [item if isinstance(item, exp.Star) else item.this for item in select.expressions if item.is_star]
        items = [*select.expressions, *(each for star in stars for each in star.args.get("rename") or ())]
        named: list[tuple[exp.Expr, exp.Expr]]
        named = [(item.args["alias"], item) for item in items if isinstance(item, exp.Alias)]
        named += [(name, item) for item in items if isinstance(item, exp.Aliases) for name in item.expressions]
        return {
            self._grammar.key_of(name): InferredColumn(name.name, inputs=(partial(self._binder.inputs, item, scope),))
            for name, item in named
        }

    def _grouped_by_position(
        self, select: exp.Select, items: list[tuple[exp.Expr, QueryScope]]
    ) -> list[tuple[exp.Expr, QueryScope]]:
        """Return the items of the select list that `group by 1, 2` or `group by all` means."""
        if not (group := select.args.get("group")):
            return []
        if group.args.get("all"):
            return [each for each in items if not each[0].find(exp.AggFunc)]
        positions = {int(each.name) for each in group.expressions if isinstance(each, exp.Literal) and each.is_int}
        return [each for at, each in enumerate(items, 1) if at in positions]

    def _clauses(self, select: exp.Select, uses: dict[str, str], scope: QueryScope) -> Iterator[Mention]:
        for name, use in uses.items():
            if value := select.args.get(name):
                for part in value if isinstance(value, list) else [value]:
                    yield from self._expression(use, part, scope)

    def _item(self, use: str, item: exp.Expr, scope: QueryScope) -> Iterator[Mention]:
        yield from self._expression(use, item, scope)
        star = item.this if isinstance(item, exp.Column) else item
        if isinstance(star, exp.Star):
            renamed = [each.this for each in star.args.get("rename") or () if isinstance(each, exp.Alias)]
            # The names after `struct.*` are those of fields.
            of_table = star is item or scope.named(self._grammar.key_of(item.args["table"]))
            for part in (*(star.args.get("except_") or ()), *(star.args.get("replace") or ()), *renamed):
                found = self._expression(use, part, replace(scope, rivals=()))
                yield from found if of_table else _uncertain(found)

    def _expression(self, use: str, expression: exp.Expr, scope: QueryScope) -> Iterator[Mention]:
        for found in references(expression):
            if isinstance(found, exp.Column):
                yield Mention(use, found, scope)
            else:
                inner = self.query(found, QueryScope(scope.ctes, scope))
                # What a subquery selects is used as the subquery is.
                yield from (each._replace(use=use) if each.use == "select" else each for each in inner)


def _uncertain(found: Iterable[Mention]) -> Iterator[Mention]:
    return (each._replace(certain=False) for each in found)
