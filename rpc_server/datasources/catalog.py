"""The outside systems of one project, and the names by which SQL reaches their tables."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from rpc_server.datasources.documents import Database, Document, TableTemplate
from rpc_server.errors import LimitExceeded, ProjectDiagnostic

#: The most tables that can be named between two loads of the project. Any request may name one.
MAX_NAMED_TABLES = 100_000
PREFIX = "__outside__"

_NAME = re.compile(rf"\b{PREFIX}\w+", re.ASCII)
_PLAIN = re.compile(r"[a-z0-9]+(?:_[a-z0-9]+)*")
#: With a hash and a suffix, this stays within PostgreSQL's 63 characters.
_MAX_READABLE = 32


class OutsideTable(NamedTuple):
    """A table of an outside system, by its name."""

    database: Database
    name: str

    def __str__(self) -> str:
        return f"{self.database.schema}.{self.name}"


class DatabaseCatalog:
    """A project's Database and TableTemplate documents, by name."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self.databases: dict[str, Database] = {}
        self.templates: list[TableTemplate] = []
        self.problems: list[ProjectDiagnostic] = []
        self._named: dict[str, OutsideTable] = {}
        self._caches: dict[str, dict[Any, Any]] = {}
        taken: dict[tuple[str, str], Document] = {}
        for document in documents:
            self._add(_unless_repeated(document, taken))

    def _add(self, document: Document) -> None:
        if document.problem:
            self.problems.append(document.problem)
        if isinstance(document, Database):
            self.databases[document.schema.casefold()] = document
        elif isinstance(document, TableTemplate):
            self.templates.append(document)

    def database(self, schema: str) -> Database | None:
        """Return the outside system with this schema in any letter case, or None."""
        return self.databases.get(schema.casefold())

    def sink(self, name: str) -> Database | None:
        """Return a database by its `metadata.name`, or else by its schema."""
        return next((each for each in self.databases.values() if each.name == name), None) or self.database(name)

    def cache_of(self, database: Database) -> dict[Any, Any]:
        return self._caches.setdefault(database.schema, {})

    def name_of(self, table: OutsideTable) -> str:
        """Return the temporary relation that stands for a table in every session.

        Any warehouse takes it without quotes.
        """
        parts = (table.database.schema.lower(), table.name)
        readable = "__".join(parts)
        if len(readable) > _MAX_READABLE or not all(map(_PLAIN.fullmatch, parts)):
            digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:10]
            readable = f"{re.sub('[^a-z0-9_]', '_', readable.lower())[:_MAX_READABLE]}__{digest}"
        name = PREFIX + readable
        if name not in self._named and len(self._named) >= MAX_NAMED_TABLES:
            raise LimitExceeded(f"More than {MAX_NAMED_TABLES:,} outside tables were named. Restart the server.")
        self._named[name] = table
        return name

    def named_in(self, sql: str) -> Iterator[tuple[str, OutsideTable]]:
        for name in dict.fromkeys(_NAME.findall(sql)) if PREFIX in sql else ():
            if table := self._named.get(name):
                yield name, table


def _unless_repeated(document: Document, taken: dict[tuple[str, str], Document]) -> Document:
    """Return the document, marked as broken if an earlier one has its name or schema."""
    keys = {"metadata.name": document.name} if document.name else {}
    if isinstance(document, Database):
        keys["spec.schema"] = document.schema.casefold()
    kind = type(document).__name__
    for field, value in keys.items():
        first = taken.setdefault((kind + field, value), document)
        if first is not document and not document.problem:
            message = f"{kind} '{document.name}': its '{field}' is taken already in {first.file}, line {first.line}."
            document = replace(document, problem=ProjectDiagnostic(message, document.file, document.line))
    return document
