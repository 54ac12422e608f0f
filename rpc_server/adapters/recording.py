"""A session for dry runs: it reads for real, and records writes in place of sending them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from rpc_server.adapters.column import Column
from rpc_server.adapters.relation import Relation
from rpc_server.adapters.results import CatalogTable, RowStream
from rpc_server.adapters.session import Session
from rpc_server.errors import DatabaseError

# A sequence moves on even when its transaction is rolled back.
_SEQUENCE_CALL = re.compile(r"\b(?:nextval|setval)\s*\(")


class RecordingSession(Session):
    def __init__(self, session: Session) -> None:
        super().__init__(session.adapter, session.scope)
        self.real = session
        self.statements: list[str] = []

    def __getattr__(self, name: str) -> Any:
        """What only one warehouse's sessions have, such as the choice of compute. Not the driver, which can write."""
        if name == "driver":
            raise AttributeError(name)
        return getattr(self.real, name)

    @contextmanager
    def _open(self, sql: str, limit: int | None, for_json: bool) -> Iterator[RowStream]:
        code = self.adapter.dialect.code_only(sql)
        is_lookup = self.adapter.dialect.first_word(sql) in ("show", "describe", "desc") and ";" not in code.rstrip(
            "; \t\r\n"
        )
        if is_lookup or (self.adapter.dialect.is_plain_query(code) and not _SEQUENCE_CALL.search(code)):
            with self._rolled_back(), self.real.stream(sql, limit, for_json=for_json) as stream:
                yield stream
        else:
            self.statements.append(sql.strip())
            yield RowStream()

    def load_rows(self, relation: Relation, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
        count = sum(1 for _ in rows)
        self.statements.append(f"-- load {count} rows into {relation}")
        return count

    @contextmanager
    def _rolled_back(self) -> Iterator[None]:
        """A query may call a function that writes."""
        self.real.begin()
        try:
            yield
        finally:
            self.real.rollback()

    def describe(self, sql: str) -> list[Column]:
        with self._rolled_back():
            return self.real.describe(sql)

    def _end_transaction(self, commit: bool) -> None:
        """No transaction outlasts a read."""

    def _release(self) -> None:
        """The connection is the real session's."""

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
    """A dry run builds nothing, so a query may name relations and columns that are not there yet. Carry on, then."""
    return suppress(DatabaseError) if isinstance(session, RecordingSession) else nullcontext()
