"""The session that the editor gives to templates. It has no connection, so nothing that is typed can write."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from rpc_server.adapters import Adapter, Column, Relation, Session
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError


class OfflineSession(Session):
    """A session that answers from what the editor knows of tables, and refuses the rest."""

    connects = False

    def __init__(
        self,
        adapter: Adapter,
        scope: Scope,
        columns: Callable[[Relation], list[Column]],
        exists: Callable[[Relation], bool],
    ) -> None:
        super().__init__(adapter, scope)
        self._columns = columns
        self._exists = exists
        self.refused = False

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        self.refused = True
        raise DatabaseError("The editor methods run no queries.")

    _open = list_schemas = list_relations = catalog = load_rows = _refuse

    def get_columns(self, relation: Relation) -> list[Column]:
        return self._columns(relation) or self._refuse()

    def _find_relations(self, database: str | None, schema: str, identifier: str | None) -> list[Relation]:
        relation = self.adapter.Relation.create(database, schema, identifier, type="table")
        return [relation] if self._exists(relation) else []

    def get_relation(self, database: str | None, schema: str, identifier: str) -> Relation | None:
        """Return the relation, if the editor takes it to exist.

        Not remembered for the task, whose renderings each get their own answers.
        """
        return next(iter(self._find_relations(database, schema, identifier)), None)
