"""The names that are visible at one place in a query, and the rules for looking one up."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from rpc_server.editor.sql.shapes import UNKNOWN, InferredColumn, Shape, untraced


class FromItem:
    """An item of a FROM clause, or a CTE. Its shape is worked out when first needed."""

    __slots__ = ("_find", "_shape", "key", "label")

    def __init__(self, key: str, find: Callable[[], Shape], label: str = "") -> None:
        self.key = key
        # What a message calls it.
        self.label = label or key
        self._find = find
        self._shape: Shape | None = None

    @property
    def shape(self) -> Shape:
        if self._shape is None:
            # A recursive CTE asks for its own shape meanwhile.
            self._shape = UNKNOWN
            self._shape = self._find()
        return self._shape

    def assume(self, shape: Shape) -> None:
        """Give this shape to those who ask while the whole one is being worked out."""
        self._shape = shape


class EarlierAliases(Mapping[str, InferredColumn]):
    """The aliases before one item of a select list. The items share one table, as a copy each would be quadratic."""

    def __init__(self, aliases: dict[str, tuple[int, InferredColumn]], position: int) -> None:
        self._aliases = aliases
        self._position = position

    def __getitem__(self, key: str) -> InferredColumn:
        position, column = self._aliases[key]
        if position >= self._position:
            raise KeyError(key)
        return column

    def __iter__(self) -> Iterator[str]:
        return (key for key in self._aliases if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(slots=True)
class QueryScope:
    """The CTEs, tables and aliases that one part of a query can see."""

    ctes: Mapping[str, FromItem] = field(default_factory=dict)
    outer: QueryScope | None = None
    sources: Sequence[FromItem] = ()
    # The sources among which a bare name has to be unique, and the names that are exempt.
    rivals: Sequence[FromItem] = ()
    merged: frozenset[str] = frozenset()
    # The select list's names that can be used here, and whether they hide the sources' columns.
    aliases: Mapping[str, InferredColumn] = field(default_factory=dict)
    aliases_first: bool = False
    # The definitions in the query's WINDOW clause, by key.
    windows: Mapping[str, exp.Expr] = field(default_factory=dict)

    def outwards(self) -> Iterator[QueryScope]:
        scope: QueryScope | None = self
        while scope is not None:
            yield scope
            scope = scope.outer

    def visible(self) -> Iterator[FromItem]:
        return (source for scope in self.outwards() for source in scope.sources)

    def named(self, key: str) -> list[FromItem]:
        return [source for source in self.visible() if source.key == key]

    def lists(self, key: str) -> bool:
        """Return whether a bare name is known to be a column or an alias."""
        return any(key in scope.aliases for scope in self.outwards()) or any(
            key in source.shape.columns for source in self.visible()
        )

    def may_have(self, key: str) -> bool:
        """Return whether a bare name may be a column or an alias."""
        return self.lists(key) or any(source.shape.may_have(key) for source in self.visible())

    def clashing(self, key: str) -> list[FromItem]:
        """Return the sources that surely have this column, if that makes the bare name ambiguous."""
        if len(self.rivals) < 2 or key in self.merged or (self.aliases_first and key in self.aliases):
            return []
        having = [each for each in self.rivals if (column := each.shape.columns.get(key)) and column.sure]
        return having if len(having) > 1 else []

    def resolve(self, keys: Sequence[str]) -> list[InferredColumn]:
        """Return the columns that a dotted name reads: several for one that USING merges, or for a whole row."""
        for at in range(len(keys) - 1):
            for source in self.named(keys[at]):
                # In `items.price`, `items` may be both a table and its struct column.
                if source.shape.may_have(keys[at + 1]) or not self.lists(keys[0]):
                    return [source.shape.column(keys[at + 1])]
        key = keys[0]
        for scope in self.outwards():
            if listed := scope._listed(key):
                return listed
            if row := [source for source in scope.sources if source.key == key and len(keys) == 1]:
                return row[0].shape.whole_row()
            if possible := [source.shape for source in scope.sources if source.shape.may_have(key)]:
                # A table function's unlisted columns are few, so a name that an outer table lists is not one of them.
                if scope.outer and all(shape.arguments for shape in possible) and scope.outer.lists(key):
                    continue
                return [possible[0].column(key) if len(possible) == 1 else untraced(key)]
        return [untraced(key)]

    def path(self, keys: Sequence[str]) -> tuple[InferredColumn, int] | None:
        """Return the one listed column that a dotted name starts with, and how many of its parts name that column."""
        tables = self.named(keys[0]) if keys[1:] else []
        if tables:
            found = tables[0].shape.columns.get(keys[1])
            return (found, 2) if found else None
        listed = next(filter(None, (scope._listed(keys[0]) for scope in self.outwards())), [])
        return (listed[0], 1) if len(listed) == 1 else None

    def _listed(self, key: str) -> list[InferredColumn]:
        listed = [source.shape.columns[key] for source in self.sources if key in source.shape.columns]
        return listed or ([self.aliases[key]] if key in self.aliases else [])


@dataclass(slots=True)
class FromClause:
    """The items of one FROM clause, and how they are joined."""

    sources: list[FromItem] = field(default_factory=list)
    # Where the sources start that the last comma separates from the earlier ones.
    group: int = 0
    # By source, the columns that USING merges into earlier ones. None for all that they share.
    merges: dict[FromItem, frozenset[str] | None] = field(default_factory=dict)
    # What is left to check: expressions and queries with their scopes, and USING lists with their two sides.
    parts: list[tuple[exp.Expr, QueryScope]] = field(default_factory=list)
    # The calls of table functions. What looks like a column in one may be the name of an option or of a table.
    calls: list[tuple[exp.Expr, QueryScope]] = field(default_factory=list)
    usings: list[tuple[list[exp.Expr], list[FromItem], list[FromItem]]] = field(default_factory=list)

    def scope(self, base: QueryScope, first_rival: int = 0) -> QueryScope:
        natural = None in self.merges.values()
        merged = frozenset(key for keys in self.merges.values() for key in keys or ())
        return QueryScope(base.ctes, base.outer, [*self.sources], () if natural else self.sources[first_rival:], merged)
