"""`sqlite:path/to/file.db`, opened read-only.

A SQLite column may hold anything, whatever it is declared as. So its type here is one that keeps all of its values.
"""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from rpc_server.adapters import Relation
from rpc_server.adapters.transfer import MAX_DECIMAL_DIGITS, Row
from rpc_server.datasources import Driver, DriverTable, Field, Filter
from rpc_server.errors import DatabaseError

_INSTRUCTIONS_BETWEEN_CHECKS = 100_000
_DECIMAL = re.compile(r"(?:DECIMAL|NUMERIC)\s*\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)")
_DAY = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
_MOMENT = f"typeof(@) = 'text' and @ glob '{_DAY}*' and date(substr(@, 1, 10), '+0 days') is substr(@, 1, 10)"
_CLOCK = f"{_MOMENT} and datetime(@) is not null and @ not glob '*.[0-9][0-9][0-9][0-9][0-9][0-9][0-9]*'"
_ZONE = "(@ glob '*Z' or @ glob '*:*[+-][0-9][0-9]:[0-9][0-9]')"
# For each type, the condition that a value `@` must meet. A double holds every integer up to 2**53.
_FITS = {
    "BOOLEAN": "typeof(@) = 'integer' and @ in (0, 1)",
    "BIGINT": "typeof(@) = 'integer'",
    "DOUBLE": f"typeof(@) = 'real' or typeof(@) = 'integer' and @ between -{2**53} and {2**53}",
    "DATE": f"{_MOMENT} and length(@) = 10",
    "TIMESTAMP": f"{_CLOCK} and not {_ZONE}",
    "TIMESTAMP WITH TIME ZONE": f"{_CLOCK} and {_ZONE}",
    "VARCHAR": "typeof(@) <> 'blob'",
}
# By a word in the declared type, as SQLite itself goes: the types to try first.
_PREFERRED = (
    ("BOOL", ("BOOLEAN", "BIGINT", "DOUBLE")),
    ("INT", ("BIGINT", "DOUBLE")),
    ("CHAR|CLOB|TEXT", ()),
    ("BLOB", ("BLOB",)),
    ("REAL|FLOA|DOUB", ("DOUBLE",)),
    ("DATETIME|TIMESTAMP", ("TIMESTAMP", "TIMESTAMP WITH TIME ZONE", "BIGINT", "DOUBLE")),
    ("DATE", ("DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE", "BIGINT", "DOUBLE")),
    ("", ("BIGINT", "DOUBLE")),
)
_quote = Relation.quoted


class SQLiteDriver(Driver):
    """Reads the tables of a SQLite file."""

    @cached_property
    def _connection(self) -> sqlite3.Connection:
        self.source.options("mode")  # It is read only, whatever that says.
        if not (path := self.source.path()).is_file():
            raise DatabaseError(f"there is no file {path}.")
        connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, isolation_level=None)
        connection.set_progress_handler(lambda: self.source.scope.cancelled, _INSTRUCTIONS_BETWEEN_CHECKS)
        connection.execute("begin")  # The rows must be those that the types were chosen for.
        return connection

    def tables(self) -> Iterable[str]:
        query = "select name from sqlite_master where type in ('table', 'view') and name not glob 'sqlite_*' order by 1"
        return [name for (name,) in self._connection.execute(query)]

    def columns(self, table: DriverTable) -> Sequence[Field]:
        query = "select name, upper(type) from pragma_table_xinfo(?) where hidden <> 1"
        declared = self._connection.execute(query, [table.name]).fetchall()
        return [Field(name, self._type(table, _quote(name), type_)) for name, type_ in declared]

    def scan(self, table: DriverTable, columns: Sequence[Field], filters: Sequence[Filter]) -> Iterator[Row]:
        kinds = {field.name: field.kind for field in columns}
        conditions, parameters = ["1"], list[Any]()
        for each in filters:
            # Decimals and times are kept as doubles and text, which compare by other rules.
            if kinds[each.column] in ("BIGINT", "BOOLEAN", "DATE") or not each.values:
                conditions.append(each.sql(_quote(each.column), "'{}'".format))
            elif kinds[each.column] == "VARCHAR":
                column = _quote(each.column)
                conditions.append(f"({column} in ({', '.join('?' * len(each.values))}) or typeof({column}) <> 'text')")
                parameters += each.values
        query = f"select {', '.join(map(_value, columns))} from {_quote(table.name)} where {' and '.join(conditions)}"
        rows = self._connection.execute(query, parameters)
        # Python writes a double with all of its digits, and SQLite with 15.
        loose = [index for index, field in enumerate(columns) if field.kind == "VARCHAR"]
        return (_with_text(row, loose) for row in rows) if loose else rows

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()

    def _type(self, table: DriverTable, column: str, declared: str) -> str:
        for type_, condition in _candidates(declared):
            misfit = f"@ is not null and not ({condition})".replace("@", column)
            if not self._connection.execute(f"select 1 from {_quote(table.name)} where {misfit} limit 1").fetchall():
                return type_
        return "BLOB"


def _candidates(declared: str) -> Iterator[tuple[str, str]]:
    if (sizes := _DECIMAL.fullmatch(declared)) and int(sizes[2] or 0) <= int(sizes[1]) <= MAX_DECIMAL_DIGITS:
        precision, scale = int(sizes[1]), int(sizes[2] or 0)
        exact = f"typeof(@) = 'integer' or typeof(@) = 'real' and round(@, {scale}) = @ and abs(@) < 1e15"
        yield f"DECIMAL({precision},{scale})", f"({exact}) and abs(@ + 0.0) < 1e{precision - scale}"
    for type_ in next(types for words, types in _PREFERRED if re.search(words, declared)):
        yield type_, _FITS.get(type_, "typeof(@) = 'blob'")
    yield "VARCHAR", _FITS["VARCHAR"]


def _value(field: Field) -> str:
    column = _quote(field.name)
    if field.kind == "BOOLEAN":
        return f"case {column} when 1 then 'true' when 0 then 'false' end"
    return f"cast({column} as blob)" if field.kind == "BLOB" else column


def _with_text(row: tuple[Any, ...], indexes: list[int]) -> Row:
    for index in indexes:
        if type(row[index]) in (int, float):
            row = (*row[:index], str(row[index]), *row[index + 1 :])
    return row
