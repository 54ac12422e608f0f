"""A warehouse that is empty, and that notes statements in place of running them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from rpc_server.adapters import Adapter, CatalogTable, Column, Relation, RowStream, Session
from rpc_server.cancellation import Scope


class DisconnectedSession(Session):
    """A session that reaches no warehouse."""

    def __init__(self, adapter: Adapter, scope: Scope) -> None:
        super().__init__(adapter, scope)
        self.statements: list[str] = []

    def _open(self, sql: str, limit: int | None, for_json: bool) -> AbstractContextManager[RowStream]:
        self.statements.append(sql.strip())
        return nullcontext(RowStream())

    def _find_relations(self, database: str | None, schema: str, identifier: str | None) -> list[Relation]:
        return []

    def list_schemas(self, database: str | None = None) -> list[str]:
        return []

    def get_columns(self, relation: Relation) -> list[Column]:
        return []

    def catalog(self, database: str | None, schema: str, identifier: str | None = None) -> list[CatalogTable]:
        return []

    def load_rows(self, relation: Relation, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
        return sum(1 for _ in rows)
