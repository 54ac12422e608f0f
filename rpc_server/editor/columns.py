"""Finds the columns of a parsed query that surely do not exist, or are surely ambiguous."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from rpc_server.adapters import Relation
from rpc_server.editor.binder import Binder, sides_of
from rpc_server.editor.references import references
from rpc_server.editor.scopes import FromItem, QueryScope
from rpc_server.editor.shapes import InferredColumn
from rpc_server.errors import suggest

# Clauses in which a name of the select list hides the sources' columns, and those in which only an alias may.
_AFTER_SELECT = ("order", "qualify", "distinct", "sort", "cluster", "distribute", "windows")
_GROUPING = ("group", "having")


class Finding(NamedTuple):
    """A mistake at offsets of the rendered SQL."""

    code: str
    message: str
    start: int
    end: int


class ColumnCheck:
    def __init__(self, binder: Binder) -> None:
        self._binder = binder
        self._rules = binder.rules

    def query(self, query: exp.Expr, around: QueryScope) -> Iterator[Finding]:
        base, bodies = self._binder.enter(query, around)
        for body, scope in bodies:
            yield from self.query(body, scope)
        if isinstance(query, exp.Select):
            yield from self._select(query, base)
        elif isinstance(query, exp.SetOperation):
            for side in sides_of(query):
                yield from self.query(side, base)
        elif isinstance(query, exp.Subquery):
            yield from self.query(query.this, base)

    def _select(self, select: exp.Select, base: QueryScope) -> Iterator[Finding]:
        clause = self._binder.from_clause(select, base)
        scope = clause.scope(base)
        items = list(self._binder.projections(select, scope))
        aliases = self._aliases(select)
        lateral = aliases if self._rules.lateral_aliases else {}
        for part, seen in clause.parts:
            if isinstance(part.parent, exp.Join):
                yield from self._expression(part, replace(seen, aliases=lateral))
            else:
                yield from self.query(part, seen) if isinstance(part, exp.Query) else self._expression(part, seen)
        for names, left, right in clause.usings:
            yield from self._using(names, left, right)
        for item, seen, _ in items:
            yield from self._star(item, seen) if item.is_star else self._expression(item, seen)
        yield from self._clauses(select, ("where",), replace(scope, aliases=lateral))
        yield from self._clauses(select, _GROUPING, replace(scope, aliases=aliases, aliases_first=True))
        if any(select.args.get(name) for name in _AFTER_SELECT):
            output = self._binder.shape(select, base)
            # The output may have a name that nobody wrote, as `count` is PostgreSQL's for `count(*)`.
            sources = [*scope.sources, FromItem("", lambda: output)]
            rivals = scope.rivals if output.complete else ()
            after = replace(scope, sources=sources, rivals=rivals, aliases=aliases | output.columns, aliases_first=True)
            yield from self._clauses(select, _AFTER_SELECT, after)

    def _aliases(self, select: exp.Select) -> dict[str, InferredColumn]:
        """Every name that the select list introduces, with those of a `*`'s RENAME."""
        stars = [item if isinstance(item, exp.Star) else item.this for item in select.expressions if item.is_star]
        items = [*select.expressions, *(each for star in stars for each in star.args.get("rename") or ())]
        names = [item.args["alias"] for item in items if isinstance(item, exp.Alias)]
        names += [name for item in items if isinstance(item, exp.Aliases) for name in item.expressions]
        return {self._rules.key_of(name): InferredColumn(name.name) for name in names}

    def _clauses(self, select: exp.Select, names: Iterable[str], scope: QueryScope) -> Iterator[Finding]:
        for name in names:
            if value := select.args.get(name):
                for part in value if isinstance(value, list) else [value]:
                    yield from self._expression(part, scope)

    def _expression(self, expression: exp.Expr, scope: QueryScope) -> Iterator[Finding]:
        for found in references(expression):
            if isinstance(found, exp.Column):
                yield from self._column(found, scope)
            else:
                yield from self.query(found, QueryScope(scope.ctes, scope))

    def _star(self, item: exp.Expr, scope: QueryScope) -> Iterator[Finding]:
        if isinstance(item, exp.Column) and not item.db:
            yield from self._qualifier(item.args["table"], scope)
        star = item.this if isinstance(item, exp.Column) else item
        if isinstance(star, exp.Star):
            for part in (*(star.args.get("except_") or ()), *(star.args.get("replace") or ())):
                yield from self._expression(part, replace(scope, rivals=()))

    def _using(self, names: list[exp.Expr], left: list[FromItem], right: list[FromItem]) -> Iterator[Finding]:
        for name in names:
            key = self._rules.key_of(name)
            for side in (left, right):
                if not self._rules.is_implicit(key) and not any(source.shape.may_have(key) for source in side):
                    yield from _unknown(name, side)
                    break

    def _column(self, column: exp.Column, scope: QueryScope) -> Iterator[Finding]:
        parts = column.parts
        keys = [self._rules.key_of(part) for part in parts]
        if any(map(self._rules.is_implicit, keys)):
            return
        if len(keys) == 1:
            yield from self._bare(parts[0], keys[0], scope)
            return
        # Any part may be the table, after a database and a schema and before a struct's fields.
        tables = [(at + 1, source) for at in range(len(keys) - 1) for source in scope.named(keys[at])]
        if not tables:
            yield from self._qualifier(parts[0], scope) if len(keys) == 2 else ()
        elif not any(source.shape.may_have(keys[at]) for at, source in tables) and not scope.lists(keys[0]):
            yield from _unknown(parts[tables[0][0]], [tables[0][1]])

    def _bare(self, name: exp.Expr, key: str, scope: QueryScope) -> Iterator[Finding]:
        if clashing := scope.clashing(key):
            choices = " or ".join(f"{source.key}.{name.name}" for source in clashing if source.key)
            advice = f" Write {choices}." if choices else ""
            yield from _at(name, "ambiguous_column", f"The column '{name.name}' is ambiguous.{advice}")
        # A table's name by itself is its whole row.
        elif not scope.may_have(key) and not scope.named(key):
            yield from _unknown(name, list(scope.visible()))

    def _qualifier(self, name: exp.Expr, scope: QueryScope) -> Iterator[Finding]:
        key = self._rules.key_of(name)
        if not (scope.named(key) or scope.may_have(key) or self._rules.is_implicit(key)):
            hint = suggest(key, (source.key for source in scope.visible()))
            yield from _at(name, "unknown_alias", f"Unknown table or alias '{name.name}'.{hint}")


def _unknown(name: exp.Expr, sources: list[FromItem]) -> Iterator[Finding]:
    prefix = Relation.add_ephemeral_prefix("")
    labels = ", ".join(dict.fromkeys(source.label.removeprefix(prefix) for source in sources if source.label))
    hint = suggest(name.name, (column.name for source in sources for column in source.shape.columns.values()))
    return _at(name, "unknown_column", f"Unknown column '{name.name}'{labels and f' in {labels}'}.{hint}")


def _at(name: exp.Expr, code: str, message: str) -> Iterator[Finding]:
    """A name with no position is one that sqlglot made up."""
    if "start" in name.meta:
        yield Finding(code, message, name.meta["start"], name.meta["end"] + 1)
