"""The session: one task's use of one connection."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from rpc_server.adapters.column import Column
from rpc_server.adapters.encoding import encode_rows, gather_rows, join_rows
from rpc_server.adapters.relation import Relation
from rpc_server.adapters.results import Batch, CatalogTable, JsonTable, QueryResult, RowStream, unique_names

if TYPE_CHECKING:
    from rpc_server.adapters.base import Adapter
    from rpc_server.adapters.transfer import Outside
    from rpc_server.cancellation import Scope


class Comment(NamedTuple):
    """Text to send around each statement. An error's position never counts it."""

    before: str = ""
    after: str = ""

    def around(self, statement: str) -> str:
        return f"{self.before}{statement}{self.after}"


NO_COMMENT = Comment()


class Session(ABC):
    """For one thread at a time. It connects on first use, and leaves nothing behind for the next session.

    Outside `begin`, each statement commits by itself.
    """

    #: False for a stand-in that runs no statements, and so can stage no outside table.
    connects: ClassVar[bool] = True

    def __init__(self, adapter: Adapter, scope: Scope) -> None:
        self.adapter = adapter
        self.scope = scope
        #: True from `begin` to `commit` or `rollback`. The database is told only when there is a statement to run.
        self.in_transaction = False
        #: Stages the outside tables that statements name.
        self.outside: Outside | None = None
        self._comment = NO_COMMENT
        self._make_comment: Callable[[], Comment] | None = None
        self.has_uncommitted_writes = False
        #: Whether the work is going to be committed, where `run` or `begin` has said.
        self._will_commit: bool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # What each warehouse supplies.

    @abstractmethod
    def _open(self, sql: str, limit: int | None, for_json: bool) -> AbstractContextManager[RowStream]:
        """Run every statement of `sql`, in a transaction if `in_transaction`, and stream the last one's rows.

        The scope cancels it, and driver errors become `DatabaseError`. The caller reads at most `limit` rows and one
        more, and may leave early, which must not cut a write short. With `for_json`, batches go to `_encode`.
        """

    def _encode(self, stream: RowStream, batch: Batch) -> bytes:
        """A batch as JSON arrays joined by commas. This is right for any values; knowing the types is quicker."""
        return encode_rows(batch, nested=range(len(stream.column_names)))

    @abstractmethod
    def _end_transaction(self, commit: bool) -> None:
        """Commit or roll back, if the database has a transaction open."""

    @abstractmethod
    def _release(self) -> None:
        """Roll back, undo all session state and free the connection, if there is one. Never raises."""

    @abstractmethod
    def _find_relations(self, database: str | None, schema: str, identifier: str | None) -> list[Relation]:
        """The relations of a schema, or only those named `identifier`, in any letter case."""

    @abstractmethod
    def list_schemas(self, database: str | None = None) -> list[str]: ...

    @abstractmethod
    def get_columns(self, relation: Relation) -> list[Column]:
        """The columns as dbt reports them, or none if the relation does not exist."""

    @abstractmethod
    def catalog(self, database: str | None, schema: str, identifier: str | None = None) -> list[CatalogTable]:
        """The relations of a schema, or one of them, with columns and comments."""

    @abstractmethod
    def load_rows(self, relation: Relation, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
        """Append rows to an existing table in bounded memory, and count them. The database casts text values."""

    def load_csv(self, relation: Relation, columns: Sequence[str], text: Iterable[str], separator: str) -> bool:
        """As `load_rows`, from pieces of strict CSV: whole rows and no header. Every empty value is null.

        False, with nothing read, if the warehouse has no quicker way with CSV than with rows.
        """
        return False

    def configure(self, config: Mapping[str, Any]) -> None:  # noqa: B027
        """Take a node's config, before its first statement, where that can choose the compute or tag the queries."""

    def label(self, make_comment: Callable[[], Comment]) -> None:
        """Give later statements a comment. It is made when first needed, since most compiles send none."""
        self._make_comment = make_comment

    @property
    def comment(self) -> Comment:
        if self._make_comment is not None:
            self._comment, self._make_comment = self._make_comment(), None
        return self._comment

    # Statements.

    def execute(self, sql: str, *, limit: int | None = None, fetch: bool = True) -> QueryResult:
        """Run `sql` and give the last statement's rows as Python values."""
        with self.stream(sql, limit) as stream:
            rows = gather_rows(stream.up_to(limit)) if fetch else []
            if not fetch:
                deque(stream.batches, maxlen=0)
        names = unique_names(stream.column_names)
        return QueryResult(names, stream.column_types, rows, stream.truncated, stream.rows_affected, stream.message)

    def run(self, sql: str, *, limit: int | None = None, commit: bool = True) -> JsonTable:
        """Run `sql` as a SQL console does, and end the transaction, along with any earlier work in it."""
        self.begin()
        self._will_commit = commit
        try:
            with self.stream(sql, limit, for_json=True) as stream:
                rows = join_rows(self._encode(stream, batch) for batch in stream.up_to(limit))
        except BaseException:
            self.rollback()
            raise
        finally:
            self._will_commit = None
        if commit:
            self.commit()
        else:
            self.rollback()
        return JsonTable(unique_names(stream.column_names), stream.column_types, rows, stream.truncated)

    @contextmanager
    def stream(self, sql: str, limit: int | None = None, *, for_json: bool = False) -> Iterator[RowStream]:
        """Read a result of any size, a batch at a time. The session runs nothing else inside the block."""
        self.scope.check()
        if self.outside is not None:
            sql = self.outside.prepare(sql, limit)
        try:
            with self._open(sql, limit, for_json) as stream:
                yield stream
        finally:
            if not self.adapter.dialect.is_plain_query(sql):
                self._wrote()

    def describe(self, sql: str) -> list[Column]:
        """The columns that a query would give, without computing its rows."""
        statements = self.adapter.dialect.split(sql)
        query = statements[0].text if len(statements) == 1 else sql
        result = self.execute(f"select * from (\n{query}\n) as described where false limit 0")
        return list(map(self.adapter.Column, result.column_names, result.column_types))

    # Transactions.

    def begin(self, *, discard: bool = False) -> None:
        """Free of cost, and harmless inside a transaction.

        `discard` says that the work is to be rolled back, so that a write which could not be is refused.
        """
        self.in_transaction = self.adapter.supports_transactions
        if discard:
            self._will_commit = False

    def commit(self) -> None:
        self.scope.check()
        self._finish(commit=True)

    def rollback(self) -> None:
        self._finish(commit=False)

    def close(self) -> None:
        self.in_transaction = self.has_uncommitted_writes = False
        self._will_commit = None
        self._release()
        outside, self.outside = self.outside, None
        if outside is not None:
            outside.close()

    def _finish(self, commit: bool) -> None:
        self.in_transaction = False
        try:
            self._end_transaction(commit)
        finally:
            if self.has_uncommitted_writes:
                self._wrote()
            if self._will_commit is False:  # A template's own commit covers only what came before it.
                self.begin()

    def _wrote(self) -> None:
        self.has_uncommitted_writes = self.in_transaction
        self.adapter.changes += 1
        self.adapter.memory(self.scope).forget_relations()

    # The catalog.

    def list_relations(self, database: str | None, schema: str) -> list[Relation]:
        return self._find_relations(database, schema, None)

    def find_relations(self, database: str | None, schema: str, identifiers: Collection[str]) -> list[Relation]:
        """The relations with any of these names, in any letter case, as they are now."""
        wanted = {identifier.lower() for identifier in identifiers}
        return [each for each in self.list_relations(database, schema) if str(each.identifier).lower() in wanted]

    def get_relation(self, database: str | None, schema: str, identifier: str) -> Relation | None:
        """The relation of that name. Where letter case matters, another case is found only if it is all there is."""

        def query(name: str | None) -> list[Relation]:
            return self._find_relations(database, schema, name)

        # What this session has not committed is no business of the task's other sessions.
        if self.has_uncommitted_writes:
            found = query(identifier)
        else:
            found = self.adapter.memory(self.scope).relations.find(database, schema, identifier, query)
        exact = (relation for relation in found if (relation.schema, relation.identifier) == (schema, identifier))
        return next(exact, found[0] if found else None)
