"""One task's connection to DuckDB."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import groupby, islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.column import Column
from rpc_server.adapters.duckdb.containment import contained
from rpc_server.adapters.duckdb.database import Database
from rpc_server.adapters.duckdb.json_rows import finish, row_expression
from rpc_server.adapters.duckdb.profile import literal
from rpc_server.adapters.duckdb.relation import DuckDBColumn, DuckDBRelation
from rpc_server.adapters.relation import Relation
from rpc_server.adapters.results import MAX_RESULT_ROWS, Batch, CatalogTable, RowStream, batches_of
from rpc_server.adapters.script import ScriptSession, interruptible
from rpc_server.adapters.sqltext import Statement, code_only, first_word, mentions_write
from rpc_server.errors import DatabaseError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

    from rpc_server.adapters.base import Adapter
    from rpc_server.cancellation import Scope

_LOAD_BATCH_ROWS = 20_000
_WITH_ROWS = frozenset({"SELECT", "EXPLAIN", "PRAGMA", "CALL", "EXECUTE"})
_CHANGING_ROWS = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE_INTO", "COPY"})
_EXCERPT = re.compile(r"\n\nLINE \d+: (?:\.\.\.)?(?P<text>.*?)(?:\.\.\.)?\n(?P<caret> *)\^+\s*\Z")
_RELATIONS = """
    select * from (
        select database_name, schema_name, table_name, 'table' as type, comment from duckdb_tables()
        union all
        select database_name, schema_name, view_name, 'view', comment from duckdb_views() where not internal
    )"""


class DuckDBSession(ScriptSession):
    standalone = re.compile(r"(?:force\s+)?checkpoint\b|detach\b|(?:import|copy\s+from)\s+database\b")

    def __init__(self, adapter: Adapter, scope: Scope, database: Database) -> None:
        super().__init__(adapter, scope)
        self._database = database
        self._connection: Connection | None = None
        self._begun = False

    @contextmanager
    def driver(self) -> Iterator[Connection]:
        """DuckDB's own connection, in this session's transaction, with cancellation and our errors."""
        with self._guard() as connection:
            if self.in_transaction and not self._begun:
                self._start_transaction(connection)
            yield connection

    @contextmanager
    def _guard(self, statement: Statement | None = None) -> Iterator[Connection]:
        import duckdb

        try:
            if self._connection is None:
                self._connection = self.adapter.memory(self.scope).connect(lambda: self._database.acquire(self.scope))
            with interruptible(self.scope, self._connection.interrupt):
                yield self._connection
        except duckdb.Error as error:
            self.scope.check()
            raise _database_error(str(error), statement) from None

    @contextmanager
    def _send(self, statement: Statement, begin: bool, limit: int | None, for_json: bool) -> Iterator[RowStream]:
        with self._guard(statement) as connection:
            if begin:
                self._start_transaction(connection)
            private = self._will_commit is not None
            with contained(statement.text, connection, self._database, self.scope, private) as sql:
                kind = _kind(connection, sql)
                if kind not in _WITH_ROWS:
                    counts = connection.execute(sql).fetchall()
                    yield RowStream(rows_affected=counts[0][0] if counts and kind in _CHANGING_ROWS else None)
                    return
                is_query = kind == "SELECT" and not mentions_write(sql)
                stream = (_json_rows if for_json else _python_rows)(connection, sql, limit, is_query)
                yield stream
                if not is_query:
                    deque(stream.batches, maxlen=0)

    def _encode(self, stream: RowStream, batch: Batch) -> bytes:
        return finish(",".join(map(itemgetter(0), batch)))

    # Transactions. DuckDB does not say whether one is open, and fails a second `begin` or a needless `commit`.

    @property
    def _transaction_open(self) -> bool:
        return self._begun

    def _start_transaction(self, connection: Connection) -> None:
        connection.begin()
        self._begun = True

    def _control(self, statement: Statement, opens: bool) -> AbstractContextManager[RowStream]:
        with self._guard(statement) as connection:
            connection.extract_statements(statement.text)  # A syntax error leaves the transaction as it is.
            if opens != self._begun:
                self._begun = False
                connection.execute(statement.text)
                self._begun = opens
        return nullcontext(RowStream())

    def _end_transaction(self, commit: bool) -> None:
        if not self._begun or self._connection is None:
            return
        import duckdb

        self._begun = False
        if commit:
            try:
                self._connection.commit()
            except duckdb.Error as error:
                raise DatabaseError(str(error)) from None
        else:
            with suppress(duckdb.Error):  # A failure has often ended the transaction already.
                self._connection.rollback()

    def _release(self) -> None:
        self._end_transaction(commit=False)
        connection, self._connection = self._connection, None
        if connection is not None:
            self._database.release(connection, self.scope)

    def load_rows(self, relation: Relation, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
        count, remaining = 0, iter(rows)
        with self.driver() as connection:
            appender = connection.appender(relation.render(), columns=list(columns))
            while batch := list(islice(remaining, _LOAD_BATCH_ROWS)):
                self.scope.check()
                appender.append_rows(batch)
                appender.flush()
                count += len(batch)
        return count

    # The catalog.

    def list_schemas(self, database: str | None = None) -> list[str]:
        rows = self._ask(f"select schema_name from duckdb_schemas() where {self._where(database)} order by 1")
        return [name for (name,) in rows]

    def _find_relations(self, database: str | None, schema: str, identifier: str | None) -> list[Relation]:
        rows = self._ask(f"{_RELATIONS} where {self._where(database, schema, identifier)} order by table_name")
        return [DuckDBRelation(*row[:4]) for row in rows]

    def get_columns(self, relation: Relation) -> list[Column]:
        # `describe` fails on a missing relation, and a failure aborts a transaction.
        if self._begun and not getattr(relation, "external", None) and not self._exists(relation):
            return []
        try:
            return [DuckDBColumn(*row[:2]) for row in self._ask(f"describe from {relation.render()}")]
        except DatabaseError as error:
            if self._begun or not re.match(r"(Catalog|Binder) Error: .* does not exist", error.message):
                raise
            return []

    def catalog(self, database: str | None, schema: str, identifier: str | None = None) -> list[CatalogTable]:
        where = self._where(database, schema, identifier)
        rows = self._ask(
            f"select table_name, column_name, data_type, comment from duckdb_columns() where {where} "
            "order by table_name, column_index"
        )
        columns = {
            table: [DuckDBColumn(name, dtype, comment=comment) for _, name, dtype, comment in group]
            for table, group in groupby(rows, itemgetter(0))
        }
        return [
            CatalogTable(
                DuckDBRelation(*row[:4]),
                "VIEW" if row[3] == "view" else "BASE TABLE",
                row[4],
                None,
                [*columns.get(row[2], ())],
            )
            for row in self._ask(f"{_RELATIONS} where {where} order by table_name")
        ]

    def _exists(self, relation: Relation) -> bool:
        if relation.schema and relation.include_policy.schema:
            return self.get_relation(relation.database, relation.schema, str(relation.identifier)) is not None
        name = literal(str(relation.identifier).lower())
        return bool(
            self._ask(f"{_RELATIONS} where lower(table_name) = {name} and in_search_path(database_name, schema_name)")
        )

    def _where(self, database: str | None, schema: str | None = None, table: str | None = None) -> str:
        names = {"database_name": database or self.adapter.database, "schema_name": schema, "table_name": table}
        return " and ".join(f"lower({key}) = lower({literal(name)})" for key, name in names.items() if name is not None)

    def _ask(self, sql: str) -> list[Any]:
        with self._guard() as connection:
            return connection.execute(sql).fetchall()


def _kind(connection: Connection, sql: str) -> str:
    """DuckDB's type for the statement, or "CALL" for any other that has rows of its own to return."""
    if first_word(sql) in ("checkpoint", "force"):
        return "CHECKPOINT"
    try:
        kind = connection.extract_statements(sql)[-1].type.name
    except (ValueError, IndexError):  # The Python client has no name for the newest kinds of statement.
        return "OTHER"
    # A pivot takes several statements inside DuckDB.
    is_pivot = kind == "MULTI" and first_word(sql) in ("pivot", "pivot_wider", "select", "with", "from")
    returns = kind in _CHANGING_ROWS and "returning" in sql.lower() and re.search(r"\breturning\b", code_only(sql))
    return "CALL" if is_pivot or returns else kind


def _python_rows(connection: Connection, sql: str, limit: int | None, is_query: bool) -> RowStream:
    description = connection.execute(sql).description or []
    names, types = [column[0] for column in description], [str(column[1]) for column in description]
    return RowStream(names, types, batches_of(connection.fetchmany))


def _json_rows(connection: Connection, sql: str, limit: int | None, is_query: bool) -> RowStream:
    """`sql()` only binds a query. Any other statement it runs to the end, keeping the result in DuckDB."""
    import duckdb

    try:
        relation = connection.sql(sql)
        if relation is None:
            return RowStream()
        types = relation.types
    except (duckdb.BinderException, duckdb.CatalogException) as error:
        raise (_with_position(connection, sql, error) if is_query else error) from None
    stream = RowStream(relation.columns, list(map(str, types)))
    count = min(MAX_RESULT_ROWS, MAX_RESULT_ROWS if limit is None else limit) + 1
    if is_query:
        # Only the caller's limit goes into the query: one as large as our cap would make DuckDB gather rows first.
        clause = "" if limit is None else f" limit {count}"
        connection.execute(f"select {row_expression(types)} from (\n{sql}\n){clause}")
        stream.batches = batches_of(connection.fetchmany)
    else:
        rows = relation.project(row_expression(types))
        stream.batches = (rows.limit(size, offset).fetchall() for offset, size in _pages(min(count, len(relation))))
    return stream


def _with_position(connection: Connection, sql: str, error: Exception) -> Exception:
    """Errors from `sql()` do not say where they are, so bind the query again in a way that does."""
    import duckdb

    try:
        connection.rollback()  # The failure has doomed the transaction.
        connection.execute(f"describe (\n{sql}\n)")
    except duckdb.Error as again:
        if str(again).partition("\n")[0] == str(error).partition("\n")[0]:
            return again
    return error


def _pages(count: int, size: int = 10_000) -> Iterator[tuple[int, int]]:
    return ((offset, min(size, count - offset)) for offset in range(0, count, size))


def _database_error(message: str, statement: Statement | None) -> DatabaseError:
    """DuckDB's excerpt counts lines in what it was sent, which we may have wrapped. So look the excerpt up instead."""
    match = _EXCERPT.search(message)
    if match is None or statement is None:
        return DatabaseError(message)
    number = int(match[0].split()[1].rstrip(":"))
    earlier_lines = statement.text.split("\n")[: max(0, number - 2)]
    start = statement.text.find(match["text"], sum(len(line) + 1 for line in earlier_lines))
    indent = len(match["caret"]) - (match.start("text") - match.start() - 2)
    return statement.error(message[: match.start()], None if start < 0 else start + indent)
