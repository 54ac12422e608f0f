"""A session for dry runs: it reads for real, and records writes in place of sending them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from rpc_server.adapters.column import Column
from rpc_server.adapters.effects import Effect
from rpc_server.adapters.relation import Relation
from rpc_server.adapters.results import CatalogTable, QueryResult, RowStream
from rpc_server.adapters.session import Session
from rpc_server.errors import DatabaseError

_STAGING_MARK = "__dbt_tmp"


class RecordingSession(Session):
    """Wraps a session that may not write, which is what keeps a dry run from changing anything."""

    def __init__(self, session: Session) -> None:
        super().__init__(session.adapter, session.scope)
        self.real = session
        self.statements: list[str] = []

    def __getattr__(self, name: str) -> Any:
        """Return what only one warehouse's sessions have, such as the choice of compute.

        Not the driver, which can write.
        """
        if name == "driver":
            raise AttributeError(name)
        return getattr(self.real, name)

    def _open(self, sql: str, limit: int | None, for_json: bool) -> AbstractContextManager[RowStream]:
        if all(self.adapter.dialect.effect(each.text) is Effect.READ for each in self.adapter.dialect.split(sql)):
            return self.real.stream(sql, limit, for_json=for_json)
        self.statements.append(sql.strip())
        return nullcontext(RowStream())

    def execute_for_template(self, sql: str, *, limit: int | None = None, fetch: bool = True) -> QueryResult:
        # A template may need its own temporary objects. A materialization's would cost a run of the model's query.
        dialect = self.adapter.dialect
        if _STAGING_MARK in sql:
            return self.execute(sql, limit=limit, fetch=fetch)
        count, result = len(self.real.left_out), self.real.execute_for_template(sql, limit=limit, fetch=fetch)
        if len(self.real.left_out) > count or any(
            dialect.effect(each.text) is not Effect.READ for each in dialect.split(sql)
        ):
            self.statements.append(sql.strip())
        return result

    def load_rows(self, relation: Relation, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
        count = sum(1 for _ in rows)
        self.statements.append(f"-- load {count} rows into {relation}")
        return count

    def describe(self, sql: str) -> list[Column]:
        return self.real.describe(sql)

    def _find_relations(self, database: str | None, schema: str, identifier: str | None) -> list[Relation]:
        return self.real._find_relations(database, schema, identifier)

    def find_relations(self, database: str | None, schema: str, identifiers: Collection[str]) -> list[Relation]:
        return self.real.find_relations(database, schema, identifiers)

    def list_schemas(self, database: str | None = None) -> list[str]:
        return self.real.list_schemas(database)

    def get_columns(self, relation: Relation) -> list[Column]:
        return self.real.get_columns(relation)

    def catalog(self, database: str | None, schema: str, identifier: str | None = None) -> list[CatalogTable]:
        return self.real.catalog(database, schema, identifier)


def if_readable(session: Session) -> AbstractContextManager[None]:
    """Return a context that ignores database errors in a dry run, whose queries may name what is not built yet."""
    return suppress(DatabaseError) if isinstance(session, RecordingSession) else nullcontext()
