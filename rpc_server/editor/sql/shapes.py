"""What is known of a relation's columns, and how surely."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from rpc_server.editor.sql.grammar import Grammar, is_plain

# The stored names of a table's database, schema and itself, as far as they are given.
TableName = tuple[str, ...]


class ColumnOrigin(NamedTuple):
    """A column of one of the project's nodes. With an empty `unique_id`, a name that could not be traced to one."""

    unique_id: str
    column: str


# What a column's values are made from. A function stands for an expression, which is read only for lineage.
Inputs: TypeAlias = "tuple[ColumnOrigin | InferredColumn | Callable[[], Iterable[InferredColumn]], ...]"


class InferredColumn(Struct, frozen=True):
    """A column of a query: its name, its type and what it is made from."""

    # Empty for an expression that has no alias.
    name: str
    # As SQL. Empty unless it is certain.
    type: str = ""
    # False if something, such as a property file, only suggests that the column exists. For a column with no name,
    # False means that the warehouse may give it a plain one, as PostgreSQL calls `count(*)` "count".
    sure: bool = True
    inputs: Inputs = ()
    # The `data_type` in a property file.
    documented_type: str = ""

    @property
    def shown_type(self) -> str:
        """The type to show a user: the inferred one, unless the property file has the same or the only one."""
        return self.documented_type if self.type.lower() in ("", self.documented_type.lower()) else self.type

    def origins(self) -> set[ColumnOrigin]:
        """Return the columns of other nodes that go into this one."""
        found, seen, pending = set(), {}, [self]
        while pending:
            for each in pending.pop().inputs:
                if isinstance(each, ColumnOrigin):
                    found.add(each)
                elif id(each) not in seen:
                    seen[id(each)] = each
                    pending += [each] if isinstance(each, InferredColumn) else each()
        return found


def untraced(key: str = "") -> InferredColumn:
    """Return a column whose origin is not known."""
    return InferredColumn(key, sure=False, inputs=(ColumnOrigin("", key),))


class Shape(Struct, frozen=True):
    """A relation's columns, and whether they are all known."""

    # By key, in the relation's order if it is complete.
    columns: dict[str, InferredColumn] = {}
    # Only a complete shape proves that a column is absent.
    complete: bool = False
    # The nodes whose other columns, whatever they are, pass through under their own names.
    rest: tuple[str, ...] = ()
    # What the other columns are made from, if they are those of a table function.
    arguments: Inputs = ()
    # The names that the relation has more than once.
    repeated: tuple[str, ...] = ()
    # Whether the warehouse has this table, with these columns. None if it was not asked, or did not answer.
    in_warehouse: bool | None = None

    @property
    def is_typed(self) -> bool:
        """Whether every column is known, with its name and its type."""
        return self.complete and all(column.name and column.type for column in self.columns.values())

    def may_have(self, key: str) -> bool:
        return key in self.columns or not self.complete or bool(self._unnamed(key))

    def column(self, key: str) -> InferredColumn:
        """Return the column, listed or not, on the assumption that it exists."""
        if key in self.columns:
            return self.columns[key]
        if len(unnamed := self._unnamed(key)) == 1 and self.complete:
            return unnamed[0]
        inputs = (*(ColumnOrigin(unique_id, key) for unique_id in self.rest), *self.arguments)
        return InferredColumn(key, sure=False, inputs=inputs) if inputs and not unnamed else untraced(key)

    def whole_row(self) -> list[InferredColumn]:
        """Return the columns that go into a value which holds a whole row, as in `to_json(t)`."""
        others = InferredColumn("", inputs=self.arguments) if self.arguments and not self.rest else untraced()
        return [*self.columns.values(), *([] if self.complete else [others])]

    def detached(self) -> Shape:
        """Return this shape without its inputs, which keep a whole syntax tree in memory."""
        columns = {key: replace(column, inputs=()) for key, column in self.columns.items()}
        return Shape(columns, self.complete, repeated=self.repeated)

    def opened(self) -> Shape:
        """Return this shape as one that may have more columns."""
        return replace(self, complete=False)

    def _unnamed(self, key: str) -> list[InferredColumn]:
        return [each for each in self.columns.values() if not each.name and not (each.sure and is_plain(key))]


UNKNOWN = Shape()


def shape_of(columns: Iterable[InferredColumn], grammar: Grammar, *open_parts: Shape, complete: bool = True) -> Shape:
    """Return the shape with these columns, and with the unlisted ones of `open_parts`.

    A repeated name is numbered as DuckDB numbers it. That keeps each column's position in any dialect.
    """
    keyed: dict[str, InferredColumn] = {}
    repeats: dict[str, int] = {}
    repeated = []
    for column in columns:
        key = first = grammar.key(column.name)
        while key in keyed:
            repeats[first] = repeats.get(first, 0) + 1
            key = f"{first}_{repeats[first]}"
        if key != first and column.name:
            repeated += [column.name] if column.sure and keyed[first].sure else []
            column = replace(column, name=key, sure=False)
        keyed[key] = column
    # Of several open parts, there is no telling which one has a column.
    only = open_parts[0] if len(open_parts) == 1 else UNKNOWN
    return Shape(keyed, complete and not open_parts, only.rest, only.arguments, tuple(repeated))


def renamed(shape: Shape, names: list[str], grammar: Grammar) -> Shape:
    """Return the shape under an alias such as `t(a, b)`, which renames the first columns."""
    if not names:
        return shape
    if not shape.complete:
        inputs = shape.arguments or (untraced(),)
        return shape_of((InferredColumn(name, inputs=inputs) for name in names), grammar, Shape(arguments=inputs))
    old = list(shape.columns.values())
    new = [InferredColumn(name, each.type, inputs=(each,)) for name, each in zip(names, old, strict=False)]
    return shape_of([*new, *old[len(new) :]], grammar)


def by_position(sides: list[Shape]) -> Shape:
    """Return the shape of a union. The first side names the columns."""
    first = sides[0]
    listed = [(side, list(side.columns.values())) for side in sides]

    def at_position(at: int, key: str) -> Iterable[InferredColumn]:
        for side, columns in listed:
            # Without positions, the same name is the best guess.
            yield columns[at] if first.complete and side.complete and at < len(columns) else side.column(key)

    columns = {key: _merged(list(at_position(at, key))) for at, key in enumerate(first.columns)}
    return _union(columns, first.complete, sides)


def by_name(sides: list[Shape]) -> Shape:
    """Return the shape of `union by name`."""
    keys = {key: column for side in sides for key, column in side.columns.items()}
    columns = {
        key: replace(_merged([side.column(key) for side in sides if side.may_have(key)]), name=column.name)
        for key, column in keys.items()
    }
    return _union(columns, all(side.complete for side in sides), sides)


def _merged(columns: list[InferredColumn]) -> InferredColumn:
    first = columns[0]
    agreed = all(each.type == first.type for each in columns)
    return replace(first, type=first.type if agreed else "", inputs=tuple(columns))


def _union(columns: dict[str, InferredColumn], complete: bool, sides: list[Shape]) -> Shape:
    if complete or not all(side.rest or side.arguments for side in sides):
        return Shape(columns, complete)
    rest = tuple(each for side in sides for each in side.rest)
    return Shape(columns, False, rest, tuple(each for side in sides for each in side.arguments))
