"""What one task remembers about the warehouse. Nothing here outlives the task, so nothing is stale in the next."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from rpc_server.adapters.relation import Relation
from rpc_server.errors import DatabaseError

T = TypeVar("T")
Listing = dict[str, list[Relation]]

#: How long a task takes a failure to connect as the answer, in place of waiting for it again at each node.
UNREACHABLE_SECONDS = 30
#: A request or a build step asks for a relation or two between writes, and listing a large schema for that would be
#: slower. Past this many look-ups, a whole project is being compiled, and one listing answers the rest.
SINGLE_LOOKUPS = 3


class RelationCache:
    """The relations of each schema, for the time between two writes."""

    def __init__(self) -> None:
        #: What else an adapter has read of the catalog in that time, under keys of its own.
        self.answers: dict[object, Any] = {}
        self._lookups = 0
        self._schemas: dict[tuple[str | None, str], Listing] = {}

    def find(
        self, database: str | None, schema: str, identifier: str, query: Callable[[str | None], list[Relation]]
    ) -> list[Relation]:
        """Return the relations of that name in any letter case.

        `query` takes the name, or None for the whole schema.
        """
        listing = self._schemas.get((database, schema))
        if listing is None:
            self._lookups += 1
            if self._lookups <= SINGLE_LOOKUPS:
                return query(identifier)
            listing = {}
            for relation in query(None):
                listing.setdefault(str(relation.identifier).lower(), []).append(relation)
            self._schemas[database, schema] = listing
        return listing.get(identifier.lower(), [])


class TaskMemory:
    """The relations and the connection failures that one task has seen."""

    def __init__(self) -> None:
        self.relations = RelationCache()
        self._first_names: dict[tuple[str | None, str], dict[str, list[str]]] = {}
        self._failure = ""
        self._retry_at = 0.0

    def forget_relations(self) -> None:
        # Replaced, not emptied: a listing that another thread began before the write then lands in the old cache.
        self.relations = RelationCache()

    def note_listing(self, database: str | None, schema: str, relations: Iterable[Relation]) -> None:
        """Keep the names that a schema has as a large run begins. Writes do not change them."""
        names = self._first_names[database, schema] = {}
        for relation in relations:
            names.setdefault(str(relation.identifier).lower(), []).append(str(relation.identifier))

    def first_spellings(self, database: str | None, schema: str, identifier: str) -> list[str] | None:
        """Return the names in the noted listing that are this one in any letter case. None if there is no listing."""
        names = self._first_names.get((database, schema))
        return None if names is None else names.get(identifier.lower(), [])

    def connect(self, acquire: Callable[[], T]) -> T:
        if time.monotonic() < self._retry_at:
            raise DatabaseError(self._failure)
        try:
            return acquire()
        except DatabaseError as error:
            self._failure, self._retry_at = error.message, time.monotonic() + UNREACHABLE_SECONDS
            raise
