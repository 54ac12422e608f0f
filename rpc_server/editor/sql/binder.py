"""Works out which names each part of a parsed query can see, and which columns the query gives.

sqlglot's optimizer can do this too, but it rewrites the tree, costs several times a parse, and needs every table's
columns beforehand. Here a table is looked up only when a name depends on it, and may stay partly unknown.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from sqlglot import exp

from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.scopes import EarlierAliases, FromClause, FromItem, QueryScope
from rpc_server.editor.sql.shapes import (
    UNKNOWN,
    InferredColumn,
    Inputs,
    Shape,
    TableName,
    by_name,
    by_position,
    renamed,
    shape_of,
    untraced,
)
from rpc_server.editor.sql.stars import modified, star_of
from rpc_server.editor.sql.structs import element_type, fields_of
from rpc_server.editor.sql.trees import (
    alias_of,
    column_aliases,
    default_name,
    is_join,
    may_spread,
    references,
    sides_of,
)

# An item of a select list, with the scope that it sees and its column, if it gives exactly one.
Projection = tuple[exp.Expr, QueryScope, InferredColumn | None]


class Binder:
    """Resolves a query's names, and gives its shape."""

    def __init__(self, grammar: Grammar, tables: Callable[[TableName], Shape], *, guessed: bool = False) -> None:
        """Start with nothing bound. `guessed` means that the real SQL may have more columns in any select list."""
        self.grammar = grammar
        self._tables = tables
        self._guessed = guessed
        # By the identity of nodes. Each value holds its node, so that no identity is used again.
        self._scopes: dict[int, tuple[exp.Expr, QueryScope, list[tuple[exp.Expr, QueryScope]]]] = {}
        self._clauses: dict[int, tuple[exp.Expr, FromClause]] = {}
        self._projections: dict[tuple[int, int, int], list[Projection]] = {}

    # CTEs.

    def enter(self, query: exp.Expr, around: QueryScope) -> tuple[QueryScope, list[tuple[exp.Expr, QueryScope]]]:
        """Return the scope with the query's own CTEs added, and each CTE's body with the scope that it sees."""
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
        """Return a CTE as an item for FROM. Its shape is worked out when first needed."""

        def shape() -> Shape:
            if isinstance(cte.this, exp.Union) and seen.ctes.get(source.key) is source:
                source.assume(renamed(recursing(cte.this), column_aliases(cte, self.grammar), self.grammar))
            found = self.shape(cte.this, seen)
            return found.opened() if has_search else found

        def recursing(union: exp.Union) -> Shape:
            """Return the shape that the CTE sees of itself.

            The first side names the columns, and their values come round again from the whole CTE.
            """
            first = self.shape(sides_of(union)[0], self.enter(union, seen)[0])
            columns = (
                InferredColumn(each.name, "", each.sure, (partial(whole, at),))
                for at, each in enumerate(first.columns.values())
            )
            return shape_of(columns, self.grammar, complete=first.complete and not has_search)

        def whole(at: int) -> list[InferredColumn]:
            return list(source.shape.columns.values())[at : at + 1]

        # SEARCH and CYCLE add columns.
        has_search = cte.parent is not None and cte.parent.args.get("search")
        source = self._source(cte, shape)
        return source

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
        if isinstance(item, exp.Subquery) and is_join(item.this):
            self._add(item.this, clause, base)
            if item.alias:
                inner = FromClause(clause.sources[start:], merges=dict(clause.merges))
                clause.sources[start:] = [
                    self._source(item, partial(star_of, inner.sources, inner.merges, self.grammar))
                ]
        else:
            clause.sources.append(self._item(item, clause, base))
        self._add_attached(item, clause, base, start)

    def _add_attached(self, node: exp.Expr, clause: FromClause, base: QueryScope, start: int) -> None:
        """Add the pivots, lateral views and joins that follow `node`, whose own sources begin at `start`."""
        self._pivot(node, clause, start)
        for lateral in node.args.get("laterals") or ():
            self._add(lateral, clause, base)
        for join in node.args.get("joins") or ():
            self._join(join, clause, base, start)
            self._pivot(join, clause, 0)

    def _pivot(self, node: exp.Expr, clause: FromClause, start: int) -> None:
        """Make the sources under a pivot unknown. A pivot's columns depend on the data."""
        if pivots := node.args.get("pivots"):
            keys = [source.key for source in clause.sources[start:]] + [alias_of(pivots[-1], self.grammar)]
            clause.calls += [(pivot, clause.scope(QueryScope())) for pivot in pivots]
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
                clause.merges[source] = None if earlier is None else earlier.union(map(self.grammar.key_of, names))
        elif join.method == "NATURAL":
            clause.merges.update(dict.fromkeys(right))
        elif condition:
            clause.parts.append((condition, clause.scope(base, max(start, clause.group))))
        else:
            clause.group = middle
        if join.kind in ("SEMI", "ANTI"):
            del clause.sources[middle:]

    def _item(self, item: exp.Expr, clause: FromClause, base: QueryScope) -> FromItem:
        # DuckDB lets any item read those on its left, with or without LATERAL.
        left = clause.scope(base, len(clause.sources))
        if isinstance(item, exp.Table) and isinstance(item.this, exp.Identifier):
            # In BigQuery, `from o.items` reads an array of an outer query's table.
            keys = [self.grammar.key_of(part) for part in item.parts]
            if not (item.db and self.grammar.sqlglot.UNNEST_COLUMN_ONLY and left.named(keys[0])):
                return self._table(item, base)
            array = exp.Column(this=item.parts[1].copy(), table=item.parts[0].copy())
            clause.parts.append((array, left))
            return self._elements(
                item.alias or item.name, array if len(keys) == 2 else exp.Paren(this=array), None, left
            )
        inner = item.this if isinstance(item, exp.Lateral | exp.Subquery) else item
        if isinstance(inner, exp.Query | exp.Values):
            around = QueryScope(base.ctes, left)
            if isinstance(item, exp.Subquery):
                around = self.enter(item, around)[0]
            clause.parts.append((inner, around))
            return self._source(item, partial(self.shape, inner, around))
        inner = inner.this if isinstance(inner, exp.TableFromRows) else inner
        if isinstance(inner, exp.Unnest | exp.Explode):
            arguments = [each for each in (inner.this, *inner.expressions) if each]
            clause.parts += [(argument, left) for argument in arguments]
            if isinstance(inner, exp.Unnest) and self.grammar.sqlglot.UNNEST_COLUMN_ONLY and len(arguments) == 1:
                return self._elements(
                    next(iter(column_aliases(item, self.grammar)), ""), arguments[0], inner.args.get("offset"), left
                )
        else:
            arguments = [inner.this if isinstance(inner, exp.Table) and inner.this else inner]
            arguments += inner.args.get("rows_from") or ()
            clause.calls += [(argument, left) for argument in arguments if not isinstance(argument, exp.Table)]
        return self._function(item, inner, tuple(partial(self.inputs, each, left) for each in arguments))

    def _function(self, item: exp.Expr, call: exp.Expr, inputs: Inputs) -> FromItem:
        """Return the FROM item of a table function.

        A table function's columns are all made from its arguments. Its alias may name some of them.
        """
        fixed = self.grammar.dialect.flatten_columns if isinstance(call, exp.Explode) else ()
        names = column_aliases(item, self.grammar) or list(fixed)
        if isinstance(offset := call.args.get("offset"), exp.Identifier):
            names.append(self.grammar.stored(offset))
        # In `unnest(a, b) as t(x, y)`, each column has an argument of its own.
        paired = isinstance(call, exp.Unnest) and len(inputs) == len(names)
        columns = [
            InferredColumn(name, inputs=inputs[at : at + 1] if paired else inputs) for at, name in enumerate(names)
        ]
        shape = shape_of(columns, self.grammar, *([] if len(names) == len(fixed) > 0 else [Shape(arguments=inputs)]))
        function = call.this if isinstance(call, exp.Table) else call
        own_name = function.name if isinstance(function, exp.Anonymous) else ""
        return FromItem(alias_of(item, self.grammar) or self.grammar.key_of_text(own_name), lambda: shape)

    def _elements(self, alias: str, array: exp.Expr, offset: exp.Expr | None, scope: QueryScope) -> FromItem:
        """Return the FROM item of BigQuery's `unnest`.

        The alias names each element, and a struct's fields are columns.
        """
        inputs = (partial(self.inputs, array, scope),)
        element = InferredColumn(alias, element_type(self._type(array, scope), self.grammar), inputs=inputs)
        fields = fields_of(element, self.grammar)
        columns = [*fields.columns.values()] or [element]
        columns += [InferredColumn(offset.name, inputs=inputs)] if isinstance(offset, exp.Identifier) else []
        known = fields.complete or (element.type and not element.type.lower().startswith(("struct", "json")))
        shape = shape_of(columns, self.grammar, *([] if known else [Shape(arguments=inputs)]))
        return FromItem(self.grammar.key(alias) if fields.complete else "", lambda: shape)

    def _table(self, table: exp.Table, base: QueryScope) -> FromItem:
        key = self.grammar.key_of(table.this)
        if not table.db and (cte := base.ctes.get(key)):
            return self._source(table, lambda: cte.shape, key, table.name)
        name = tuple(map(self.grammar.stored, table.parts))
        # An earlier version of a table may have had other columns.
        travels = table.args.get("when") or table.args.get("version")
        return self._source(table, lambda: UNKNOWN if travels else self._tables(name), key, table.name)

    def _source(self, item: exp.Expr, find: Callable[[], Shape], key: str = "", label: str = "") -> FromItem:
        names = column_aliases(item, self.grammar)
        return FromItem(alias_of(item, self.grammar) or key, lambda: renamed(find(), names, self.grammar), label)

    # Output.

    def shape(self, query: exp.Expr, around: QueryScope) -> Shape:
        """Return the columns that a query gives."""
        base = self.enter(query, around)[0]
        if isinstance(query, exp.Select):
            return self._select(query, base)
        if isinstance(query, exp.SetOperation):
            sides = [self.shape(side, base) for side in sides_of(query)]
            if query.args.get("by_name"):
                return by_name(sides)
            # The right side of EXCEPT only takes rows away.
            return sides[0] if isinstance(query, exp.Except) else by_position(sides)
        if isinstance(query, exp.Values):
            return self._values(query, base)
        if isinstance(query, exp.Subquery) and not (query.args.get("pivots") or query.args.get("joins")):
            return self.shape(query.this, base)
        return UNKNOWN

    def projections(self, select: exp.Expr, scope: QueryScope) -> list[Projection]:
        """Return the items of a select list. `scope` is that of its FROM clause."""
        if (key := (id(select), id(scope.ctes), id(scope.outer))) not in self._projections:
            self._projections[key] = list(self._project(select, scope))
        return self._projections[key]

    def _project(self, select: exp.Expr, scope: QueryScope) -> Iterator[Projection]:
        aliases: dict[str, tuple[int, InferredColumn]] = {}
        if windows := select.args.get("windows"):
            scope = replace(scope, windows={self.grammar.key_of(window.this): window for window in windows})
        for at, item in enumerate(select.expressions):
            seen = replace(scope, aliases=EarlierAliases(aliases, at), aliases_first=True) if aliases else scope
            column = self._column(item, seen)
            yield item, seen, column
            if self.grammar.dialect.lateral_aliases and isinstance(item, exp.Alias | exp.Aliases):
                for alias in item.expressions or [item.args["alias"]]:
                    aliases.setdefault(self.grammar.key_of(alias), (at, column or InferredColumn(alias.name)))

    def inputs(self, expression: exp.Expr, scope: QueryScope) -> Iterator[InferredColumn]:
        """Yield the columns whose values go into an expression."""
        # Most items of a select list only pass a column on.
        if isinstance(value := expression.unalias(), exp.Column) and isinstance(value.this, exp.Identifier):
            yield from self.resolve(value, scope)
            return
        for found in references(expression):
            if isinstance(found, exp.Column):
                yield from self.resolve(found, scope)
            elif not isinstance(found.parent, exp.Exists):
                yield from self.shape(found, QueryScope(scope.ctes, scope)).whole_row()
        for node in expression.find_all(exp.Window, exp.Columns, exp.Star, exp.Table):
            if isinstance(node, exp.Window):
                name = node.args.get("alias")
                if isinstance(name, exp.Identifier) and (window := scope.windows.get(key := self.grammar.key_of(name))):
                    others = {other: each for other, each in scope.windows.items() if other != key}
                    yield from self.inputs(window, replace(scope, windows=others))
            elif node.parent_select is expression.parent_select and not isinstance(node.parent, exp.Count | exp.Column):
                # Such as `hash(*)`, `columns('a.*')`, or a table that a function is given.
                yield untraced()

    def resolve(self, column: exp.Column, scope: QueryScope) -> list[InferredColumn]:
        """Return the columns that a name reads. `t.*` reads all of a table's, or a struct."""
        keys = [self.grammar.key_of(part) for part in column.parts if isinstance(part, exp.Identifier)]
        if column.is_star and keys and (named := scope.named(keys[-1])):
            return named[0].shape.whole_row()
        parent = column.parent
        # `(t).a` is one field of a row.
        if isinstance(parent, exp.Paren) and isinstance(parent.parent, exp.Dot) and not scope.lists(keys[-1]):
            field = parent.parent.expression
            keys += [self.grammar.key_of(field)] if isinstance(field, exp.Identifier) else []
        return [] if self.grammar.is_implicit(keys[-1]) and not scope.lists(keys[-1]) else scope.resolve(keys)

    def _select(self, select: exp.Select, base: QueryScope) -> Shape:
        # MATCH_RECOGNIZE makes columns of its own, and `select as value` gives a struct's fields.
        if select.args.get("match") or str(select.args.get("kind")).upper() == "VALUE":
            inputs = tuple(
                partial(self.inputs, item, self.from_clause(select, base).scope(base)) for item in select.expressions
            )
            return UNKNOWN if select.args.get("match") else Shape(arguments=inputs)
        clause = self.from_clause(select, base)
        columns: list[InferredColumn] = []
        open_parts = []
        for item, scope, column in self.projections(select, clause.scope(base)):
            found = self._expand(item, clause, scope) if column is None else Shape({"": column}, complete=True)
            columns += found.columns.values()
            if not found.complete:
                open_parts.append(found)
        return shape_of(columns, self.grammar, *open_parts, complete=not self._guessed)

    def _values(self, values: exp.Values, scope: QueryScope) -> Shape:
        rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in values.expressions]
        columns = (
            InferredColumn("", sure=False, inputs=tuple(partial(self.inputs, value, scope) for value in column))
            for column in zip(*rows, strict=False)
        )
        return shape_of(columns, self.grammar, complete=not self._guessed)

    def _column(self, item: exp.Expr, scope: QueryScope) -> InferredColumn | None:
        """Return the column that an item of a select list gives, or None if it may give several."""
        value = item.this if isinstance(item, exp.Alias) else item
        while isinstance(value, exp.Paren):
            value = value.this
        if value.is_star and not isinstance(value, exp.Query):
            return None
        if not isinstance(value, exp.Column | exp.Literal) and may_spread(value, self.grammar):
            return None
        alias = item.args["alias"] if isinstance(item, exp.Alias) else None
        name = self.grammar.stored(alias) if alias else default_name(value, self.grammar)
        inputs = (partial(self.inputs, item, scope),)
        return InferredColumn(name or "", self._type(value, scope), name is not None, inputs)

    def _type(self, value: exp.Expr, scope: QueryScope) -> str:
        """Return the type of a cast, or of a column that is passed on as it is. Other types take an engine."""
        if isinstance(value, exp.Cast):
            # A macro may have cast to a type that we made up for it.
            return "" if self._guessed else value.to.sql(self.grammar.sqlglot)
        if not isinstance(value, exp.Column):
            return ""
        found = self.field([self.grammar.key_of(part) for part in value.parts], scope)
        return found.type if found else ""

    def field(self, keys: list[str], scope: QueryScope) -> InferredColumn | None:
        """Return the column, or the field of a struct, that a dotted name means. None if there is no telling."""
        if (start := scope.path(keys)) is None:
            return None
        column, used = start
        for key in keys[used:]:
            column = fields_of(column, self.grammar).column(key)
        return column

    def _expand(self, item: exp.Expr, clause: FromClause, scope: QueryScope) -> Shape:
        if isinstance(item, exp.Star):
            return modified(
                star_of(clause.sources, clause.merges, self.grammar), item, self.grammar, scope, self.inputs
            )
        if isinstance(item, exp.Column) and item.is_star:
            named = scope.named(self.grammar.key_of(item.args["table"]))
            # If no table has the name, it is a struct's, and the fields are not known.
            fields = Shape(arguments=(partial(self.inputs, item, scope),))
            return modified(named[0].shape if named else fields, item.this, self.grammar, scope, self.inputs)
        names = [item.args["alias"]] if isinstance(item, exp.Alias) else []
        names += item.expressions if isinstance(item, exp.Aliases) else []
        inputs = (partial(self.inputs, item, scope),)
        columns = (InferredColumn(self.grammar.stored(name), "", False, inputs) for name in names)
        return shape_of(columns, self.grammar, Shape(arguments=inputs))
