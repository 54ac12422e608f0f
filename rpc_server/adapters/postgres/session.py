"""One task's use of a pooled connection to PostgreSQL."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.column import Column
from rpc_server.adapters.effects import AND_CHAIN, Effect
from rpc_server.adapters.encoding import encode_rows
from rpc_server.adapters.pool import Pool
from rpc_server.adapters.postgres import catalog, confinement, read_only
from rpc_server.adapters.postgres.connection import (
    ACTIVE,
    BROKEN,
    FIRST_USER_OID,
    IDLE,
    IN_FAILED_TRANSACTION,
    PATIENCE_SECONDS,
    RESET,
    RESET_SETTINGS,
    PostgresConnection,
)
from rpc_server.adapters.postgres.dialect import POSTGRES
from rpc_server.adapters.postgres.exchange import Exchange, NeverStarted, refuse_several
from rpc_server.adapters.postgres.relation import PostgresColumn
from rpc_server.adapters.relation import Relation
from rpc_server.adapters.results import (
    MAX_RESULT_BYTES,
    MAX_RESULT_ROWS,
    Batch,
    CatalogTable,
    JsonTable,
    RowStream,
    too_many_bytes,
)
from rpc_server.adapters.script import ScriptSession
from rpc_server.adapters.sqltext import Statement
from rpc_server.adapters.waiting import interruptible
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError, Error

if TYPE_CHECKING:
    from psycopg import Connection

    from rpc_server.adapters.core import AdapterCore

_CURSOR = "rpc_server_rows"
_WITH_VALUES = frozenset({"select", "with", "values", "table", "insert", "update", "delete", "execute", "fetch"})
_MAX_TYPE_NAMES = 1000
_LASTING_SETTING = re.compile(r"(?:set|reset)\b(?!\s+(?:local|transaction|constraints)\b)")


class PostgresSession(ScriptSession):
    """Runs statements on a pooled connection, which is reset for the next session."""

    standalone = re.compile(
        r"""vacuum\b | reindex\b | cluster\b | discard\s+all\b | alter\s+system\b
        | (?:create|drop)\s+(?:database|tablespace)\b | (?:create|drop|alter)\s+subscription\b
        | (?:create|drop)\s+(?:unique\s+)?index\s+concurrently\b
        | alter\s+database\b.*\btablespace\b | alter\s+table\b.*\bconcurrently\b""",
        re.DOTALL | re.VERBOSE,
    )

    def __init__(
        self, adapter: AdapterCore, scope: Scope, pool: Pool[PostgresConnection], *, writes: bool = False
    ) -> None:
        super().__init__(adapter, scope, writes=writes)
        self._pool = pool
        self._connection: PostgresConnection | None = None
        self._is_unused = False
        #: The connection went, and this session's transaction with it. Carrying on would commit half of the work.
        self._transaction_lost = False
        #: Behind a pooler: the `set` statements that each transaction repeats, and those of the open transaction.
        self._settings: list[str] = []
        self._new_settings: list[str] = []
        #: Whether the session runs a caller's SQL, whose temporary tables must go with its transaction there.
        self._is_request = False
        self._encoder: Callable[[Batch], bytes] = encode_rows

    def _connected(self) -> PostgresConnection:
        if self._transaction_lost:
            raise DatabaseError("The connection to PostgreSQL was lost, and the open transaction with it.")
        if self._connection is None:
            self._connection, self._is_unused = self._borrow(self._pool.acquire), True
        return self._connection

    @contextmanager
    def _guard(self) -> Iterator[PostgresConnection]:
        """Yield the connection. If a failure leaves it busy or broken, its query is cancelled and it is closed."""
        connection = self._connected()
        was_open = connection.status != IDLE
        try:
            yield connection
        except BaseException as error:
            import psycopg

            if connection is self._connection and connection.status in (ACTIVE, BROKEN):
                self._connection, self._transaction_lost = None, was_open and self.in_transaction and self.writes
                connection.abandon()
                self._pool.release(connection, reuse=False)
            if not isinstance(error, psycopg.Error):
                raise
            self.scope.check()
            raise DatabaseError(str(error).strip()) from None

    def _execute(
        self, statement: Statement, begin: bool, limit: int | None, for_json: bool
    ) -> AbstractContextManager[RowStream]:
        if self.adapter.confined:
            self._confine(statement.text)
        if not self.writes:
            return self._read_only(statement, begin, limit, for_json)
        if self._connected().pooled:
            return self._behind_pooler(statement, begin, limit, for_json)
        return self._exchange(statement, ["begin"] if begin else [], limit, for_json)

    @contextmanager
    def _behind_pooler(
        self, statement: Statement, begin: bool, limit: int | None, for_json: bool
    ) -> Iterator[RowStream]:
        """Run a statement behind a pooler.

        Only a transaction holds on to a server's connection, so each one sets the role up and clears it away.
        """
        code = POSTGRES.code_only(statement.text).lstrip()
        if statement.effect is Effect.END and self._transaction_open:
            self._end_transaction(commit=code.startswith(("commit", "end")))
        if statement.effect in (Effect.BEGIN, Effect.END):
            opens = statement.effect is Effect.BEGIN or AND_CHAIN.search(code)
            if opens and not self._transaction_open:
                self._run_commands([statement.text + "\n" if statement.effect is Effect.BEGIN else "begin"], opens=True)
            yield RowStream()
            return
        by_itself = not (begin or self._transaction_open or self.standalone.match(code))
        try:
            with self._exchange(statement, ["begin"] if begin or by_itself else [], limit, for_json) as stream:
                yield stream
        except BaseException:
            if by_itself:
                self._end_transaction(commit=False)
            raise
        if _LASTING_SETTING.match(code):
            self._new_settings.append(statement.text + "\n")
        if by_itself:
            self._end_transaction(commit=True)

    def _opening(self, commands: list[str]) -> list[str]:
        """Return commands whose first begins a transaction, along with what a pooler needs after that one."""
        connection = self._connected()
        return [commands[0], *connection.setup, *self._settings, *commands[1:]] if connection.pooled else commands

    def _run_commands(self, commands: list[str], opens: bool) -> None:
        """Send commands that give no rows. With `opens`, the first begins a transaction."""
        self._ask(";".join(self._opening(commands) if opens else commands), as_is=True)

    @contextmanager
    def _read_only(self, statement: Statement, begin: bool, limit: int | None, for_json: bool) -> Iterator[RowStream]:
        """Run a statement under `read_only.GUARD`, and go back to that savepoint if it fails."""
        start = ["begin"] if begin else [read_only.RELEASE]
        try:
            if ";" in statement.text:
                self._run_commands([*start, *read_only.GUARD], opens=begin)
                with self._guard() as connection:
                    refuse_several(connection, self.scope, statement)
                start = [read_only.RELEASE]
            if statement.effect is not Effect.TEMPORARY_OBJECT:
                with self._exchange(statement, [*start, *read_only.GUARD], limit, for_json) as stream:
                    yield stream
                return
            definition, filling = read_only.definition_and_rows(statement, self._temporaries)
            with self._exchange(definition, [*start, read_only.SAVEPOINT], None, False) as stream:
                if filling is None:
                    yield stream
                    return
            with self._exchange(filling, [read_only.ON], None, False) as stream:
                yield stream
        except DatabaseError as error:
            if self._connection is not None and self._connection.status == IN_FAILED_TRANSACTION:
                self._ask(read_only.UNDO)
            if error.data.get("sqlstate") == read_only.REFUSED:
                raise statement.refusal() from None
            raise

    @contextmanager
    def _exchange(
        self, statement: Statement, before: list[str], limit: int | None, for_json: bool
    ) -> Iterator[RowStream]:
        # Of a query, a cursor computes only the rows that are fetched. Anything else runs to its end.
        through_cursor = limit is not None and POSTGRES.is_plain_query(statement.text)
        around = ("", "")
        if limit is not None and through_cursor:
            count = min(limit, MAX_RESULT_ROWS) + 1
            around = (f"declare {_CURSOR} no scroll cursor for ", f"\n;fetch {count} from {_CURSOR}")
        exchange = self._start(statement, before, around)
        with self._guard() as connection:
            from rpc_server.adapters.postgres.values import encoder

            stream, self._encoder = exchange.stream, encoder(oid for oid, _ in exchange.types)
            stream.column_types = [connection.type_names.get(key, "") for key in exchange.types]
            stream.batches = exchange.read(for_json)
            if for_json and "" in stream.column_types:
                stream.batches = self._with_user_types(exchange, stream.batches, limit)
            yield stream
            exchange.finish()
        if through_cursor and self._transaction_open:
            self._close_cursor(stream.truncated, for_json)
        if "" in stream.column_types:
            stream.column_types = self.type_names(exchange.types)

    def _confine(self, sql: str) -> None:
        error = confinement.refusal(sql, self.adapter.dialect.code_only(sql), in_build=self.scope.task.has_parts)
        if error is not None and self._ask(confinement.REACHES_FILES)[0][0]:
            raise error

    def _start(self, statement: Statement, before: list[str], around: tuple[str, str]) -> Exchange:
        comment = self.comment

        def attempt() -> Exchange:
            with self._guard() as connection:
                formats = connection.format_commands() if POSTGRES.first_word(statement.text) in _WITH_VALUES else []
                commands = self._opening(before) if before[:1] == ["begin"] else before
                return Exchange(connection, self.scope, statement, commands + formats, around, comment)

        try:
            # An unused connection has no state of ours, so another one is as good.
            if self._connection is None or self._is_unused:
                with suppress(NeverStarted):
                    return attempt()
            return attempt()
        finally:
            self._is_unused = False

    def _close_cursor(self, truncated: bool, ending: bool) -> None:
        """Close the cursor.

        A query can write through a function. If this transaction has written, the rest of the rows are computed.
        """
        if truncated and self.writes and self._ask("select pg_catalog.txid_current_if_assigned()")[0][0] is not None:
            self._ask(f"move all in {_CURSOR}")
        if not ending:
            self._ask(f"close {_CURSOR}")

    def _ask(self, sql: str, scope: Scope | None = None, *, as_is: bool = False) -> list[Any]:
        """Return the rows of a small query of our own. It starts no transaction."""
        with self._guard() as connection:
            self._is_unused = False
            before = connection.setup if connection.pooled and connection.status == IDLE and not as_is else []
            exchange = Exchange(connection, scope or self.scope, Statement(sql, sql, 0, True), before)
            return [row for batch in exchange.read(for_json=False) for row in batch]

    # Types and values.

    def type_names(self, types: list[tuple[int, int]]) -> list[str]:
        """Return the SQL names of types that are given by OID and modifier."""
        connection = self._connected()
        if all(known := [connection.type_names.get(key, "") for key in types]):
            return known
        pairs = ", ".join(f"({oid}::oid, {modifier})" for oid, modifier in types)
        names = [name for (name,) in self._ask(f"select format_type(o, nullif(m, -1)) from (values {pairs}) t(o, m)")]
        if len(connection.type_names) < _MAX_TYPE_NAMES:
            connection.type_names |= {
                key: name for key, name in zip(types, names, strict=True) if key[0] < FIRST_USER_OID
            }
        return names

    def _with_user_types(self, exchange: Exchange, batches: Iterable[Batch], limit: int | None) -> Iterator[Batch]:
        """Yield the batches with user-defined types converted.

        The catalog cannot be asked in the middle of a result, so rows that need it are held until the end.
        """
        from rpc_server.adapters.postgres.values import USER_TYPES, UserType, UserValues

        columns = {index: oid for index, (oid, _) in enumerate(exchange.types) if oid >= FIRST_USER_OID}
        if not columns:
            yield from batches
            return
        held, size = [], 0
        for batch in RowStream(batches=batches).up_to(None if limit is None else limit + 1):
            held.append(batch)
            if (size := size + len(encode_rows(batch))) > MAX_RESULT_BYTES:
                raise too_many_bytes()
        exchange.finish()
        found = self._ask(USER_TYPES.format(oids=",".join(map(str, columns.values()))))
        convert = UserValues({row[0]: UserType(*row) for row in found}).convert
        for batch in held:
            yield [[convert(v, columns[i]) if i in columns else v for i, v in enumerate(row)] for row in batch]

    def run(self, sql: str, *, limit: int | None = None, commit: bool = True, arrow: bool = False) -> JsonTable:
        self._is_request = True
        return super().run(sql, limit=limit, commit=commit, arrow=arrow)

    def _encode(self, stream: RowStream, batch: Batch) -> bytes:
        return self._encoder(batch)

    # Transactions.

    @property
    def _transaction_open(self) -> bool:
        return self._connection is not None and self._connection.status != IDLE

    def _stands_alone(self, statement: Statement, word: str) -> bool:
        # A procedure may commit as it goes, but only outside a transaction. By itself it is just as atomic there.
        whole_request = self._will_commit and not self._transaction_open and statement.is_last
        return bool(whole_request and word in ("call", "do")) or super()._stands_alone(statement, word)

    def _end_transaction(self, commit: bool) -> None:
        if commit and self._connection is not None and self._connection.status == IN_FAILED_TRANSACTION:
            self._end_transaction(commit=False)
            raise DatabaseError("The transaction was rolled back, because one of its statements failed.")
        # Behind a pooler, only the message that ends the transaction is sure to reach the same server's connection.
        pooled = self._connection is not None and self._connection.pooled
        clean_up = (RESET if self._is_request else RESET_SETTINGS) if pooled else ""
        new_settings, self._new_settings = self._new_settings, []
        try:
            if commit and (self._transaction_open or self._transaction_lost):
                self._ask(f"commit;{clean_up}")
                self._settings += new_settings
            elif self._transaction_open:
                with suppress(Error):  # Failing that, the connection is closed, which rolls back too.
                    self._ask(f"rollback;{clean_up}", Scope(PATIENCE_SECONDS))
        finally:
            self._transaction_lost = False

    def _release(self) -> None:
        connection, self._connection, self._transaction_lost = self._connection, None, False
        self._settings, self._new_settings = [], []
        if connection is not None:
            # After a cancellation, a cancel request may still be on its way to this connection.
            self._pool.release(connection, reuse=not self.scope.cancelled and connection.start_reset())

    @contextmanager
    def driver(self) -> Iterator[Connection[Any]]:
        """Yield psycopg's own connection, in this session's transaction, with cancellation and our errors."""
        pooled, opens, self._is_unused = self._connected().pooled, not self._transaction_open, False
        by_itself = pooled and opens and self.writes and not self.in_transaction
        if not self.writes:
            self._run_commands(["begin" if opens else read_only.RELEASE, *read_only.GUARD], opens)
        elif opens and (self.in_transaction or by_itself):
            self._run_commands(["begin"], opens)
        with self._guard() as connection, interruptible(self.scope, connection.driver.cancel_safe):
            yield connection.driver
        if by_itself:
            self._end_transaction(commit=True)

    def load_rows(self, relation: Relation, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
        return self.copy_in(relation, columns, rows, "format text")

    def load_csv(self, relation: Relation, columns: Sequence[str], text: Iterable[str], separator: str) -> bool:
        names = ", ".join(map(self.adapter.quote, columns))
        options = f"format csv, delimiter {self.adapter.literal(separator)}, force_null ({names})"
        self.copy_in(relation, columns, text, options)
        return True

    def copy_in(self, relation: Relation, columns: Sequence[str], pieces: Iterable[Any], options: str) -> int:
        """Append rows, or pieces of text in the format that `options` give `copy`, and count the rows."""
        command = f"copy {relation.render()} ({', '.join(map(self.adapter.quote, columns))}) from stdin ({options})"
        with self.driver() as connection, connection.cursor() as cursor:
            with cursor.copy(command.encode()) as copy:
                for count, piece in enumerate(pieces):
                    (copy.write if isinstance(piece, (str, bytes)) else copy.write_row)(piece)
                    if not count % 1000:
                        self.scope.check()
            return cursor.rowcount

    # The catalog.

    def list_schemas(self, database: str | None = None) -> list[str]:
        return [name for (name,) in self._ask(catalog.SCHEMAS)]

    def _find_relations(self, database: str | None, schema: str, identifier: str | None) -> list[Relation]:
        return self.find_relations(database, schema, None if identifier is None else [identifier])

    def find_relations(self, database: str | None, schema: str, identifiers: Collection[str] | None) -> list[Relation]:
        query, memory = catalog.RELATIONS, self.adapter.memory(self.scope)
        earlier = [memory.first_spellings(database, schema, name) for name in identifiers or ()]
        if identifiers and None not in earlier:
            spellings = [name for names in earlier for name in names or ()]
            query, identifiers = catalog.RELATIONS_NAMED, {*identifiers, *map(str.lower, identifiers), *spellings}
        rows = self._ask(catalog.about(query, schema, identifiers))
        return [catalog.relation(database or self.adapter.database, *row) for row in rows]

    def get_columns(self, relation: Relation) -> list[Column]:
        # An unquoted name means its lower case.
        schema, name = (
            part if part is None or getattr(relation.quote_policy, key) else part.lower()
            for key, part in (("schema", relation.schema), ("identifier", relation.identifier))
        )
        schema = schema if relation.include_policy.schema else None
        return [PostgresColumn(*row) for row in self._ask(catalog.about(catalog.COLUMNS, schema, [str(name)]))]

    def catalog(self, database: str | None, schema: str, identifier: str | None = None) -> list[CatalogTable]:
        if database and database.lower() != str(self.adapter.database).lower():
            return []
        query = catalog.about(catalog.TABLES_AND_COLUMNS, schema, None if identifier is None else [identifier])
        return catalog.tables(database or self.adapter.database, self._ask(query))
