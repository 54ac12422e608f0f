"""Sessions of warehouses with transactions, which run a script a statement at a time."""

from __future__ import annotations

import re
import threading
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import ClassVar

from rpc_server.adapters.results import RowStream
from rpc_server.adapters.session import Session
from rpc_server.adapters.sqltext import Statement
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError

_BEGIN_WORDS = frozenset({"begin", "start"})
_END_WORDS = frozenset({"commit", "end", "rollback", "abort"})
#: These change no data, so there is nothing in them to roll back.
_UPKEEP_WORDS = frozenset({"vacuum", "checkpoint", "force"})


class ScriptSession(Session):
    """Lets a script's own `begin` and `commit`, and statements that refuse a transaction, work as at a console."""

    #: Matches the start of statements that cannot run inside a transaction, as `code_only` spells them.
    standalone: ClassVar[re.Pattern[str]]

    @property
    @abstractmethod
    def _transaction_open(self) -> bool:
        """Whether the database has a transaction open, be it ours or the script's."""

    @abstractmethod
    def _send(
        self, statement: Statement, begin: bool, limit: int | None, for_json: bool
    ) -> AbstractContextManager[RowStream]:
        """Like `_open`, for one statement. With `begin`, open a transaction first."""

    @contextmanager
    def _open(self, sql: str, limit: int | None, for_json: bool) -> Iterator[RowStream]:
        if "\0" in sql:  # Drivers take it for the end of the text, and would run what stands before it.
            raise DatabaseError("The SQL holds a NUL character. Was it saved as UTF-16?")
        statements = self.adapter.dialect.split(sql)
        for statement in statements[:-1]:
            with self._step(statement, None, False) as stream:
                deque(stream.batches, maxlen=0)
        with self._step(statements[-1], limit, for_json) if statements else nullcontext(RowStream()) as stream:
            yield stream

    def _step(self, statement: Statement, limit: int | None, for_json: bool) -> AbstractContextManager[RowStream]:
        word = self.adapter.dialect.first_word(statement.text)
        if word in _BEGIN_WORDS or word in _END_WORDS:
            return self._control(statement, opens=word in _BEGIN_WORDS)
        begin = self.in_transaction and not self._transaction_open
        if self.in_transaction and word != "select" and self._stands_alone(statement, word):
            if self._will_commit:
                self._end_transaction(commit=True)
            begin = False
        return self._send(statement, begin, limit, for_json)

    def _control(self, statement: Statement, opens: bool) -> AbstractContextManager[RowStream]:
        """Run a script's own `begin`, `commit` or `rollback`."""
        return self._send(statement, False, None, False)

    def _stands_alone(self, statement: Statement, word: str) -> bool:
        """A statement that would outlast a promised rollback stays in the transaction, for the database to refuse."""
        allowed = self._will_commit is not False or word in _UPKEEP_WORDS
        return allowed and self.standalone.match(self.adapter.dialect.code_only(statement.text).lstrip()) is not None


@contextmanager
def interruptible(scope: Scope, interrupt: Callable[[], object]) -> Iterator[None]:
    """Interrupt until the block ends, once the scope is cancelled: one that comes before the query starts is lost."""
    done = threading.Event()

    def insist() -> None:
        with suppress(Exception):  # The connection may be closed by now.
            while not done.is_set():
                interrupt()
                done.wait(0.02)

    try:
        with scope.on_cancel(lambda: threading.Thread(target=insist, daemon=True).start()):
            yield
    finally:
        done.set()
