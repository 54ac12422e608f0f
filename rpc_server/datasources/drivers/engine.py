"""The base of drivers for engines that we have an adapter for, which then does the connecting and the types."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from rpc_server.adapters import Adapter, Relation, Session
from rpc_server.adapters.transfer import Transfer
from rpc_server.config import Profile
from rpc_server.datasources import Driver, DriverTable, Feed, Field, Filter, Source
from rpc_server.redaction import Secrets


class EngineDriver(Driver):
    """A driver that reads through an adapter's session."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.resources = ExitStack()

    @abstractmethod
    def connect(self) -> Session:
        """Return the session to read with, from `open_session`."""

    @abstractmethod
    def relation(self, table: DriverTable) -> str:
        """Return the table as it can follow `from`."""

    def open_session(self, adapter_class: type[Adapter], settings: dict[str, Any]) -> Session:
        profile = Profile("outside", "outside", adapter_class.type, 1, settings)
        adapter = adapter_class(profile, self.source.folder, Secrets())
        self.resources.callback(adapter.close)
        return self.resources.enter_context(adapter.session(self.source.scope, writes=True))

    @cached_property
    def session(self) -> Session:
        return self.connect()

    @cached_property
    def transfer(self) -> Transfer:
        transfer = Transfer.of(self.session)
        self.resources.callback(transfer.close)
        return transfer

    def columns(self, table: DriverTable) -> Sequence[Field]:
        return self.transfer.fields(self.relation(table), native=self.dialect == self.source.target_dialect)

    def scan(self, table: DriverTable, columns: Sequence[Field], filters: Sequence[Filter]) -> Feed:
        return self.transfer.feed(self.relation(table), columns, filters)

    def close(self) -> None:
        self.resources.close()


class SchemaDriver(EngineDriver):
    """A driver for a database with schemas. A table outside those of `schemas` is named `schema.table`."""

    #: The engine's name for the database.
    database: str | None = None

    @abstractmethod
    def default_schemas(self) -> list[str]: ...

    def chosen_schemas(self) -> list[str]:
        """Return the schemas that the URL names."""
        return []

    @cached_property
    def schemas(self) -> list[str]:
        """The schemas that the URL names, or else one that is named like the document's and then the default."""
        wanted = self.source.schema.lower()
        return self.chosen_schemas() or [
            *(name for name in self.session.list_schemas(self.database) if name.lower() == wanted),
            *self.default_schemas(),
        ]

    def tables(self) -> list[str]:
        found = (each for schema in self.schemas for each in self.session.list_relations(self.database, schema))
        return sorted({str(relation.identifier) for relation in found})

    def find(self, table: DriverTable) -> str | None:
        return table.name if self.lookup(table.name) else None

    def relation(self, table: DriverTable) -> str:
        found = self.lookup(table.name)
        assert found is not None
        return found.render()

    def lookup(self, name: str) -> Relation | None:
        places = [(schema, name) for schema in self.schemas]
        prefix, _, rest = name.partition(".")
        if rest:
            places.append((prefix, rest))
        return next(filter(None, (self.session.get_relation(self.database, *place) for place in places)), None)
