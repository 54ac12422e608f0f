"""The part of a session that reads the warehouse's catalog."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rpc_server.adapters.column import Column
    from rpc_server.adapters.core import AdapterCore
    from rpc_server.adapters.relation import Relation
    from rpc_server.adapters.results import CatalogTable
    from rpc_server.cancellation import Scope


class CatalogReader(ABC):
    """Finds schemas, relations and columns, from what the task remembers where that is still true."""

    def __init__(self, adapter: AdapterCore, scope: Scope) -> None:
        self.adapter = adapter
        self.scope = scope
        #: What `get_relation` is to find for a database, schema and name, until this session writes or closes.
        self.just_found: dict[tuple[str | None, str, str], list[Relation]] = {}
        self.has_uncommitted_writes = False

    @abstractmethod
    def _find_relations(self, database: str | None, schema: str, identifier: str | None) -> list[Relation]:
        """Return the relations of a schema, or only those named `identifier`, in any letter case."""

    @abstractmethod
    def list_schemas(self, database: str | None = None) -> list[str]: ...

    @abstractmethod
    def get_columns(self, relation: Relation) -> list[Column]:
        """Return the columns as dbt reports them, or none if the relation does not exist."""

    @abstractmethod
    def catalog(self, database: str | None, schema: str, identifier: str | None = None) -> list[CatalogTable]:
        """Return the relations of a schema, or one of them, with columns and comments."""

    def last_modified(self, relation: Relation) -> datetime | None:
        """Return when a table last changed, from the warehouse's metadata, or None if that does not say."""
        return None

    def list_relations(self, database: str | None, schema: str) -> list[Relation]:
        return self._find_relations(database, schema, None)

    def find_relations(self, database: str | None, schema: str, identifiers: Collection[str]) -> list[Relation]:
        """Return the relations with any of these names, in any letter case, as they are now."""
        names, query = [each.lower() for each in identifiers], partial(self.list_relations, database, schema)
        if self.adapter.supports_transactions:  # A listing would not learn of another session's commit.
            return [each for each in query() if str(each.identifier).lower() in names]
        return self.adapter.listings.find(self.scope, (database or self.adapter.database, schema), names, query)

    def get_relation(self, database: str | None, schema: str, identifier: str) -> Relation | None:
        """Return the relation of that name.

        Where letter case matters, another case is found only if it is all there is.
        """
        if (known := self.just_found.get((database, schema, identifier))) is not None:
            found = known
        # What this session has not committed is no business of the task's other sessions.
        elif self.has_uncommitted_writes:
            found = self._find_relations(database, schema, identifier)
        else:
            found = self._recall_relations(database, schema, identifier)
        exact = (relation for relation in found if (relation.schema, relation.identifier) == (schema, identifier))
        return next(exact, found[0] if found else None)

    def _recall_relations(self, database: str | None, schema: str, identifier: str) -> list[Relation]:
        cache = self.adapter.memory(self.scope).relations
        return cache.find(database, schema, identifier, lambda name: self._find_relations(database, schema, name))
