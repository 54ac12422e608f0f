"""Lets one listing of a schema serve all the builds of a task, on a warehouse where a listing takes about a second."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation
    from rpc_server.cancellation import Scope

#: The names of a database and of a schema in it.
Schema = tuple[str | None, str]

_WORD = re.compile(r"\w+")
_COMMENTS = r"(?:\s+|--[^\n]*|/\*.*?\*/)*+"
_KEEPS_RELATIONS = (
    rf"(?is){_COMMENTS}(?:insert|merge|update|delete|truncate|comment|grant|revoke|optimize|vacuum|analyze)\b"
)
_NAMES_ITS_RELATIONS = (
    rf"(?is){_COMMENTS}(?:create(?:\s+or\s+replace)?|alter|drop)\s+"
    r"(?:(?:temporary|transient|secure|dynamic|iceberg)\s+)*(?:table|view)\b(?!.*(?:\bidentifier\s*\(|\$\{))"
)


@dataclass
class _Listing:
    #: None until the warehouse has answered.
    relations: list[Relation] | None = None
    #: The words of each statement that may have made, dropped or renamed a relation since it was asked.
    touched: set[str] = field(default_factory=set)


class Listings:
    """Each task's listings of schemas. One answers for a name until any task sends a statement that could change it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_task: WeakKeyDictionary[Scope, dict[Schema, _Listing]] = WeakKeyDictionary()

    def known(self, scope: Scope, schema: Schema, names: Collection[str]) -> list[Relation] | None:
        """Return the relations with these lower-case names, or None if the warehouse has to be asked."""
        with self._lock:
            listing = self._by_task.get(scope, {}).get(schema)
            if listing is None or listing.relations is None:
                return None
            if any(listing.touched.issuperset(_WORD.findall(name)) for name in names):
                return None
            return _named(listing.relations, names)

    def find(
        self, scope: Scope, schema: Schema, names: Sequence[str], query: Callable[[], list[Relation]]
    ) -> list[Relation]:
        """Return the relations with these names, from a new listing by `query` if need be.

        The names after the first are of what a crash may have left, and no recovery rests on an old listing.
        """
        known = self.known(scope, schema, names)
        if known is not None and all(str(each.identifier).lower() == names[0] for each in known):
            return known
        with self._lock:
            listing = self._by_task.setdefault(scope, {})[schema] = _Listing()
        listing.relations = query()
        return _named(listing.relations, names)

    def note_write(self, sql: str) -> None:
        """Note the names that a statement may have changed. Call it when the statement has ended, even in failure."""
        if not self._by_task or re.match(_KEEPS_RELATIONS, sql):
            return
        if not re.match(_NAMES_ITS_RELATIONS, sql):
            self.forget()
            return
        words = set(_WORD.findall(sql.lower()))
        with self._lock:
            for listings in self._by_task.values():
                for listing in listings.values():
                    listing.touched |= words

    def forget(self) -> None:
        with self._lock:
            self._by_task.clear()


def _named(relations: list[Relation], names: Collection[str]) -> list[Relation]:
    return [relation for relation in relations if str(relation.identifier).lower() in names]
