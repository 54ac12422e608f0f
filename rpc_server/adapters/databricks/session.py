"""A task's use of one connection, on a warehouse that has no transactions."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.databricks import inserts
from rpc_server.adapters.databricks.connection import DatabricksConnection, SessionExpired
from rpc_server.adapters.databricks.dialect import DATABRICKS, StatementEffect
from rpc_server.adapters.databricks.metadata import Metadata
from rpc_server.adapters.databricks.profile import read_query_tags
from rpc_server.adapters.databricks.relation import DatabricksRelation, fold
from rpc_server.adapters.databricks.runtime import LATEST, VERSION_QUERY, Version, has_feature, parse_version
from rpc_server.adapters.databricks.unity import UnityCatalog
from rpc_server.adapters.results import Batch, CatalogTable, RowStream
from rpc_server.adapters.session import Session
from rpc_server.adapters.sqltext import Statement

if TYPE_CHECKING:
    from rpc_server.adapters.column import Column
    from rpc_server.adapters.core import AdapterCore
    from rpc_server.adapters.databricks.workspace import DatabricksWorkspace
    from rpc_server.adapters.relation import Relation
    from rpc_server.cancellation import Scope

#: No warehouse stops sooner than this after a statement.
AWAKE_SECONDS = 60

_FIELD_NAME_OR_WORD = re.compile(r"(`[^`]*`|\w+):|\w+")


class DatabricksSession(Session):
    """Runs statements on a pooled connection, which is not used again once it has a setting or a temporary view."""

    float_types = ("FLOAT", "DOUBLE")
    nested_types = ("ARRAY", "MAP", "STRUCT", "INTERVAL")

    def __init__(
        self, adapter: AdapterCore, scope: Scope, workspace: DatabricksWorkspace, *, writes: bool = False
    ) -> None:
        super().__init__(adapter, scope, writes=writes)
        self.workspace = workspace
        self._compute: str | None = None
        self._tags: Mapping[str, str] = {}
        self._connection: DatabricksConnection | None = None
        self._has_state = False

    @property
    def metadata(self) -> Metadata:
        return Metadata(self, self.supports)

    @property
    def http_path(self) -> str:
        return self.workspace.profile.path_of(self._compute)

    @property
    def on_cluster(self) -> bool:
        return "/protocolv1/" in self.http_path

    def configure(self, config: Mapping[str, Any]) -> None:
        compute = config.get("databricks_compute") or None
        if compute != self._compute:
            self.workspace.profile.path_of(compute)
            self._release()
            self._compute = compute
        self._tags = read_query_tags(config.get("query_tags"))

    def runtime(self) -> Version:
        if not self.on_cluster:
            return LATEST
        if self.http_path not in (known := self.workspace.runtimes):
            known[self.http_path] = parse_version(self.execute(VERSION_QUERY).rows[0][1])
        return known[self.http_path]

    def supports(self, feature: str) -> bool:
        return has_feature(self.runtime(), feature)

    # Statements.

    @contextmanager
    def _send(self, statement: Statement, limit: int | None, for_json: bool) -> Iterator[RowStream]:
        command = StatementEffect.of(statement)
        connection, cursor = self._run(command, None if limit is None else limit + 1)
        if not self.unprompted:
            self.adapter.last_asked[self.http_path] = time.monotonic()
        try:
            yield self._stream(connection, cursor, command, for_json)
        finally:
            connection.finish(cursor)

    def _is_free(self, statement: Statement) -> bool:
        # Any statement wakes a warehouse. So even the catalog is read only while that is sure to be running.
        since = time.monotonic() - self.adapter.last_asked.get(self.http_path, -AWAKE_SECONDS)
        return since < AWAKE_SECONDS and DATABRICKS.first_word(statement.text) in ("show", "describe", "desc")

    def _run(self, command: StatementEffect, limit: int | None) -> tuple[DatabricksConnection, Any]:
        """Send a statement, and return its connection and cursor.

        A connection that has expired is replaced, unless statements may depend on what it held.
        """
        commented = command._replace(text=self.comment.around(command.text))
        retries, pool = self.workspace.retries.start(self.scope), self.workspace.pools[self.http_path]
        while True:
            had_state, self._has_state = self._has_state, self._has_state or command.changes_session
            connection = self._connection = self._connection or self._borrow(pool.acquire)
            was_new = connection.is_new
            try:
                return connection, connection.run(commented, self.scope, limit, self._tags)
            except SessionExpired:
                self._release()
                # A warehouse that is starting opens connections and then disowns them.
                if had_state or (was_new and not retries.pause()):
                    raise

    def _stream(
        self, connection: DatabricksConnection, cursor: Any, command: StatementEffect, for_json: bool
    ) -> RowStream:
        from rpc_server.adapters.databricks import arrow

        first = connection.fetch(cursor, self.scope)
        types = arrow.column_types(first.schema, cursor.description or ())

        def batches(page: Any) -> Iterator[Batch]:
            while page.num_rows:
                yield arrow.rows(page, types, for_json=for_json)
                page = connection.fetch(cursor, self.scope) if page.num_rows == cursor.arraysize else page.slice(0, 0)

        if first.column_names == ["Result"] and not first.num_rows and (command.writes or command.changes_session):
            return RowStream()  # The warehouse's way to say that there is no result.
        stream = RowStream(first.column_names, [_recased(name, str.upper) for name in types], batches(first))
        stream.rows_affected = None if cursor.rowcount < 0 else cursor.rowcount
        if command.writes and first.num_rows and "num_affected_rows" in first.column_names:
            stream.rows_affected = first["num_affected_rows"][0].as_py()
        return stream

    def _release(self) -> None:
        connection, had_state = self._connection, self._has_state
        self._connection, self._has_state = None, False
        if connection is not None:
            self.workspace.pools[self.http_path].release(connection, reuse=connection.reusable and not had_state)

    def describe(self, sql: str) -> list[Column]:
        return [self.adapter.Column(each.name, _recased(each.dtype, str.lower)) for each in super().describe(sql)]

    def load_rows(self, relation: Relation, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
        types = {column.name.lower(): column.dtype for column in self.get_columns(relation)}
        wanted = [fold(name) for name in columns]
        listed = "" if wanted == list(types) else f" ({', '.join(map(self.adapter.quote, columns))})"
        count = 0
        for chunk in inserts.chunks(rows, [types.get(name, "string") for name in wanted]):
            self.execute(f"insert into {relation}{listed} values\n" + ",\n".join(chunk), fetch=False)
            count += len(chunk)
        return count

    # The catalog.

    def _find_relations(self, database: str | None, schema: str, identifier: str | None) -> list[Relation]:
        if self._asks_unity(scope := self._named(database, schema, identifier)):
            return UnityCatalog(self.workspace, self).relations(scope)
        where = database or self.adapter.database, schema
        known = self.adapter.listings.known(self.scope, where, [identifier.lower()]) if identifier else None
        return [*self.metadata.relations(scope)] if known is None else known

    def find_relations(self, database: str | None, schema: str, identifiers: Collection[str]) -> list[Relation]:
        found = super().find_relations(database, schema, identifiers)
        return [relation for listed in found for relation in self.metadata.with_format(listed)]

    def last_modified(self, relation: Relation) -> datetime | None:
        return self.metadata.last_modified(relation)

    def list_schemas(self, database: str | None = None) -> list[str]:
        return self.metadata.schemas(database or self.workspace.profile.database)

    def get_columns(self, relation: Relation) -> list[Column]:
        assert isinstance(relation, DatabricksRelation)
        return (UnityCatalog(self.workspace, self) if self._asks_unity(relation) else self.metadata).columns(relation)

    def _asks_unity(self, scope: DatabricksRelation) -> bool:
        in_unity = scope.database and not scope.is_hive_metastore()
        return bool(self.unprompted and in_unity and self.workspace.signs_in_unseen)

    def catalog(self, database: str | None, schema: str, identifier: str | None = None) -> list[CatalogTable]:
        return self.metadata.catalog(self._named(database, schema, identifier))

    def _named(self, database: str | None, schema: str, identifier: str | None) -> DatabricksRelation:
        return DatabricksRelation.create(fold(database or self.adapter.database), fold(schema), identifier)


def _recased(type_name: str, case: Callable[[str], str]) -> str:
    """Return the words of a type in another letter case. A struct's field names stay as they are."""
    return _FIELD_NAME_OR_WORD.sub(lambda match: match[0] if match[1] else case(match[0]), type_name)
