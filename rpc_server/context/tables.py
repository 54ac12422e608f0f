"""Query results as templates know them from dbt: agate's tables, rows and columns, with agate's typing.

Reading rows and columns is all that most templates do, and needs no agate. Other methods are agate's own.
"""

from __future__ import annotations

import json
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

from rpc_server.adapters import QueryResult
from rpc_server.errors import CompilationError
from rpc_server.files import write_atomic

#: The methods that agate itself runs. Those that give a table give one of ours.
_BY_AGATE = frozenset(
    {"aggregate", "bins", "compute", "denormalize", "distinct", "exclude", "find", "group_by", "homogenize", "join"}
    | {"limit", "merge", "normalize", "order_by", "pivot", "where", "having"}
)
_PRINTING = frozenset({"print_bars", "print_html", "print_structure", "print_table"})
#: These read or write any file that they are given.
_UNSUPPORTED = frozenset(
    {"from_csv", "from_fixed", "from_json", "from_object", "bar_chart", "column_chart", "line_chart", "scatterplot"}
)


class Output(NamedTuple):
    """Where a table prints and saves. Text goes to the task's log, since nobody reads a server's standard output."""

    print: Callable[[str], object] = lambda text: None
    #: None where no file may be written.
    project_dir: Path | None = None

    def save(self, kind: str, path: str, text: str) -> None:
        """Write a `csv` or `json` file. A template is not trusted with the rest of the disk, nor with SQL and YAML."""
        if self.project_dir is None:
            raise CompilationError(f"to_{kind} writes a file, and this request may write nothing.")
        target = ((root := self.project_dir.resolve()) / path).resolve()
        if not (target.is_relative_to(root) and target.suffix.lower() == f".{kind}"):
            raise CompilationError(f"to_{kind} writes only .{kind} files inside the project, and '{path}' is not one.")
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(target, text.encode())


class DataType:
    """A column's type. `kind` is a key of `Dialect.value_types`."""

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
        return f"<agate.{type(self).__name__.replace('TableColumn', 'Column')}: ({', '.join(shown)})>"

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
    """One row's values, by position or by column name."""

    __slots__ = ()


class TableColumn(MappedSequence):
    """One column's values, with agate's methods."""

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
    """A table with agate's members. Values are taken as they are given. `from_result` types them as dbt does."""

    def __init__(
        self,
        column_names: Iterable[str] = (),
        rows: Iterable[Sequence[Any]] = (),
        output: Output | None = None,
        row_names: tuple[Any, ...] | None = None,
    ) -> None:
        self.column_names = tuple(column_names)
        self.rows = MappedSequence((Row(row, self.column_names) for row in rows), row_names)
        self.row_names = row_names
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
        if name in _BY_AGATE:
            return lambda *args, **kwargs: _through_agate(self._agate(), name, args, kwargs, self._output)
        if name in _PRINTING:
            return lambda *args, **kwargs: self._output.print(self._text(name, "output", args, kwargs).rstrip("\n"))
        if name in _UNSUPPORTED:
            raise CompilationError(f"agate's Table.{name} is not supported.")
        raise AttributeError(name)

    def __str__(self) -> str:
        return self._text("print_structure", "output", (), {})

    def select(self, key: str | Sequence[str]) -> AgateTable:
        names = [key] if isinstance(key, str | int) else key
        return AgateTable(names, ([row[name] for name in names] for row in self.rows), self._output, self.row_names)

    def rename(self, column_names: Any = None, *args: Any, **kwargs: Any) -> AgateTable:
        """Return the table with other column names.

        Packages do this to every result, so the plain case needs no agate.
        """
        if args or kwargs or not isinstance(column_names, list | tuple):
            return _through_agate(self._agate(), "rename", (column_names, *args), kwargs, self._output)
        return AgateTable(column_names, self.rows, self._output, self.row_names)

    def print_csv(self, **kwargs: Any) -> None:
        self._output.print(self._text("to_csv", "path", (), kwargs).rstrip("\n"))

    def print_json(self, **kwargs: Any) -> None:
        self._output.print(self._text("to_json", "path", (), kwargs))

    def to_csv(self, path: str, **kwargs: Any) -> None:
        self._output.save("csv", path, self._text("to_csv", "path", (), kwargs))

    def to_json(self, path: str, **kwargs: Any) -> None:
        self._output.save("json", path, self._text("to_json", "path", (), kwargs))

    def _agate(self) -> Any:
        from rpc_server.context import agate_bridge

        kinds = (each.kind for each in self.column_types)
        return agate_bridge.table(self.column_names, kinds, self.rows, self.row_names)

    def _text(self, method: str, file_param: str, args: Sequence[Any], kwargs: dict[str, Any]) -> str:
        """Return what a method of agate's writes to the file that it is given."""
        _through_agate(self._agate(), method, args, {**kwargs, file_param: (text := StringIO())}, self._output)
        return text.getvalue()


class TableSet(MappedSequence):
    """The tables that `group_by` gives, by their keys."""

    __slots__ = ("_agate", "_output", "key_name")

    def __init__(self, tables: Any, output: Output) -> None:
        super().__init__((_from_agate(table, output) for table in tables), tuple(tables.keys()))
        self._agate, self._output, self.key_name = tables, output, tables.key_name

    def __getattr__(self, name: str) -> Any:
        if name in _BY_AGATE or name == "select":
            return lambda *args, **kwargs: _through_agate(self._agate, name, args, kwargs, self._output)
        raise AttributeError(name)


def _through_agate(subject: Any, method: str, args: Sequence[Any], kwargs: dict[str, Any], output: Output) -> Any:
    """Call a method of agate's. A template never holds agate's own tables, which can read and write files."""
    from rpc_server.context import agate_bridge

    given = {key: _to_agate(value) for key, value in kwargs.items()}
    return _from_agate(agate_bridge.call(subject, method, _to_agate(args), given), output)


def _to_agate(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_to_agate, value))
    return value._agate() if isinstance(value, AgateTable) else value


def _from_agate(value: Any, output: Output) -> Any:
    from rpc_server.context import agate_bridge

    if isinstance(value, agate_bridge.Table):
        return AgateTable(value.column_names, value.rows, output, value.row_names)
    if isinstance(value, agate_bridge.Row):
        return Row(value.values(), value.keys())
    return TableSet(value, output) if isinstance(value, agate_bridge.TableSet) else value


_KINDS: tuple[tuple[str, set[type]], ...] = (
    ("integer", {int}),
    ("number", {int, float, Decimal}),
    ("date", {date}),
    ("datetime", {datetime}),
    ("boolean", {bool}),
)


def _kind(values: Iterable[Any]) -> str:
    """Return the first type that every value fits, in the order that dbt tries them."""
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


def _nulls_last(value: Any) -> tuple[bool, Any]:
    return (value is None, 0 if value is None else value)
