"""The session: one task's use of one connection."""

from __future__ import annotations

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Final, Self, TypeVar

from msgspec import Raw

from rpc_server.adapters.catalog import CatalogReader
from rpc_server.adapters.column import Column
from rpc_server.adapters.effects import AND_CHAIN, Effect, Temporaries
from rpc_server.adapters.encoding import encode_rows, gather_rows, join_rows, json_nulls
from rpc_server.adapters.relation import Relation
from rpc_server.adapters.results import Batch, JsonTable, QueryResult, RowStream, unique_names
from rpc_server.adapters.sqltext import NO_COMMENT, Comment, Statement, excerpt
from rpc_server.errors import DatabaseError, Error, WriteRefused

if TYPE_CHECKING:
    from rpc_server.adapters.core import AdapterCore
    from rpc_server.adapters.outside import Outside
    from rpc_server.cancellation import Scope

T = TypeVar("T")

_CONTROLS = (Effect.BEGIN, Effect.END, Effect.WITHIN_TRANSACTION)
_LEAVES_STATE = (Effect.SETTING, Effect.TEMPORARY_OBJECT)
_CHANGES_CATALOG = (Effect.WRITE, Effect.UNKNOWN)
_CHANGING_ROWS = frozenset({"insert", "update", "delete", "merge", "copy", "with", "truncate", "from"})
_LEFT_OPEN = (
    "The SQL began a transaction and did not end it, so the transaction was rolled back. Each request has a "
    "connection of its own: send `begin`, the statements, and `commit` or `rollback` in one request."
)
_NOTHING_TO_ROLL_BACK = (
    "There is no transaction to roll back. Each request commits by itself, so what earlier ones changed is kept. "
    "Send `begin`, the statements and `rollback` in one request, or pass `commit: false`."
)


class NotAskedFor(Error):
    """Raised when a query would have run up a bill, and nobody had asked for it."""


class Session(CatalogReader):
    """One task's use of the warehouse, for one thread at a time.

    It connects on first use, and leaves nothing behind for the next session. Unless it was made with `writes`, a
    session sends only statements that read or that concern its own settings and temporary objects, and it never
    commits. With `writes`, each statement outside `begin` commits by itself.
    """

    #: False for a stand-in that runs no statements, and so can stage no outside table.
    connects: ClassVar[bool] = True
    #: Whether `_send` has the engine refuse writes too, when `writes` is false.
    enforces_read_only: ClassVar[bool] = False
    #: How the names of types start, for the `numbers` and `nested` of `encode_rows`. The defaults suit any values.
    float_types: ClassVar[tuple[str, ...]] = ()
    nested_types: ClassVar[tuple[str, ...]] = ("",)

    def __init__(self, adapter: AdapterCore, scope: Scope, *, writes: bool = False) -> None:
        super().__init__(adapter, scope)
        self.writes: Final = writes
        #: True for work that nobody asked for, such as the compile after a save. See `AdapterCore.bills_queries`.
        self.unprompted = False
        #: The statements of templates that were not run, because they write.
        self.left_out: list[str] = []
        #: True from `begin` to `commit` or `rollback`. The database is told only when there is a statement to run.
        self.in_transaction = False
        #: Stages the outside tables that statements name.
        self.outside: Outside | None = None
        #: Whether a statement has given the connection a setting or a temporary object.
        self.has_state = False
        #: The count of the last statement that changed rows.
        self.rows_affected: int | None = None
        #: What this session's queries have read in all, on a warehouse that bills by it.
        self.bytes_processed: int | None = None
        self._comment = NO_COMMENT
        self._make_comment: Callable[[], Comment] | None = None
        #: While set, a statement for which it is true does not open the transaction, and so commits by itself.
        self.goes_ahead: Callable[[str], bool] | None = None
        self._temporaries: Temporaries = {}
        #: Whether the SQL's own `begin` is still waiting for its `commit` or `rollback`.
        self._begun_by_sql = False
        #: Whether the work is going to be committed, where `run` or `begin` has said.
        self._will_commit: bool | None = None
        #: Whether `run` would take Arrow tables as the batches of a stream that is `for_json`.
        self._wants_arrow = False
        #: Set inside `withholding` and `undoing`.
        self._withholds = self._undoes = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # What each warehouse supplies.

    def _send(self, statement: Statement, limit: int | None, for_json: bool) -> AbstractContextManager[RowStream]:
        """Run one statement, in a transaction if `in_transaction`, and stream its rows.

        The scope cancels it, and driver errors become `DatabaseError`. The caller reads at most `limit` rows and one
        more, and may leave early, which must not cut a write short. With `for_json`, batches go to `_encode`.
        """
        raise NotImplementedError

    def _send_script(
        self, statements: list[Statement], limit: int | None, for_json: bool
    ) -> AbstractContextManager[RowStream]:
        """Run one or more statements that are allowed, and stream the last one's rows.

        A warehouse that takes a script whole overrides this in place of `_send`.
        """
        for statement in statements[:-1]:
            with self._send(statement, None, False) as stream:
                deque(stream.batches, maxlen=0)
            self._count(statement, stream)
        return self._send(statements[-1], limit, for_json)

    def _is_free(self, statement: Statement) -> bool:
        """Return whether the statement scans no table and wakes no warehouse. Asked only under `bills_queries`."""
        return False

    def _encode(self, stream: RowStream, batch: Batch) -> bytes:
        """Return a batch as JSON arrays joined by commas."""
        numbers = [index for index, name in enumerate(stream.column_types) if name.startswith(self.float_types)]
        nested = [index for index, name in enumerate(stream.column_types) if name.startswith(self.nested_types)]
        return encode_rows(batch, numbers=numbers, nested=nested)

    def _end_transaction(self, commit: bool) -> None:
        """Commit or roll back, if the database has a transaction open."""

    def _release(self) -> None:
        """Roll back, undo all session state and free the connection, if there is one. Never raises."""

    @abstractmethod
    def load_rows(self, relation: Relation, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
        """Append rows to an existing table in bounded memory, and count them. The database casts text values."""

    def load_csv(self, relation: Relation, columns: Sequence[str], text: Iterable[str], separator: str) -> bool:
        """Append rows from pieces of strict CSV: whole rows and no header. Every empty value is null.

        False, with nothing read, if the warehouse has no quicker way with CSV than with rows.
        """
        return False

    def configure(self, config: Mapping[str, Any]) -> None:
        """Take a node's config, before its first statement, where that can choose the compute or tag the queries."""

    def label(self, make_comment: Callable[[], Comment]) -> None:
        """Give later statements a comment. It is made when first needed, since most compiles send none."""
        self._make_comment = make_comment

    @property
    def comment(self) -> Comment:
        if self._make_comment is not None:
            self._comment, self._make_comment = self._make_comment(), None
        return self._comment

    def _borrow(self, acquire: Callable[[Scope], T]) -> T:
        """Return a connection from `acquire`, or raise at once if this task has just failed to get one."""
        return self.adapter.memory(self.scope).connect(lambda: acquire(self.scope))

    # Statements.

    def execute(self, sql: str, *, limit: int | None = None, fetch: bool = True) -> QueryResult:
        """Run `sql` and give the last statement's rows as Python values."""
        with self.stream(sql, limit) as stream:
            rows = gather_rows(stream.up_to(limit)) if fetch else []
            if not fetch:
                deque(stream.batches, maxlen=0)
        names = unique_names(stream.column_names)
        return QueryResult(names, stream.column_types, rows, stream.truncated, stream.rows_affected, stream.message)

    def execute_for_template(self, sql: str, *, limit: int | None = None, fetch: bool = True) -> QueryResult:
        """Run `sql` as `execute` does, but add a statement that may not be sent to `left_out`, and go on."""
        if self.sends_writes:
            return self.execute(sql, limit=limit, fetch=fetch)
        result = QueryResult([], [], [])
        for statement in self.adapter.dialect.split(sql):
            last = statement.is_last
            try:
                result = self.execute(statement.text, limit=limit if last else None, fetch=fetch and last)
            except WriteRefused:
                self.left_out.append(statement.text.strip())
                result = QueryResult([], [], [], message="Left out", left_out=self.left_out[-1])
        return result

    def run(self, sql: str, *, limit: int | None = None, commit: bool = True, arrow: bool = False) -> JsonTable:
        """Run `sql` as a SQL console does, and end the transaction, along with any earlier work in it."""
        if commit and not self._begun_by_sql and self._only_rolls_back(sql):
            raise DatabaseError(_NOTHING_TO_ROLL_BACK)
        self.begin()
        self._will_commit, self.rows_affected, self._wants_arrow = commit, None, arrow
        try:
            with self.stream(sql, limit, for_json=True) as stream:
                encode = partial(self._encode, stream)
                if arrow:
                    from rpc_server.adapters.arrow import gather

                    rows = gather(stream, limit, encode)
                else:
                    rows = join_rows(map(encode, stream.up_to(limit)))
            if commit and self._begun_by_sql:
                raise DatabaseError(_LEFT_OPEN)
        except BaseException:
            self.rollback()
            raise
        finally:
            self._will_commit = None
        if commit and self.writes:
            self.commit()
        else:
            self.rollback()
        names, types = unique_names(stream.column_names), stream.column_types
        if not isinstance(rows, Raw):
            return JsonTable(names, types, join_rows(()), stream.truncated, arrow=rows.rename_columns(names))
        return JsonTable(names, types, rows, stream.truncated, json_nulls(rows, types))

    def stream(
        self, sql: str, limit: int | None = None, *, for_json: bool = False
    ) -> AbstractContextManager[RowStream]:
        """Read a result of any size, a batch at a time. The session runs nothing else inside the block."""
        self.scope.check()
        if self.outside is not None:
            sql = self.outside.prepare(sql, limit)
        return self._open(sql, limit, for_json)

    def _open(self, sql: str, limit: int | None, for_json: bool) -> AbstractContextManager[RowStream]:
        """Send a script and return its stream.

        This is the one way to the warehouse for SQL text. A script is judged whole before any of it is sent.
        """
        if "\0" in sql:  # Drivers take it for the end of the text, and would run what stands before it.
            raise DatabaseError("The SQL holds a NUL character. Was it saved as UTF-16?")
        dialect, temporaries = self.adapter.dialect, dict(self._temporaries)
        script = [each._replace(effect=dialect.effect(each.text, temporaries)) for each in dialect.split(sql)]
        self._refuse_writes(script)
        if self._withholds or self._undoes:  # The transaction is not this SQL's to end.
            script = [statement for statement in script if statement.effect not in _CONTROLS]
        if self.unprompted and self.adapter.bills_queries:
            for statement in script:
                if statement.effect not in _CONTROLS and not self._is_free(statement):
                    raise NotAskedFor(f"This query waits until it is asked for: {excerpt(statement.text)}")
        for statement in script:
            self.has_state |= statement.effect in _LEAVES_STATE
            if statement.effect in (Effect.BEGIN, Effect.END):
                chained = AND_CHAIN.search(dialect.code_only(statement.text))
                self._begun_by_sql = statement.effect is Effect.BEGIN or bool(chained)
        if not self.writes:  # There is nothing to commit, and the read-only transaction must stay as it is.
            script = [statement for statement in script if statement.effect not in _CONTROLS]
        # After a failure, only the objects that were there before and after the script are sure to be.
        self._temporaries = dict(self._temporaries.items() & temporaries.items())
        return self._sending(script, temporaries, limit, for_json)

    @contextmanager
    def _sending(
        self, script: list[Statement], temporaries: Temporaries, limit: int | None, for_json: bool
    ) -> Iterator[RowStream]:
        if hear := self.scope.on_statement:
            for statement in script:
                hear(self.comment.around(statement.text))
        try:
            with self._send_script(script, limit, for_json) if script else nullcontext(RowStream()) as stream:
                yield stream
            self._temporaries = temporaries
            if script:
                self._count(script[-1], stream)
        finally:
            for statement in script:
                if statement.effect is not Effect.READ:
                    self._wrote()
                if statement.effect in _CHANGES_CATALOG:
                    self.adapter.listings.note_write(statement.text)

    def _refuse_writes(self, script: list[Statement]) -> None:
        cannot_undo = self._will_commit is False and not self.adapter.supports_transactions
        for statement in script if cannot_undo or not self.sends_writes else ():
            if statement.effect is Effect.WRITE and not self.sends_writes:
                raise statement.refusal()
            if statement.effect is Effect.WRITE:
                raise statement.refusal(
                    "The warehouse has no transactions to undo it with. Send it with `commit: true`."
                )
            if statement.effect is Effect.UNKNOWN and not self.enforces_read_only:
                start = len(statement.text) - len(self.adapter.dialect.code_only(statement.text).lstrip())
                raise statement.error("This is not the start of a statement that only reads, so it was not run.", start)

    def _count(self, statement: Statement, stream: RowStream) -> None:
        if statement.effect in (Effect.WRITE, Effect.TEMPORARY_ROWS) and stream.rows_affected is not None:
            changes = self.adapter.dialect.first_word(statement.text) in _CHANGING_ROWS
            if changes and not stream.message.startswith(("SELECT", "FETCH")):
                self.rows_affected = stream.rows_affected

    def _only_rolls_back(self, sql: str) -> bool:
        dialect = self.adapter.dialect
        return dialect.first_word(sql) in ("rollback", "abort") and len(dialect.split(sql)) == 1

    def describe(self, sql: str) -> list[Column]:
        """Return the columns that a query would give, without computing its rows."""
        query = self.adapter.dialect.as_subquery(sql)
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
        if self.sends_writes and not self._undoes:
            self._finish(commit=True)

    @property
    def sends_writes(self) -> bool:
        return self.writes and not self._withholds

    @contextmanager
    def withholding(self) -> Iterator[None]:
        """Leave out the writes and commits of templates for the block, as a session without `writes` does."""
        withheld, self._withholds = self._withholds, True
        try:
            yield
        finally:
            self._withholds = withheld

    @contextmanager
    def undoing(self) -> Iterator[None]:
        """Run the block in one transaction that nothing can commit, and roll it back. It needs transactions."""
        will_commit, self._undoes = self._will_commit, True
        self.begin(discard=True)
        try:
            yield
        finally:
            self._will_commit, self._undoes = will_commit, False
            self.rollback()

    def rollback(self) -> None:
        if self.adapter.supports_transactions:
            self._temporaries = {}
        self._finish(commit=False)

    def reset(self) -> None:
        """Roll back, and drop settings and temporary objects, so that the next template starts as the first did."""
        if self.has_state:
            self.close()
        self.rollback()
        self.left_out = []

    def close(self) -> None:
        self.in_transaction = self.has_uncommitted_writes = False
        self._will_commit = None
        self._release()
        self.has_state = self._begun_by_sql = False
        self._temporaries, self.just_found = {}, {}
        outside, self.outside = self.outside, None
        if outside is not None:
            outside.close()

    def _finish(self, commit: bool) -> None:
        self.in_transaction = False
        try:
            self._end_transaction(commit)
        finally:
            self._begun_by_sql = False
            if self.has_uncommitted_writes and self.writes:
                self._wrote()
            self.has_uncommitted_writes = False
            if self._will_commit is False:  # A template's own commit covers only what came before it.
                self.begin()

    def _wrote(self) -> None:
        self.just_found = {}
        self.has_uncommitted_writes = self.in_transaction or not self.writes
        if not self.writes:
            return
        self.adapter.changes += 1
        self.adapter.memory(self.scope).forget_relations()
