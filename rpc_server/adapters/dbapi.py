"""A session for any driver that follows Python's DB-API (PEP 249), on a warehouse with an `information_schema`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Any, ClassVar, TypeVar

from rpc_server.adapters.column import Column
from rpc_server.adapters.core import AdapterCore
from rpc_server.adapters.effects import Effect
from rpc_server.adapters.pool import Pool
from rpc_server.adapters.relation import Relation
from rpc_server.adapters.results import Batch, CatalogTable, RowStream
from rpc_server.adapters.session import Session
from rpc_server.adapters.sqltext import Statement, value_lists
from rpc_server.adapters.waiting import CANCEL_GRACE_SECONDS, in_background, interruptible, outcome
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError, Error

T = TypeVar("T")

_BATCH_ROWS = 2048
_CHANGING_DATA = frozenset(
    {"insert", "update", "delete", "merge", "truncate", "copy", "create", "drop", "alter", "comment", "grant", "revoke"}
)


class DBAPISession(Session):
    """Runs statements on pooled connections, which must be in autocommit mode.

    A subclass writes `_interrupt` and `_type_name`. A connection that may have been given state of its own, such as a
    setting or a temporary table, is closed and not used again.
    """

    #: The most rows, and about the most characters, in one `insert` of `load_rows`.
    insert_rows: ClassVar[int] = 10_000
    insert_characters: ClassVar[int] = 200_000

    def __init__(self, adapter: AdapterCore, scope: Scope, pool: Pool[Any], *, writes: bool = False) -> None:
        super().__init__(adapter, scope, writes=writes)
        self._pool = pool
        self._connection: Any = None
        self._reusable = True
        self._transaction_open = False

    # What each driver supplies.

    @abstractmethod
    def _interrupt(self, connection: Any, cursor: Any) -> None:
        """Stop the statement that `cursor` is running, in the warehouse. It is called from another thread."""

    @abstractmethod
    def _type_name(self, column: Any) -> str:
        """Return the warehouse's name for the type of one entry of `cursor.description`."""

    def _execute(self, cursor: Any, sql: str, statement: Statement) -> None:
        """Send `sql`, which is the statement's text with the query comment around it."""
        cursor.execute(sql)

    def _rows(self, cursor: Any, statement: Statement, for_json: bool) -> RowStream:
        """Return the result of the statement that `cursor` has run."""
        columns = cursor.description or ()
        stream = RowStream([column[0] for column in columns], list(map(self._type_name, columns)))
        stream.batches = self._batches(cursor) if columns else ()
        if statement.effect is not Effect.READ and cursor.rowcount is not None and cursor.rowcount >= 0:
            stream.rows_affected = cursor.rowcount
        return stream

    def _error(self, error: Exception, statement: Statement | None) -> Error:
        """Return our error for one that the driver raised."""
        return DatabaseError(str(error).strip())

    def _set_up(self) -> None:
        """Send what must come before the session's first statement on a connection."""

    def _can_reset(self, setting: Statement) -> bool:
        """Return whether `_set_up` undoes this statement for the connection's next session."""
        return False

    # Statements.

    @contextmanager
    def _send(self, statement: Statement, limit: int | None, for_json: bool) -> Iterator[RowStream]:
        if self._connection is None:
            self._connection = self._borrow(self._pool.acquire)
            self._set_up()
        # Where there are transactions, a session that may not write keeps to one that it never commits.
        wants_transaction = self.in_transaction or (self.adapter.supports_transactions and not self.writes)
        if wants_transaction and not self._transaction_open and statement.effect is not Effect.BEGIN:
            self._transaction_open = True
            self._command("begin", self.scope)
        if statement.effect in (Effect.BEGIN, Effect.END):
            self._transaction_open = statement.effect is Effect.BEGIN
        elif statement.effect is Effect.WRITE:  # A procedure can leave any state behind.
            self._reusable &= self.adapter.dialect.first_word(statement.text) in _CHANGING_DATA
        elif statement.effect in (Effect.SETTING, Effect.UNKNOWN):
            self._reusable &= self._can_reset(statement)
        elif statement.effect is Effect.TEMPORARY_OBJECT:  # A rollback can bring back one that was dropped.
            self._reusable &= not self.adapter.supports_transactions
        cursor, sql = self._connection.cursor(), self.comment.around(statement.text)
        try:
            self._call(lambda: self._execute(cursor, sql, statement), cursor, self.scope, statement)
            yield self._rows(cursor, statement, for_json)
        except BaseException:
            self._reusable &= not self.has_state  # It is no longer known which temporary objects are there.
            if not self.in_transaction:  # Some warehouses would go on to commit the rest of the SQL's own transaction.
                self._end_transaction(commit=False)
            raise
        finally:
            with suppress(Exception):  # The connection may be broken by now.
                cursor.close()

    def _batches(self, cursor: Any) -> Iterator[Batch]:
        while batch := self._call(lambda: cursor.fetchmany(_BATCH_ROWS), cursor, self.scope):
            yield batch
            if len(batch) < _BATCH_ROWS:
                return

    def _call(self, work: Callable[[], T], cursor: Any, scope: Scope, statement: Statement | None = None) -> T:
        """Call the driver on another thread, so that a silent network cannot outlast a timeout or a kill."""
        connection = self._connection
        try:
            with interruptible(scope, lambda: self._interrupt(connection, cursor), every=0.25):
                return outcome(in_background(work), scope, grace=CANCEL_GRACE_SECONDS)
        except Exception as error:
            # After a cancellation, a request to stop may still be on its way to this connection.
            self._reusable &= not scope.cancelled
            scope.check()
            raise (error if isinstance(error, Error) else self._error(error, statement)) from None

    def _command(self, sql: str, scope: Scope) -> None:
        cursor = self._connection.cursor()
        self._call(lambda: self._execute(cursor, sql, Statement(sql, sql, 0, True)), cursor, scope)
        cursor.close()

    def _end_transaction(self, commit: bool) -> None:
        if not self._transaction_open:
            return
        self._transaction_open = False
        try:
            self._command("commit" if commit else "rollback", self.scope if commit else Scope(CANCEL_GRACE_SECONDS))
        except Error:
            self._reusable = False
            self._release()  # Closing the connection rolls back too.
            if commit:
                raise

    def _release(self) -> None:
        self._end_transaction(commit=False)
        connection, reuse = self._connection, self._reusable and not self._temporaries
        self._connection, self._reusable = None, True
        if connection is not None:
            self._pool.release(connection, reuse=reuse)

    def load_rows(self, relation: Relation, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
        start = f"insert into {relation} ({', '.join(map(self.adapter.quote, columns))}) values\n"
        count, literal = 0, self.adapter.literal
        constants = (("null" if value is None else literal(_text(value)) for value in row) for row in rows)
        for chunk in value_lists(constants, self.insert_rows, self.insert_characters):
            self.execute(start + ",\n".join(chunk), fetch=False)
            count += len(chunk)
        return count

    # The catalog, from `information_schema`.

    def list_schemas(self, database: str | None = None) -> list[str]:
        return [name for (name,) in self.execute("select schema_name from information_schema.schemata").rows]

    def _find_relations(self, database: str | None, schema: str, identifier: str | None) -> list[Relation]:
        rows = self._look_up("table_schema, table_name, table_type", "tables", schema, identifier, "table_name")
        create, database = self.adapter.Relation.create, database or self.adapter.database
        return [create(database, home, name, "view" if "VIEW" in kind else "table") for home, name, kind in rows]

    def get_columns(self, relation: Relation) -> list[Column]:
        tables = self.catalog(relation.database, relation.schema or self.adapter.schema, relation.identifier)
        return tables[0].columns if tables else []

    def catalog(self, database: str | None, schema: str, identifier: str | None = None) -> list[CatalogTable]:
        order = "table_name, ordinal_position"
        rows = self._look_up("table_name, column_name, data_type", "columns", schema, identifier, order)
        columns = {
            table: [self.adapter.Column(name, type_) for _, name, type_ in group]
            for table, group in groupby(rows, lambda row: row[0])
        }
        return [
            CatalogTable(each, "VIEW" if each.is_view else "BASE TABLE", None, None, columns.get(each.identifier, []))
            for each in self._find_relations(database, schema, identifier)
        ]

    def _look_up(self, fields: str, view: str, schema: str, identifier: str | None, order: str) -> list[Any]:
        where = f"lower(table_schema) = {self.adapter.literal(schema.lower())}"
        if identifier is not None:
            where += f" and lower(table_name) = {self.adapter.literal(identifier.lower())}"
        return self.execute(f"select {fields} from information_schema.{view} where {where} order by {order}").rows


def _text(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)
