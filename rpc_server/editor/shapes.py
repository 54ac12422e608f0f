"""What is known of a relation's columns, and how surely."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from rpc_server.editor.dialects import Rules, is_plain


class ColumnOrigin(NamedTuple):
    """A column of one of the project's nodes."""

    unique_id: str
    column: str


class InferredColumn(Struct, frozen=True):
    # Empty for an expression that has no alias.
    name: str
    detail: str = ""
    # False if something, such as a property file, only suggests that the column exists.
    sure: bool = True
    # What its values are made from. A function stands for an expression, whose columns only lineage needs.
    inputs: tuple[ColumnOrigin | InferredColumn | Callable[[], Iterable[InferredColumn]], ...] = ()

    def origins(self) -> set[ColumnOrigin]:
        found, seen, pending = set(), {}, [self]
        while pending:
            for each in pending.pop().inputs:
                if isinstance(each, ColumnOrigin):
                    found.add(each)
                elif id(each) not in seen:
                    seen[id(each)] = each
                    pending += [each] if isinstance(each, InferredColumn) else each()
        return found


class Shape(Struct, frozen=True):
    # By key, in the relation's order if it is complete.
    columns: dict[str, InferredColumn] = {}
    # Only a complete shape proves that a column is absent.
    complete: bool = False
    # The nodes whose other columns, whatever they are, pass through under their own names.
    rest: tuple[str, ...] = ()

    def may_have(self, key: str) -> bool:
        if key in self.columns or not self.complete:
            return True
        return not is_plain(key) and any(not column.name for column in self.columns.values())

    def column(self, key: str) -> InferredColumn | None:
        """The column, listed or passed through, on the assumption that it exists."""
        if key in self.columns or not self.rest:
            return self.columns.get(key)
        return InferredColumn(key, sure=False, inputs=tuple(ColumnOrigin(unique_id, key) for unique_id in self.rest))

    def opened(self) -> Shape:
        return replace(self, complete=False)


UNKNOWN = Shape()


def shape_of(columns: Iterable[InferredColumn], rules: Rules, *, complete: bool, rest: Iterable[str] = ()) -> Shape:
    """A repeated name is numbered as DuckDB numbers it. That keeps each column's position in any dialect."""
    keyed: dict[str, InferredColumn] = {}
    repeats: dict[str, int] = {}
    for column in columns:
        key = first = rules.key(column.name)
        while key in keyed:
            repeats[first] = repeats.get(first, 0) + 1
            key = f"{first}_{repeats[first]}"
        keyed[key] = column if key == first else replace(column, name=column.name and key, sure=False)
    return Shape(keyed, complete, () if complete else tuple(dict.fromkeys(rest)))


def renamed(shape: Shape, names: list[str], rules: Rules) -> Shape:
    """The shape under an alias such as `t(a, b)`, which renames the first columns."""
    if not names:
        return shape
    old = list(shape.columns.values()) if shape.complete else []
    new = [InferredColumn(name, inputs=tuple(old[at : at + 1])) for at, name in enumerate(names)]
    return shape_of([*new, *old[len(new) :]], rules, complete=shape.complete)


def by_position(sides: list[Shape]) -> Shape:
    """The shape of a union. The first side names the columns."""
    first = sides[0]
    others = [(side, list(side.columns.values())) for side in sides[1:]]

    def inputs(at: int, key: str) -> Iterable[InferredColumn | None]:
        for side, columns in others:
            # Without positions, the same name is the best guess.
            yield columns[at] if first.complete and side.complete and at < len(columns) else side.column(key)

    columns = {
        key: replace(column, inputs=(column, *filter(None, inputs(at, key))))
        for at, (key, column) in enumerate(first.columns.items())
    }
    return Shape(columns, first.complete, first.rest and tuple(each for side in sides for each in side.rest))


def by_name(sides: list[Shape]) -> Shape:
    """The shape of DuckDB's `union by name`."""
    named = {key: column for side in sides for key, column in side.columns.items()}
    columns = {
        key: replace(column, inputs=tuple(filter(None, (side.column(key) for side in sides))))
        for key, column in named.items()
    }
    return Shape(columns, all(side.complete for side in sides), tuple(each for side in sides for each in side.rest))
