"""Gives a parsed query its scopes and its shape.

sqlglot's optimizer can do this too, but it rewrites the tree, costs several times a parse, and needs every table's
columns beforehand. Here a table is looked up only when a name depends on it, and may stay partly unknown.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from sqlglot import exp

from rpc_server.editor.dialects import Rules
from rpc_server.editor.references import references
from rpc_server.editor.scopes import EarlierAliases, FromItem, QueryScope
from rpc_server.editor.shapes import UNKNOWN, InferredColumn, Shape, by_name, by_position, renamed, shape_of

# The stored names of a table's database, schema and itself, as far as they are given.
TableName = tuple[str, ...]


@dataclass(slots=True)
class FromClause:
    sources: list[FromItem] = field(default_factory=list)
    # Where the sources start that the last comma separates from the earlier ones.
    group: int = 0
    # By source, the columns that USING merges into earlier ones. None for all that they share.
    merges: dict[FromItem, frozenset[str] | None] = field(default_factory=dict)
    # What is left to check: expressions and queries with their scopes, and USING lists with their two sides.
    parts: list[tuple[exp.Expr, QueryScope]] = field(default_factory=list)
    usings: list[tuple[list[exp.Expr], list[FromItem], list[FromItem]]] = field(default_factory=list)

    def scope(self, base: QueryScope, first_rival: int = 0) -> QueryScope:
        natural = None in self.merges.values()
        merged = frozenset(key for keys in self.merges.values() for key in keys or ())
        return QueryScope(base.ctes, base.outer, [*self.sources], () if natural else self.sources[first_rival:], merged)


class Binder:
    def __init__(self, rules: Rules, tables: Callable[[TableName], Shape], *, guessed: bool = False) -> None:
        """`guessed` means that the real SQL may have more columns in any select list."""
        self.rules = rules
        self._tables = tables
        self._guessed = guessed
        # By the identity of nodes. Each value holds its node, so that no identity is used again.
        self._scopes: dict[int, tuple[exp.Expr, QueryScope, list[tuple[exp.Expr, QueryScope]]]] = {}
        self._clauses: dict[int, tuple[exp.Expr, FromClause]] = {}

    # CTEs.

    def enter(self, query: exp.Expr, around: QueryScope) -> tuple[QueryScope, list[tuple[exp.Expr, QueryScope]]]:
        """The scope with the query's own CTEs added, and each CTE's body with the scope that it sees."""
        if not (clause := query.args.get("with_")):
            return around, []
        if id(query) not in self._scopes:
            ctes, bodies = dict(around.ctes), []
            for cte in clause.expressions:
                seen = QueryScope(ctes if clause.args.get("recursive") else dict(ctes), around.outer)
                source = self.cte(cte, seen)
                ctes[source.key] = source
                bodies.append((cte.this, seen))
            self._scopes[id(query)] = query, QueryScope(ctes, around.outer), bodies
        return self._scopes[id(query)][1:]

    def cte(self, cte: exp.Expr, seen: QueryScope) -> FromItem:
        def shape() -> Shape:
            found = self.shape(cte.this, seen)
            # SEARCH and CYCLE add columns.
            return found.opened() if cte.parent and cte.parent.args.get("search") else found

        return self._source(cte, shape)

    # FROM.

    def from_clause(self, select: exp.Expr, base: QueryScope) -> FromClause:
        if id(select) not in self._clauses:
            clause = FromClause()
            if first := select.args.get("from_"):
                self._add(first.this, clause, base)
            self._add_attached(select, clause, base, 0)
            self._clauses[id(select)] = select, clause
        return self._clauses[id(select)][1]

    def _add(self, item: exp.Expr, clause: FromClause, base: QueryScope) -> None:
        start = len(clause.sources)
        if isinstance(item, exp.Subquery) and _is_join(item.this):
            self._add(item.this, clause, base)
            if item.alias:
                inner = FromClause(clause.sources[start:], merges=dict(clause.merges))
                clause.sources[start:] = [self._source(item, partial(self._star, inner, inner.sources))]
        else:
            clause.sources.append(self._item(item, clause, base))
        self._add_attached(item, clause, base, start)

    def _add_attached(self, node: exp.Expr, clause: FromClause, base: QueryScope, start: int) -> None:
        """The pivots, lateral views and joins that follow `node`, whose own sources begin at `start`."""
        self._pivot(node, clause, start)
        for lateral in node.args.get("laterals") or ():
            self._add(lateral, clause, base)
        for join in node.args.get("joins") or ():
            self._join(join, clause, base, start)
            self._pivot(join, clause, 0)

    def _pivot(self, node: exp.Expr, clause: FromClause, start: int) -> None:
        """A pivot's columns depend on the data."""
        if pivots := node.args.get("pivots"):
            keys = [source.key for source in clause.sources[start:]] + [pivots[-1].alias.lower()]
            clause.sources[start:] = [FromItem(key, lambda: UNKNOWN) for key in keys]

    def _join(self, join: exp.Join, clause: FromClause, base: QueryScope, start: int) -> None:
        middle, condition, using = len(clause.sources), join.args.get("on"), join.args.get("using")
        self._add(join.this, clause, base)
        left, right = clause.sources[:middle], clause.sources[middle:]
        if using:
            names = [name.this if isinstance(name, exp.Column) else name for name in using]
            clause.usings.append((names, left, right))
            for source in right:
                earlier = clause.merges.get(source, frozenset())
                clause.merges[source] = None if earlier is None else earlier.union(map(self.rules.key_of, names))
        elif join.method == "NATURAL":
            clause.merges.update(dict.fromkeys(right))
        elif condition:
            clause.parts.append((condition, clause.scope(base, max(start, clause.group))))
        else:
            clause.group = middle
        if join.kind in ("SEMI", "ANTI"):
            del clause.sources[middle:]

    def _item(self, item: exp.Expr, clause: FromClause, base: QueryScope) -> FromItem:
        if isinstance(item, exp.Table) and isinstance(item.this, exp.Identifier):
            return self._table(item, base)
        # DuckDB lets any item read those on its left, with or without LATERAL.
        left = clause.scope(base, len(clause.sources))
        inner = item.this if isinstance(item, exp.Lateral | exp.Subquery) else item
        if isinstance(inner, exp.Query | exp.Values):
            around = QueryScope(base.ctes, left)
            if isinstance(item, exp.Subquery):
                around = self.enter(item, around)[0]
            clause.parts.append((inner, around))
            return self._source(item, partial(self.shape, inner, around))
        if isinstance(inner, exp.Unnest | exp.Explode):
            arguments = inner.expressions or [inner.this]
            clause.parts += [(argument, left) for argument in arguments]
            inputs = tuple(partial(self.inputs, argument, left) for argument in arguments)
            made = [InferredColumn(name, inputs=inputs) for name in self._column_aliases(item)]
            return FromItem(self._alias(item), lambda: shape_of(made, self.rules, complete=False))
        return self._source(item, lambda: UNKNOWN)

    def _table(self, table: exp.Table, base: QueryScope) -> FromItem:
        key = self.rules.key_of(table.this)
        if not table.db and (cte := base.ctes.get(key)):
            return self._source(table, lambda: cte.shape, key, table.name)
        name = tuple(map(self.rules.stored, table.parts))
        # An earlier version of a table may have had other columns.
        travels = table.args.get("when") or table.args.get("version")
        return self._source(table, lambda: UNKNOWN if travels else self._tables(name), key, table.name)

    def _source(self, item: exp.Expr, find: Callable[[], Shape], key: str = "", label: str = "") -> FromItem:
        names = self._column_aliases(item)
        return FromItem(self._alias(item) or key, lambda: renamed(find(), names, self.rules), label)

    def _alias(self, item: exp.Expr) -> str:
        alias = item.args.get("alias")
        return self.rules.key_of(alias.this) if alias and alias.this else ""

    def _column_aliases(self, item: exp.Expr) -> list[str]:
        alias = item.args.get("alias")
        columns = alias.columns if isinstance(alias, exp.TableAlias) else ()
        return [self.rules.stored(each.this if isinstance(each, exp.ColumnDef) else each) for each in columns]

    # Output.

    def shape(self, query: exp.Expr, around: QueryScope) -> Shape:
        base = self.enter(query, around)[0]
        if isinstance(query, exp.Select):
            return self._select(query, base)
        if isinstance(query, exp.SetOperation):
            sides = [self.shape(side, base) for side in sides_of(query)]
            if query.args.get("by_name"):
                return by_name(sides)
            # The right side of EXCEPT only takes rows away.
            return sides[0] if isinstance(query, exp.Except) else by_position(sides)
        if isinstance(query, exp.Subquery) and not (query.args.get("pivots") or query.args.get("joins")):
            return self.shape(query.this, base)
        return UNKNOWN

    def projections(
        self, select: exp.Expr, scope: QueryScope
    ) -> Iterator[tuple[exp.Expr, QueryScope, InferredColumn | None]]:
        """Each item of the select list, with the scope that it sees and the column that it gives if that is one."""
        aliases: dict[str, tuple[int, InferredColumn]] = {}
        for at, item in enumerate(select.expressions):
            seen = replace(scope, aliases=EarlierAliases(aliases, at), aliases_first=True) if aliases else scope
            name = self._name(item)
            column = None if name is None else InferredColumn(name, inputs=(partial(self.inputs, item, seen),))
            yield item, seen, column
            if self.rules.lateral_aliases and isinstance(item, exp.Alias | exp.Aliases):
                for alias in item.expressions or [item.args["alias"]]:
                    aliases.setdefault(self.rules.key_of(alias), (at, column or InferredColumn(alias.name)))

    def inputs(self, expression: exp.Expr, scope: QueryScope) -> Iterator[InferredColumn]:
        """The columns whose values go into an expression."""
        for found in references(expression):
            if isinstance(found, exp.Column):
                yield from scope.resolve([self.rules.key_of(part) for part in found.parts])
            elif not isinstance(found.parent, exp.Exists):
                yield from self.shape(found, QueryScope(scope.ctes, scope)).columns.values()

    def _select(self, select: exp.Select, base: QueryScope) -> Shape:
        clause = self.from_clause(select, base)
        columns: list[InferredColumn] = []
        partial_shapes = []
        for item, scope, column in self.projections(select, clause.scope(base)):
            found = self._expand(item, clause, scope) if column is None else Shape({"": column}, complete=True)
            columns += found.columns.values()
            if not found.complete:
                partial_shapes.append(found)
        rest = partial_shapes[0].rest if len(partial_shapes) == 1 else ()
        return shape_of(columns, self.rules, complete=not (partial_shapes or self._guessed), rest=rest)

    def _name(self, item: exp.Expr) -> str | None:
        """None unless the item gives exactly one column, whose name is known or cannot be typed bare."""
        value = item.this if isinstance(item, exp.Alias) else item
        while isinstance(value, exp.Paren):
            value = value.this
        if not isinstance(value, exp.Column | exp.Literal) and self._may_spread(value):
            return None
        if isinstance(item, exp.Alias):
            return self.rules.stored(item.args["alias"])
        while isinstance(value, exp.Cast) and not self.rules.names_by_text:
            value = value.this
        if isinstance(value, exp.Column):
            return None if value.is_star else self.rules.stored(value.this)
        computed = isinstance(value, exp.AggFunc | exp.Case | exp.Window | exp.Add | exp.Sub | exp.Mul | exp.Div)
        return "" if value.is_number or (computed and self.rules.names_by_text) else None

    def _may_spread(self, value: exp.Expr) -> bool:
        unnests = self.rules.unnests_structs and isinstance(value, exp.Explode | exp.Unnest)
        return unnests or value.find(exp.Columns) is not None

    def _expand(self, item: exp.Expr, clause: FromClause, scope: QueryScope) -> Shape:
        if isinstance(item, exp.Star):
            return self._modified(self._star(clause, clause.sources), item, scope)
        if isinstance(item, exp.Column) and item.is_star:
            named = scope.named(self.rules.key_of(item.args["table"]))
            return self._modified(named[0].shape, item.this, scope) if named else UNKNOWN
        names = [item.args["alias"]] if isinstance(item, exp.Alias) else []
        inputs = (partial(self.inputs, item, scope),)
        return shape_of(
            (InferredColumn(self.rules.stored(name), "", False, inputs) for name in names), self.rules, complete=False
        )

    def _star(self, clause: FromClause, sources: list[FromItem]) -> Shape:
        columns: list[InferredColumn] = []
        places: dict[str, int] = {}
        for source in sources:
            merged = clause.merges.get(source, ())
            for key, column in source.shape.columns.items():
                if key in places and (merged is None or key in merged):
                    first = columns[places[key]]
                    columns[places[key]] = InferredColumn(first.name, first.detail, first.sure, (first, column))
                else:
                    places.setdefault(key, len(columns))
                    columns.append(column)
        rests = [source.shape.rest for source in sources if not source.shape.complete]
        return shape_of(columns, self.rules, complete=not rests, rest=rests[0] if len(rests) == 1 else ())

    def _modified(self, shape: Shape, star: exp.Expr, scope: QueryScope) -> Shape:
        """The columns of a `*` after its EXCLUDE, REPLACE and RENAME."""
        if not any(star.args.values()):
            return shape
        if star.args.get("ilike"):
            return UNKNOWN
        columns, complete, key_of = dict(shape.columns), shape.complete, self.rules.key_of
        for excluded in star.args.get("except_") or ():
            key = key_of(excluded.this) if isinstance(excluded, exp.Column) else ""
            # Of a name that several sources have, one copy or all may go. `a.b` may also be a field of a struct.
            if f"{key}_1" in columns or not key or (excluded.table and not scope.named(key_of(excluded.parts[-2]))):
                complete = False
            else:
                columns.pop(key, None)
        for new in (*(star.args.get("replace") or ()), *(star.args.get("rename") or ())):
            if not isinstance(new, exp.Alias):
                return UNKNOWN
            old = new.this.this if new.arg_key == "rename" else new.args["alias"]
            if not isinstance(old, exp.Identifier) or f"{key_of(old)}_1" in columns:
                return UNKNOWN
            inputs = (partial(self.inputs, new.this, scope),)
            columns[key_of(old)] = InferredColumn(self.rules.stored(new.args["alias"]), inputs=inputs)
        return shape_of(columns.values(), self.rules, complete=complete, rest=shape.rest)


def sides_of(query: exp.SetOperation) -> list[exp.Expr]:
    """The queries that a chain of one operator combines. Generated SQL has chains too long to recurse through."""
    sides, left = [query.expression], query.this
    while (
        type(left) is type(query)
        and left.args.get("by_name") == query.args.get("by_name")
        and not left.args.get("with_")
    ):
        sides.append(left.expression)
        left = left.this
    return [left, *reversed(sides)]


def _is_join(node: exp.Expr) -> bool:
    """Whether what is in a pair of parentheses is FROM items rather than a query."""
    while isinstance(node, exp.Subquery) and not (node.alias or node.args.get("joins")):
        node = node.this
    return isinstance(node, exp.Table | exp.Subquery)
