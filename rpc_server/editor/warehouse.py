"""The editor's only way to the warehouse: read-only questions, and a cache of tables' columns."""

from __future__ import annotations

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from rpc_server.adapters import Adapter, Column, Relation, Session
from rpc_server.adapters.describing import Ask
from rpc_server.cancellation import Scope
from rpc_server.editor.store import Store
from rpc_server.errors import Cancelled, Error
from rpc_server.manifest.project import Project

T = TypeVar("T")
# Each column's name and type. Empty for a table that does not exist.
Listing = tuple[tuple[str, str], ...]

# How long a request waits for an answer. After one that took longer, none waits until an answer is quick again.
PATIENCE_SECONDS = 0.75
# How long a question may go on in the background, and how many may.
QUESTION_SECONDS = 30
MAX_QUESTIONS = 4
# How long a thread waits for another question. Starting one takes as long as a quick answer.
_IDLE_SECONDS = 10
# How long a table's columns are taken on trust if this server has written nothing, and how soon a failure is retried.
CATALOG_SECONDS = 30
RETRY_SECONDS = 2


class _CachedTable(NamedTuple):
    # None if the table was never read.
    listing: Listing | None
    read_at: float
    # The last attempt, which may have failed, and the adapter's count of writes then.
    asked_at: float
    changes: int


class Warehouse:
    """Asks the warehouse questions within a time limit, and caches columns."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self._slots = threading.Semaphore(MAX_QUESTIONS)
        self._idle_threads = threading.Semaphore(0)
        self._questions: queue.SimpleQueue[tuple[Callable[[Session], Any], queue.SimpleQueue[Any]]] = (
            queue.SimpleQueue()
        )
        self._quick = True
        self._entries: Store[Relation, _CachedTable] = Store()

    def ask(self, question: Callable[[Session], T]) -> T | None:
        """Return the answer, or None if it fails or is late. It is asked on another thread, and runs to its end."""
        if not self._slots.acquire(blocking=False):
            return None
        answers: queue.SimpleQueue[T | None] = queue.SimpleQueue()
        waits = self._quick
        self._questions.put((question, answers))
        if not self._idle_threads.acquire(blocking=False):
            # An executor's thread would keep the process alive while a socket hangs.
            threading.Thread(target=self._answer_questions, name="editor-question", daemon=True).start()
        try:
            return answers.get(waits, PATIENCE_SECONDS)
        except queue.Empty:
            self._quick &= not waits
            return None

    def _answer_questions(self) -> None:
        while True:
            try:
                question, answers = self._questions.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                if self._idle_threads.acquire(blocking=False):
                    return
                continue
            started, answer = time.monotonic(), None
            try:
                with suppress(Error), self.adapter.browsing_session(Scope(QUESTION_SECONDS)) as session:
                    answer = question(session)
            except Exception:
                logging.getLogger(__name__).exception("A question to the warehouse failed unexpectedly.")
            self._quick = time.monotonic() - started < PATIENCE_SECONDS
            self._idle_threads.release()
            self._slots.release()
            answers.put(answer)

    def columns(self, project: Project, relation: Relation, ask: Ask, since: float | None = None) -> Listing | None:
        """Return a table's columns as last seen or, with `since`, as seen after that time. None if unknown."""
        entry = self._entries.get(relation)
        if entry is None or self._is_due(entry, since, waits=self._quick or ask != self.ask):
            entry = self._read(project, relation, entry or _CachedTable(None, 0, 0, 0), ask)
        return entry.listing if since is None or entry.read_at >= since else None

    def _is_due(self, entry: _CachedTable, since: float | None, waits: bool) -> bool:
        if entry.changes != self.adapter.changes:
            return True
        if since is not None and waits:
            return entry.asked_at < since
        # Another program may be about to make a table that is missing.
        trusted = since is None and entry.listing and entry.read_at == entry.asked_at
        return time.monotonic() - entry.asked_at > (CATALOG_SECONDS if trusted else RETRY_SECONDS)

    def _read(self, project: Project, relation: Relation, old: _CachedTable, ask: Ask) -> _CachedTable:
        waiting = old._replace(asked_at=time.monotonic(), changes=self.adapter.changes)

        def read(session: Session) -> _CachedTable:
            listing = tuple((column.name, _type_of(column)) for column in project.columns_of(relation, session))
            entry = waiting._replace(listing=listing, read_at=waiting.asked_at)
            self._entries.put(relation, entry, len(listing))
            return entry

        self._entries.put(relation, waiting, len(old.listing or ()))
        return ask(read) or waiting


def _type_of(column: Column) -> str:
    """Return a column's type as SQL.

    `data_type` has a struct's fields and a number's scale, but makes up a size for text.
    """
    return column.dtype if column.is_string() and "<" not in column.data_type else column.data_type


class PatientQuestions:
    """Asks on the caller's thread, and waits as long as its task may. For a check whose answer must be whole."""

    def __init__(self, adapter: Adapter, scope: Scope) -> None:
        self._adapter, self._scope = adapter, scope
        # Why the first question that failed did.
        self.failure: str | None = None

    def __call__(self, question: Callable[[Session], T], /) -> T | None:
        try:
            with self._adapter.browsing_session(self._scope) as session:
                return question(session)
        except Cancelled:
            raise
        except Error as error:
            self.failure = self.failure or error.message
            return None
