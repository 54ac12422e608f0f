"""One task's connection to DuckDB."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.column import Column
from rpc_server.adapters.duckdb.database import DuckDBDatabase
from rpc_server.adapters.duckdb.dialect import DUCKDB
from rpc_server.adapters.duckdb.execution import JsonRows, database_error, execute
from rpc_server.adapters.duckdb.relation import DuckDBColumn, DuckDBRelation, catalog_condition
from rpc_server.adapters.effects import Effect
from rpc_server.adapters.memory import SINGLE_LOOKUPS
from rpc_server.adapters.relation import Policy, Relation
from rpc_server.adapters.results import Batch, CatalogTable, RowStream
from rpc_server.adapters.script import ScriptSession
from rpc_server.adapters.sqltext import Statement, literal
from rpc_server.adapters.waiting import interruptible
from rpc_server.errors import DatabaseError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

    from rpc_server.adapters.core import AdapterCore
    from rpc_server.cancellation import Scope

_LOAD_BATCH_ROWS = 20_000
_INSERT_ROWS = 500
_READS_FILES = "select current_setting('enable_external_access') and current_setting('disabled_filesystems') = ''"
_STRICT_CSV = "format csv, auto_detect false, header false, quote '\"', escape '\"', parallel false"
#: DuckDB's memory grows with the file that one `copy` reads, so it gets many small ones.
_LOAD_FILE_BYTES = 2**21
_READ_ONLY = "transaction is launched in read-only mode"
_MISSING = re.compile(r"(Catalog|Binder) Error: .* does not exist")
_NOT_A_TABLE = re.compile(r"Catalog Error: .* is not an? table$", re.MULTILINE)
_BUILT_IN_NAMES = frozenset({"system", "temp", "information_schema", "pg_catalog"})
_RELATIONS = """
    select * from (
        select database_name, schema_name, table_name, 'table' as type, comment from duckdb_tables()
        union all
        select database_name, schema_name, view_name, 'view', comment from duckdb_views() where not internal
    )"""


class DuckDBSession(ScriptSession):
    """Runs statements on one connection to the shared database."""

    standalone = re.compile(r"(?:force\s+)?checkpoint\b|detach\b|(?:import|copy\s+from)\s+database\b")

    def __init__(self, adapter: AdapterCore, scope: Scope, database: DuckDBDatabase, *, writes: bool = False) -> None:
        super().__init__(adapter, scope, writes=writes)
        self._database = database
        self._connection: Connection | None = None
        self._begun = False

    @contextmanager
    def driver(self) -> Iterator[Connection]:
        """Yield DuckDB's own connection, in this session's transaction, with cancellation and our errors."""
        with self._guard() as connection:
            if (self.in_transaction or not self.writes) and not self._begun:
                self._start_transaction(connection)
            try:
                yield connection
            finally:
                self._wrote()

    @contextmanager
    def _guard(self, statement: Statement | None = None) -> Iterator[Connection]:
        import duckdb

        try:
            if self._connection is None:
                self._connection = self._borrow(self._database.acquire)
            with interruptible(self.scope, self._connection.interrupt):
                yield self._connection
        except duckdb.Error as error:
            if isinstance(error, duckdb.FatalException):
                self._database.close()  # DuckDB refuses all work until it is opened again.
            self.scope.check()
            commented = statement is not None and not isinstance(error, duckdb.ParserException)
            raise database_error(str(error), statement, self._comment.before.count("\n") if commented else 0) from None

    @contextmanager
    def _execute(self, statement: Statement, begin: bool, limit: int | None, for_json: bool) -> Iterator[RowStream]:
        with (
            self._guard(statement) as connection,
            nullcontext() if self.writes else self._read_only(statement, connection),
        ):
            if begin:
                self._start_transaction(connection)
            with (
                self._database.containment.statement(statement.text, connection, self.scope) as sql,
                execute(connection, sql, self.comment, limit, for_json, self._wants_arrow, self.writes) as stream,
            ):
                yield stream

    def _encode(self, stream: RowStream, batch: Batch) -> bytes:
        assert isinstance(stream, JsonRows)
        return stream.finish(",".join(map(itemgetter(0), batch)))

    # Transactions. DuckDB does not say whether one is open, and fails a second `begin` or a needless `commit`.

    @property
    def _transaction_open(self) -> bool:
        return self._begun

    def _start_transaction(self, connection: Connection) -> None:
        if self.writes:
            connection.begin()
        else:
            connection.execute("begin transaction read only")
        self._begun = True

    @contextmanager
    def _read_only(self, statement: Statement, connection: Connection) -> Iterator[None]:
        """Have DuckDB judge a statement too. Its read-only transactions allow temporary objects, but also files."""
        import duckdb

        if statement.effect is Effect.UNKNOWN or ";" in statement.text:
            kinds = [each.type.name for each in connection.extract_statements(statement.text)]
            if statement.effect is Effect.UNKNOWN and kinds != ["SELECT"]:
                raise statement.refusal()
            if len(kinds) > 1 and not {"CREATE", "SELECT"}.issuperset(kinds):  # A pivot is those two.
                raise statement.refusal()
        try:
            yield
        except duckdb.Error as error:
            self._end_transaction(commit=False)
            if _READ_ONLY in str(error):
                raise statement.refusal() from None
            raise
        if statement.effect is not Effect.READ:  # So that a later refusal takes no temporary object with it.
            self._end_transaction(commit=True)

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
            # DuckDB 1.x has no appender, and takes the rows as the parameters of an insert.
            appender = (
                connection.appender(str(relation), columns=list(columns)) if hasattr(connection, "appender") else None
            )
            insert = f"insert into {relation} ({', '.join(map(self.adapter.quote, columns))}) values "
            row = f"({', '.join('?' * len(columns))}),"
            while batch := list(islice(remaining, _LOAD_BATCH_ROWS if appender is not None else _INSERT_ROWS)):
                self.scope.check()
                if appender is not None:
                    appender.append_rows(batch)
                    appender.flush()
                else:
                    connection.execute(insert + row * len(batch), [value for each in batch for value in each])
                count += len(batch)
        return count

    def reads_files(self) -> bool:
        """Whether SQL can read the project's data and `spool_folder`. A profile's settings may forbid all files."""
        confinement = self._database.confinement
        return bool(self._ask(_READS_FILES)[0][0]) or bool(confinement and confinement.reads_data)

    def spool_folder(self) -> tempfile.TemporaryDirectory[str]:
        """Return a new folder for files that the server's own SQL is to read or write."""
        confinement = self._database.confinement
        return tempfile.TemporaryDirectory(prefix="rpc-server-", dir=confinement.scratch.name if confinement else None)

    def load_csv(self, relation: Relation, columns: Sequence[str], text: Iterable[str], separator: str) -> bool:
        if not self.reads_files():
            return False
        table = f"{relation} ({', '.join(map(self.adapter.quote, columns))})"
        options = f"{_STRICT_CSV}, delimiter {literal(separator)}, buffer_size {_LOAD_FILE_BYTES}"
        try:
            with self.spool_folder() as folder:
                path, pieces = Path(folder, "rows.csv"), map(str.encode, text)
                while _fill(path, pieces):
                    self.execute(f"copy {table} from {literal(str(path))} ({options})")
        except OSError as error:
            raise DatabaseError(f"The rows could not be written to a temporary file: {error.strerror}.") from None
        return True

    # The catalog.

    def has_database(self, name: str) -> bool:
        return bool(self._ask(f"from duckdb_databases() where lower(database_name) = lower({literal(name)})"))

    def list_schemas(self, database: str | None = None) -> list[str]:
        rows = self._ask(f"select schema_name from duckdb_schemas() where {self._where(database)} order by 1")
        return [name for (name,) in rows]

    def _find_relations(self, database: str | None, schema: str | None, identifier: str | None) -> list[Relation]:
        rows = self._ask(f"{_RELATIONS} where {self._where(database, schema, identifier)} order by table_name")
        return [DuckDBRelation(*row[:4]) for row in rows]

    def _recall_relations(self, database: str | None, schema: str, identifier: str) -> list[Relation]:
        # Listing one schema reads the whole catalog anyway, so one listing serves every schema.
        cache = self.adapter.memory(self.scope).relations
        found = cache.find(database, "", identifier, lambda name: self._find_relations(database, None, name))
        return [relation for relation in found if str(relation.schema).lower() == schema.lower()]

    def find_relations(self, database: str | None, schema: str, identifiers: Collection[str]) -> list[Relation]:
        # A listing reads the whole catalog: 16 ms with 2,000 tables, where asking for one by name takes 0.5 ms. The
        # answer comes as an error, though, and an error would abort a transaction.
        if self._begun:
            return super().find_relations(database, schema, identifiers)
        found: list[Relation] = []
        for identifier in identifiers:
            relation = DuckDBRelation(database or self.adapter.database, schema, identifier, "table")
            try:
                with self._guard() as connection:
                    connection.sql(f"from pragma_storage_info({literal(relation)})")  # It is bound, and not run.
                found.append(relation)
            except DatabaseError as error:
                if _NOT_A_TABLE.match(error.message):
                    found.append(relation.incorporate(type="view"))
                elif not _MISSING.match(error.message):
                    return super().find_relations(database, schema, identifiers)
        return found

    def get_columns(self, relation: Relation) -> list[Column]:
        if not DUCKDB.is_plain_query(f"from {relation.render()}"):
            raise DatabaseError(f"{relation.render()} is not the name of a relation.")
        if not self.writes and not self.has_state:
            self._end_transaction(commit=False)  # It holds nothing, and outside one the look-up is quicker.
        # `describe` fails on a missing relation. That aborts a transaction, and many failures cost more than a listing.
        remembered = self.adapter.memory(self.scope).relations.answers
        listed = remembered.get("missing", 0) > SINGLE_LOOKUPS and not self.has_state and _is_listed(relation)
        if (self._begun or listed) and not getattr(relation, "external", None) and not self._exists(relation):
            return []
        try:
            return [DuckDBColumn(*row[:2]) for row in self._ask(f"describe from {relation.render()}")]
        except DatabaseError as error:
            if self._begun or not _MISSING.match(error.message):
                raise
            remembered["missing"] = remembered.get("missing", 0) + 1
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
        return catalog_condition(database or self.adapter.database, schema, table)

    def _ask(self, sql: str) -> list[Any]:
        with self._guard() as connection:
            return connection.execute(sql).fetchall()


class BriefSession(DuckDBSession):
    """Gives the file's lock back as soon as it ends."""

    def _release(self) -> None:
        super()._release()
        self._database.close()


def _is_listed(relation: Relation) -> bool:
    """Return whether a listing has this relation under this very name, if it exists."""
    if not (relation.database and relation.schema and relation.quote_policy == relation.include_policy == Policy()):
        return False
    return _BUILT_IN_NAMES.isdisjoint(str(part).lower() for part in (relation.database, relation.schema, relation.name))


def _fill(path: Path, pieces: Iterator[bytes]) -> bool:
    """Write the file anew with the next pieces. False if there are none left."""
    with path.open("wb") as file:
        while file.tell() < _LOAD_FILE_BYTES and (piece := next(pieces, None)) is not None:
            file.write(piece)
        return file.tell() > 0
