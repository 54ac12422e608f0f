"""Sessions of warehouses with transactions, which run a script a statement at a time."""

from __future__ import annotations

import re
from abc import abstractmethod
from contextlib import AbstractContextManager
from typing import ClassVar

from rpc_server.adapters.effects import Effect
from rpc_server.adapters.results import RowStream
from rpc_server.adapters.session import Session
from rpc_server.adapters.sqltext import Statement

#: These change no data, so there is nothing in them to roll back.
_UPKEEP_WORDS = frozenset({"vacuum", "checkpoint", "force"})


class ScriptSession(Session):
    """Lets a script's own `begin` and `commit`, and statements that refuse a transaction, work as at a console."""

    enforces_read_only = True
    #: Matches the start of statements that cannot run inside a transaction, as `code_only` spells them.
    standalone: ClassVar[re.Pattern[str]]

    @property
    @abstractmethod
    def _transaction_open(self) -> bool:
        """Whether the database has a transaction open, be it ours or the script's."""

    @abstractmethod
    def _execute(
        self, statement: Statement, begin: bool, limit: int | None, for_json: bool
    ) -> AbstractContextManager[RowStream]:
        """Run one statement, as `_send` does.

        With `begin`, open a transaction first, which is read-only unless the session `writes`.
        """

    def _send(self, statement: Statement, limit: int | None, for_json: bool) -> AbstractContextManager[RowStream]:
        if not self.writes:
            return self._execute(statement, not self._transaction_open, limit, for_json)
        if statement.effect in (Effect.BEGIN, Effect.END):
            return self._control(statement, opens=statement.effect is Effect.BEGIN)
        word = self.adapter.dialect.first_word(statement.text)
        begin = self.in_transaction and not self._transaction_open
        begin = begin and (self._undoes or not (self.goes_ahead and self.goes_ahead(statement.text)))
        if self.in_transaction and word != "select" and self._stands_alone(statement, word):
            if self._will_commit:
                self._end_transaction(commit=True)
            begin = False
        return self._execute(statement, begin, limit, for_json)

    def _control(self, statement: Statement, opens: bool) -> AbstractContextManager[RowStream]:
        """Run a script's own `begin`, `commit` or `rollback`."""
        return self._execute(statement, False, None, False)

    def _stands_alone(self, statement: Statement, word: str) -> bool:
        """Return whether a statement runs outside the transaction.

        A statement that would outlast a promised rollback stays in the transaction, for the database to refuse.
        """
        allowed = self._will_commit is not False or word in _UPKEEP_WORDS
        return allowed and self.standalone.match(self.adapter.dialect.code_only(statement.text).lstrip()) is not None
