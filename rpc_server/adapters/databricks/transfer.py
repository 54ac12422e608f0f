"""Tables into and out of Databricks, which has temporary views but no temporary tables."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import ClassVar

from rpc_server.adapters.base import Adapter
from rpc_server.adapters.databricks import inserts
from rpc_server.adapters.session import Session
from rpc_server.adapters.transfer import Feed, Field, Transfer
from rpc_server.cancellation import Scope
from rpc_server.errors import Error, LimitExceeded

#: Time to drop a staging table, which has to happen even when the task has run out of its own.
CLEAN_UP_SECONDS = 60
#: The warehouse holds the rows of these views in its plan, so there cannot be many.
MAX_STAGED_VIEWS = 20

_EXACT = {
    "boolean": "BOOLEAN",
    "tinyint": "TINYINT",
    "smallint": "SMALLINT",
    "int": "INTEGER",
    "bigint": "BIGINT",
    "float": "FLOAT",
    "double": "DOUBLE",
    "binary": "BLOB",
    "date": "DATE",
    "timestamp_ntz": "TIMESTAMP",
    "timestamp": "TIMESTAMP WITH TIME ZONE",
}


class DatabricksTransfer(Transfer):
    """Stages rows as a temporary view.

    Rows that fit one statement are written into the view. More go to a table with a name of its own.
    """

    types: ClassVar[Mapping[str, str]] = {
        **{theirs: ours for ours, theirs in _EXACT.items()},
        **dict.fromkeys(("UBIGINT", "HUGEINT", "UHUGEINT"), "decimal(38,0)"),
        **dict.fromkeys(("TIMESTAMP_S", "TIMESTAMP_MS"), "timestamp_ntz"),
        "UTINYINT": "smallint",
        "USMALLINT": "int",
        "UINTEGER": "bigint",
    }
    text_type = "string"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._tables: list[str] = []

    def stage(self, name: str, fields: Sequence[Field], feed: Feed) -> None:
        types = list(map(self.type_of, feed.fields))
        places = {field.name: f"c{index}" for index, field in enumerate(feed.fields)}
        chunks = inserts.chunks(feed.rows, types)
        if (first := next(chunks, None)) is None:
            places, source = {}, "(select 1) as nothing where false"
        elif (second := next(chunks, None)) is None:
            source = f"(values {', '.join(first)}) as staged({', '.join(places.values())})"
        elif not self.session.writes:
            source = self._views(name, list(places.values()), chain([first, second], chunks))
        else:
            source = self._table(name, types, chain([first, second], chunks))
        columns = ", ".join(
            f"cast({places.get(field.name, 'null')} as {self.type_of(field)}) as {self.quote(field.name)}"
            for field in fields
        )
        self.session.execute(f"create or replace temporary view {self.quote(name)} as select {columns} from {source}")

    def _views(self, name: str, columns: Sequence[str], chunks: Iterable[list[str]]) -> str:
        """Stage each chunk as a temporary view, for a session that may create no table. Return what reads them all."""
        views: list[str] = []
        for chunk in chunks:
            if len(views) == MAX_STAGED_VIEWS:
                raise LimitExceeded(
                    "The outside table has too many rows to stage without a table, which a read-only request may not "
                    "create. Filter it, pass `limit`, or pass `read_only: false`."
                )
            views.append(self.quote(f"{name}__{len(views)}"))
            rows = f"(values {', '.join(chunk)}) as staged({', '.join(columns)})"
            self.session.execute(f"create or replace temporary view {views[-1]} as select * from {rows}")
        return f"({' union all '.join(f'select * from {view}' for view in views)}) as staged"

    def _table(self, name: str, types: Sequence[str], chunks: Iterable[list[str]]) -> str:
        adapter = self.session.adapter
        table = adapter.Relation.create(adapter.database, adapter.schema, f"{name}__{os.urandom(6).hex()}").render()
        columns = ", ".join(f"c{index} {type_}" for index, type_ in enumerate(types))
        self._tables.append(table)
        self.session.execute(f"create table {table} ({columns})")
        for chunk in chunks:
            self.session.execute(f"insert into {table} values\n" + ",\n".join(chunk), fetch=False)
        return table

    def close(self) -> None:
        adapter = self.session.adapter
        assert isinstance(adapter, Adapter)
        for table in self._tables:
            try:
                with adapter.session(Scope(CLEAN_UP_SECONDS), writes=True) as cleaner:
                    cleaner.execute(f"drop table if exists {table}")
            except Error as error:
                message = self.session.adapter.mask(error.message)
                logging.getLogger(__name__).warning("The staging table %s was not dropped: %s", table, message)

    def fields(self, relation: str, native: bool = False) -> list[Field]:
        columns = self.session.describe(f"select * from {relation}")
        return [Field(column.name, _portable(column.dtype)) for column in columns]

    def _value(self, field: Field) -> str:
        column = self.quote(field.name)
        if field.kind == "JSON":
            return f"to_json({column})"
        return f"cast({column} as string)" if field.kind in ("VARCHAR", "DECIMAL") else column


def _portable(type_: str) -> str:
    if type_.startswith("decimal"):
        return type_.upper().replace(" ", "")
    return "JSON" if type_.startswith(("array", "map", "struct", "variant")) else _EXACT.get(type_, "VARCHAR")
