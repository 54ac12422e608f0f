"""One task's use of a pooled connection to Snowflake."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.column import Column
from rpc_server.adapters.dbapi import DBAPISession
from rpc_server.adapters.effects import Effect
from rpc_server.adapters.relation import Policy, Relation, kind_of
from rpc_server.adapters.results import Batch, CatalogTable, RowStream
from rpc_server.adapters.snowflake import values
from rpc_server.adapters.snowflake.account import Account
from rpc_server.adapters.snowflake.dialect import SNOWFLAKE
from rpc_server.adapters.snowflake.relation import SnowflakeColumn, SnowflakeRelation
from rpc_server.adapters.sqltext import Statement, offset_of
from rpc_server.errors import DatabaseError, Error

if TYPE_CHECKING:
    from rpc_server.adapters.core import AdapterCore
    from rpc_server.cancellation import Scope

#: The most rows that a `show` is sure to give.
PAGE_ROWS = 10_000
#: A task that asks for the columns of more tables of a schema than this gets them all with one statement.
SINGLE_DESCRIBES = 3

_UNKNOWN_TAG = object()
_MISSING = (2003, 2043)
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
_QUERY_TAG = re.compile(r"\s*alter\s+session\s+(?:un)?set\s+query_tag\s*(?:=\s*\?+\s*)?\Z")
#: Creating a database or a schema also makes it the connection's current one.
_CHANGES_CURRENT_SCHEMA = re.compile(
    r"\s*(?:create|drop|alter)\s+(?:or\s+\w+\s+)?(?:transient\s+)?(?:database|schema)\b"
)
_POSITION = re.compile(r"line (\d+) at position (\d+)")
#: Some errors quote the rows at fault, which are not for logs.
_ROW_VALUES = re.compile(r"(Row Values: \[|Duplicate field key ').*([\]'])", re.DOTALL)


class SnowflakeSession(DBAPISession):
    """Runs statements on a pooled connection.

    It reads the catalog with `show` and `describe`, which need no warehouse.
    """

    nested_types = ("FLOAT", "VECTOR")

    def __init__(self, adapter: AdapterCore, scope: Scope, account: Account, *, writes: bool = False) -> None:
        super().__init__(adapter, scope, account.pool, writes=writes)
        self._account = account
        self._warehouse, self._query_tag = account.profile.warehouse, account.profile.query_tag

    def configure(self, config: Mapping[str, Any]) -> None:
        profile = self._account.profile
        self._warehouse = config.get("snowflake_warehouse") or profile.warehouse
        self._query_tag = config.get("query_tag") or profile.query_tag
        if self._connection is not None:
            self._set_up()

    def _set_up(self) -> None:
        profile, choices = self._account.profile, self._account.choices
        warehouse, tag = choices.get(id(self._connection), (profile.warehouse, profile.query_tag))
        choices[id(self._connection)] = "", _UNKNOWN_TAG  # Until both statements have worked.
        # No statement brings back the user's default warehouse.
        self._reusable &= bool(profile.warehouse or not self._warehouse)
        if self._warehouse and self._warehouse != warehouse:
            self._command(f"use warehouse {self._warehouse}", self.scope)
        if self._query_tag != tag:
            tagged = self._query_tag and f"set query_tag = {SNOWFLAKE.literal(str(self._query_tag))}"
            self._command(f"alter session {tagged or 'unset query_tag'}", self.scope)
        choices[id(self._connection)] = self._warehouse, self._query_tag

    def _can_reset(self, setting: Statement) -> bool:
        # Packages set a query tag for each model, which must not cost a new connection each time.
        self._account.choices[id(self._connection)] = self._warehouse, _UNKNOWN_TAG
        return _QUERY_TAG.match(SNOWFLAKE.code_only(setting.text)) is not None

    # Statements.

    def _is_free(self, statement: Statement) -> bool:
        if self._account.profile.prompts and not self._account.signed_in:
            return False
        word = SNOWFLAKE.first_word(statement.text)
        alters_session = word == "alter" and statement.effect is Effect.SETTING
        return alters_session or word in ("show", "describe", "desc", "use", "unset")

    def _execute(self, cursor: Any, sql: str, statement: Statement) -> None:
        if self.adapter.confined and SNOWFLAKE.first_word(statement.text) in ("put", "get"):
            raise DatabaseError("`put` and `get` use the server's own files, which a shared server does not allow.")
        if statement.effect is Effect.WRITE:
            self._reusable &= not _CHANGES_CURRENT_SCHEMA.match(SNOWFLAKE.code_only(statement.text))
        cursor.execute(sql)

    def _interrupt(self, connection: Any, cursor: Any) -> None:
        connection.cursor().execute(f"select system$cancel_all_queries({connection.session_id})")

    def _error(self, error: Exception, statement: Statement | None) -> Error:
        from snowflake.connector.errors import ProgrammingError

        self._reusable &= isinstance(error, ProgrammingError)
        message = _ROW_VALUES.sub(r"\1redacted\2", str(getattr(error, "raw_msg", None) or error))
        data = {"errno": getattr(error, "errno", None), "sqlstate": getattr(error, "sqlstate", None)}
        if statement is None:
            return DatabaseError(message)
        offset = None
        if place := _POSITION.search(message):
            offset = offset_of(statement.text, int(place[1]) - self._comment.before.count("\n"), int(place[2]) + 1)
        return statement.error(message, offset, **data)

    def _type_name(self, column: Any) -> str:
        from snowflake.connector.constants import FIELD_ID_TO_NAME

        return values.type_name(
            FIELD_ID_TO_NAME[column.type_code], column.precision, column.scale, column.internal_size
        )

    def _rows(self, cursor: Any, statement: Statement, for_json: bool) -> RowStream:
        stream = super()._rows(cursor, statement, for_json)
        if statement.effect is Effect.END:  # The count of a `begin; ...; commit` is that of what it changed.
            stream.rows_affected = self.rows_affected
        stream.message = "SUCCESS" if stream.rows_affected is None else f"SUCCESS {stream.rows_affected}"
        names = stream.column_names
        if for_json and statement.effect is not Effect.READ and names and re.match(r"status$|number of ", names[0]):
            return RowStream(rows_affected=stream.rows_affected, message=stream.message)  # A report, and no result.
        if for_json:
            if values.has_nanoseconds(stream.column_types) and statement.effect is Effect.READ:
                stream.batches = self._exact_batches(cursor)
            stream.batches = map(values.for_json(stream.column_types), stream.batches)
        return stream

    def _exact_batches(self, cursor: Any) -> Iterator[Batch]:
        from snowflake.connector.result_batch import ArrowResultBatch

        batches = cursor.get_result_batches() or ()
        if not all(isinstance(batch, ArrowResultBatch) for batch in batches):  # As the answer to a `show` is not.
            yield from self._batches(cursor)
            return
        for batch in batches:
            if batch.rowcount:
                yield values.arrow_rows(self._call(batch.to_arrow, cursor, self.scope))

    # The catalog.

    def list_schemas(self, database: str | None = None) -> list[str]:
        return [row["name"] for row in self._schemas(database)]

    def _find_relations(self, database: str | None, schema: str, identifier: str | None) -> list[Relation]:
        if identifier is None:
            return self.list_relations(database, schema)
        return self.find_relations(database, schema, [identifier])

    def list_relations(self, database: str | None, schema: str) -> list[Relation]:
        return [_relation(row) for home in self._homes(database, schema) for row in self._objects(home)]

    def get_columns(self, relation: Relation) -> list[Column]:
        assert isinstance(relation, SnowflakeRelation)
        if not self.writes and not self.has_state and relation.database and relation.schema:
            stored = relation.as_case_sensitive()
            home = f"{SNOWFLAKE.quote(stored.database)}.{SNOWFLAKE.quote(stored.schema)}"
            remembered = self.adapter.memory(self.scope).relations.answers
            asked = remembered["describes", home] = remembered.get(("describes", home), 0) + 1
            if asked > SINGLE_DESCRIBES and (columns := self._columns_in(home).get(str(stored.identifier))):
                return [SnowflakeColumn.from_description(each.name, each.dtype) for each in columns]
        rows = self._show(f"describe table {relation.render()}")
        return [SnowflakeColumn.from_description(row["name"], row["type"]) for row in rows]

    def catalog(self, database: str | None, schema: str, identifier: str | None = None) -> list[CatalogTable]:
        tables = []
        for home in self._homes(database, schema):
            by_table = self._columns_in(home) if identifier is None else {}
            for row in self._objects(home):
                if identifier is None or row["name"].lower() == identifier.lower():
                    relation = _relation(row)
                    columns = by_table.get(row["name"]) or [
                        SnowflakeColumn(each["name"], each["type"], comment=each.get("comment") or None)
                        for each in self._show(f"describe table {relation}")
                    ]
                    kind = "BASE TABLE" if relation.is_table else kind_of(relation).upper()
                    tables.append(CatalogTable(relation, kind, row.get("comment") or None, row.get("owner"), columns))
        return tables

    def last_modified(self, relation: Relation) -> datetime | None:
        assert isinstance(relation, SnowflakeRelation)
        stored, remembered = relation.as_case_sensitive(), self.adapter.memory(self.scope).relations.answers
        query = (
            f"select table_name, last_altered from {relation.information_schema('tables')} "
            f"where table_schema = {SNOWFLAKE.literal(str(stored.schema))}"
        )
        if query not in remembered:
            remembered[query] = dict(self.execute(query).rows)
        return remembered[query].get(stored.identifier)

    def _columns_in(self, home: str) -> dict[str, list[Column]]:
        """Return the columns of each table of a schema. If `show` may have cut them short, there are none."""
        remembered = self.adapter.memory(self.scope).relations.answers
        if ("columns", home) not in remembered:
            rows, by_table = self._show(f"show columns in schema {home}"), dict[str, list[Column]]()
            for row in rows if len(rows) != PAGE_ROWS else ():
                parts = json.loads(row["data_type"])
                dtype = values.type_name(*map(parts.get, ("type", "precision", "scale", "length")))
                dtype += f" COLLATE '{parts['collation']}'" if parts.get("collation") else ""
                column = SnowflakeColumn(row["column_name"], dtype, comment=row["comment"] or None)
                by_table.setdefault(row["table_name"], []).append(column)
            remembered["columns", home] = by_table
        return remembered["columns", home]

    def _schemas(self, database: str | None) -> list[dict[str, Any]]:
        """Return a database's schemas.

        Whether the project quotes its name is not known here, so unquoted is tried first.
        """
        name = str(database or self.adapter.database).strip('"')
        spellings = [name.upper(), name] if _PLAIN_NAME.fullmatch(name) else [name]
        found = (
            self._show(f"show terse schemas in database {SNOWFLAKE.quote(each)}") for each in dict.fromkeys(spellings)
        )
        return next(filter(None, found), [])

    def _homes(self, database: str | None, schema: str) -> list[str]:
        """Return the full name of each schema that has this name in any letter case."""
        found = (row for row in self._schemas(database) if row["name"].lower() == schema.strip('"').lower())
        return [f"{SNOWFLAKE.quote(row['database_name'])}.{SNOWFLAKE.quote(row['name'])}" for row in found]

    def _objects(self, home: str) -> list[dict[str, Any]]:
        rows = page = self._show(first := f"show objects in schema {home} limit {PAGE_ROWS}")
        while len(page) == PAGE_ROWS:
            rows = rows + (page := self._show(f"{first} from {SNOWFLAKE.literal(page[-1]['name'])}"))
        return rows

    def _show(self, sql: str) -> list[dict[str, Any]]:
        """Return the rows of a `show` or a `describe`, or none if what it names does not exist."""
        try:
            return self.execute(sql).records()
        except DatabaseError as error:
            if error.data.get("errno") in _MISSING:
                return []
            raise


def _relation(row: Mapping[str, Any]) -> SnowflakeRelation:
    kind = "dynamic_table" if row.get("is_dynamic") == "Y" else row["kind"].lower()
    return SnowflakeRelation(
        row["database_name"],
        row["schema_name"],
        row["name"],
        kind if kind in SnowflakeRelation.renameable_relations else "external",
        Policy(),
        table_format="ICEBERG" if row.get("is_iceberg") in ("Y", "YES") else "DEFAULT",
    )
