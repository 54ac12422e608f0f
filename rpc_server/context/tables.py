"""Query results as templates know them from dbt: agate's tables, rows and columns, with agate's typing."""

from __future__ import annotations

import json
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any

from rpc_server.adapters import QueryResult
from rpc_server.context.table_output import Output, as_csv, as_grid
from rpc_server.errors import CompilationError

_UNSUPPORTED = frozenset(
    {"aggregate", "bins", "compute", "denormalize", "find", "group_by", "homogenize", "join", "merge", "normalize"}
    | {"pivot", "where", "print_bars", "print_html", "print_structure", "to_json"}
    | {"bar_chart", "column_chart", "line_chart", "scatterplot"}
)


class DataType:
    """`kind` is a key of `Dialect.value_types`."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def __repr__(self) -> str:
        return f"<agate.data_types.{'DateTime' if self.kind == 'datetime' else self.kind.title()}>"


class MappedSequence(Sequence[Any]):
    """A tuple whose items can also be had by name."""

    __slots__ = ("_keys", "_values")

    def __init__(self, values: Iterable[Any], keys: tuple[str, ...] | None = None) -> None:
        self._values = tuple(values)
        self._keys = keys

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | slice):
            return self._values[key]
        if key not in (self._keys or ()):
            raise KeyError(key)
        return self._values[(self._keys or ()).index(key)]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._values == tuple(other)

    def __repr__(self) -> str:
        shown = [*map(repr, self._values[:5]), *(["..."] if len(self) > 5 else [])]
        return f"<agate.{type(self).__name__}: ({', '.join(shown)})>"

    def keys(self) -> tuple[str, ...] | None:
        return self._keys

    def values(self) -> tuple[Any, ...]:
        return self._values

    def items(self) -> tuple[tuple[str, Any], ...]:
        return tuple(zip(self._keys or (), self._values, strict=False))

    def get(self, key: str, default: Any = None) -> Any:
        return self.dict().get(key, default)

    def dict(self) -> OrderedDict[str, Any]:
        return OrderedDict(self.items())


class Row(MappedSequence):
    __slots__ = ()


class TableColumn(MappedSequence):
    __slots__ = ("data_type", "index", "name")

    def __init__(self, index: int, name: str, data_type: DataType, values: Iterable[Any]) -> None:
        super().__init__(values)
        self.name, self.data_type = name, data_type
        self.index = index  # type: ignore[assignment, method-assign]

    def values_distinct(self) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(self._values))

    def values_without_nulls(self) -> tuple[Any, ...]:
        return tuple(value for value in self._values if value is not None)

    def values_sorted(self) -> list[Any]:
        return sorted(self._values, key=_nulls_last)

    def values_without_nulls_sorted(self) -> list[Any]:
        return sorted(self.values_without_nulls())


class AgateTable:
    """Values are taken as they are given. `from_result` types them as dbt does."""

    def __init__(
        self,
        column_names: Iterable[str] = (),
        rows: Iterable[Sequence[Any]] = (),
        output: Output | None = None,
    ) -> None:
        self.column_names = tuple(column_names)
        self.rows = MappedSequence(Row(row, self.column_names) for row in rows)
        self.row_names = None
        self._output = output or Output()

    @classmethod
    def from_result(cls, result: QueryResult, output: Output | None = None) -> AgateTable:
        columns = map(_typed, zip(*result.rows, strict=True))
        return cls(result.column_names, zip(*columns, strict=True), output)

    @cached_property
    def columns(self) -> MappedSequence:
        columns = []
        for index, name in enumerate(self.column_names):
            values = [row[index] for row in self.rows]
            columns.append(TableColumn(index, name, DataType(_kind(values)), values))
        return MappedSequence(columns, self.column_names)

    @property
    def column_types(self) -> tuple[DataType, ...]:
        return tuple(column.data_type for column in self.columns)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __getitem__(self, key: Any) -> Any:
        return self.rows[key]

    def __getattr__(self, name: str) -> Any:
        if name in _UNSUPPORTED:
            raise CompilationError(f"agate's Table.{name} is not supported. Do that step in the query.")
        raise AttributeError(name)

    def __str__(self) -> str:
        types = [(column.name, column.data_type.kind) for column in self.columns]
        return as_grid(AgateTable(("column", "data_type"), types), None, None, None, None) + "\n"

    def select(self, key: str | Sequence[str]) -> AgateTable:
        names = _listed(key)
        return AgateTable(names, ([row[name] for name in names] for row in self.rows), self._output)

    def exclude(self, key: str | Sequence[str]) -> AgateTable:
        return self.select([name for name in self.column_names if name not in _listed(key)])

    def rename(self, column_names: Sequence[str] | Mapping[str, str] | None = None) -> AgateTable:
        if isinstance(column_names, Mapping):
            column_names = [column_names.get(name, name) for name in self.column_names]
        return AgateTable(self.column_names if column_names is None else column_names, self.rows, self._output)

    def limit(self, start_or_stop: int | None = None, stop: int | None = None, step: int | None = None) -> AgateTable:
        bounds = (start_or_stop, stop, step) if stop or step else (start_or_stop,)
        return self._with_rows(islice(self.rows, *bounds))

    def order_by(self, key: str | Sequence[str], reverse: bool = False) -> AgateTable:
        names = _listed(key)
        return self._with_rows(sorted(self.rows, key=lambda row: [_nulls_last(row[n]) for n in names], reverse=reverse))

    def distinct(self, key: str | Sequence[str] | None = None) -> AgateTable:
        names = self.column_names if key is None else _listed(key)
        first: dict[tuple[Any, ...], Row] = {}
        for row in self.rows:
            first.setdefault(tuple(row[name] for name in names), row)
        return self._with_rows(first.values())

    def print_table(
        self,
        max_rows: int | None = 20,
        max_columns: int | None = 6,
        max_column_width: int | None = 20,
        max_precision: int | None = 3,
    ) -> None:
        self._output.print(as_grid(self, max_rows, max_columns, max_column_width, max_precision))

    def print_csv(self, delimiter: str = ",") -> None:
        self._output.print(as_csv(self, delimiter).rstrip("\n"))

    def print_json(self, indent: int | None = None) -> None:
        self._output.print(json.dumps([row.dict() for row in self.rows], indent=indent, default=_jsonable))

    def to_csv(self, path: str, delimiter: str = ",") -> None:
        self._output.write_csv(path, as_csv(self, delimiter))

    def _with_rows(self, rows: Iterable[Row]) -> AgateTable:
        return AgateTable(self.column_names, rows, self._output)


_KINDS: tuple[tuple[str, set[type]], ...] = (
    ("integer", {int}),
    ("number", {int, float, Decimal}),
    ("date", {date}),
    ("datetime", {datetime}),
    ("boolean", {bool}),
)


def _kind(values: Iterable[Any]) -> str:
    """The first type that every value fits, in the order that dbt tries them."""
    present = set(map(type, values)) - {type(None)}
    return next((kind for kind, types in _KINDS if present <= types), "text")


def _typed(values: Sequence[Any]) -> Sequence[Any]:
    casts: dict[str, Callable[[Any], Any]] = {"number": lambda number: Decimal(str(number)), "text": _text}
    cast = casts.get(_kind(values))
    return values if cast is None else [None if value is None else cast(value) for value in values]


def _text(value: Any) -> str:
    return json.dumps(value, default=_jsonable) if isinstance(value, dict | list | tuple) else str(value)


def _jsonable(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _listed(key: str | Sequence[str]) -> Sequence[str]:
    return [key] if isinstance(key, str | int) else key


def _nulls_last(value: Any) -> tuple[bool, Any]:
    return (value is None, 0 if value is None else value)
