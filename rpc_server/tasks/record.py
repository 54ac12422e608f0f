"""One call, and what is remembered of its task: its state, its log and its outcome."""

from __future__ import annotations

import logging
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from rpc_server.cancellation import Scope

# A task's log stops growing here. A build writes about 600 bytes a node.
MAX_LOG_BYTES = 16 * 2**20
MAX_LOG_MESSAGE_CHARS = 100_000
# What Python holds for a log entry or a record beyond its text, roughly.
_ENTRY_BYTES = 300
_RECORD_BYTES = 1000


@dataclass(slots=True)
class Call:
    """One JSON-RPC request."""

    method: str
    params: Any
    request_id: str | int | float | None = None
    # The caller's address.
    source: str = ""
    # Whether the caller has gone away. None if nobody waits for the answer.
    hung_up: Callable[[], bool] | None = None
    # The dbt command line that the call stands for, if it came as one.
    command_line: str | None = None
    # The `invocation_id` of its artifacts, if the caller has chosen one.
    invocation_id: str | None = None
    # Set once the call is listed as a task.
    task_id: str | None = None
    # If the caller takes Arrow: where `run_sql` may put its rows, as a `pyarrow.Table`, in place of the answer's.
    arrow: list[Any] | None = None


class LogEntry(NamedTuple):
    """One line of a task's log."""

    time: float
    level: int
    message: str
    thread: str
    extra: dict[str, Any]


class TaskLog:
    """A task's log. Entries are only ever added, because clients page through them by index."""

    __slots__ = ("entries", "size")

    def __init__(self) -> None:
        self.entries: list[LogEntry] = []
        self.size = 0

    def add(self, level: int, message: str, extra: dict[str, Any]) -> None:
        if self.size > MAX_LOG_BYTES:
            return
        if len(message) > MAX_LOG_MESSAGE_CHARS:
            message = f"{message[:MAX_LOG_MESSAGE_CHARS]}... (cut at {MAX_LOG_MESSAGE_CHARS:,} characters)"
        self.size += len(message) + _ENTRY_BYTES
        if self.size > MAX_LOG_BYTES:
            level, message = logging.WARNING, f"The log is at its limit of {MAX_LOG_BYTES:,} bytes. No more is kept."
        self.entries.append(LogEntry(time.time(), level, message, threading.current_thread().name, extra))


class TaskRecord:
    """A task's state, which its own threads write and any may read.

    `state` is set last, so a finished record is whole.
    """

    __slots__ = (
        "end",
        "error",
        "hung_up",
        "id",
        "log",
        "method",
        "progress",
        "request_id",
        "result",
        "scope",
        "source",
        "start",
        "state",
        "tags",
        "waited",
    )

    def __init__(self, call: Call, scope: Scope, tags: bytes | None, *, waited: bool) -> None:
        self.id = str(uuid.uuid4())
        self.method = call.method
        self.request_id = call.request_id
        self.source = call.source
        self.scope = scope
        # JSON text, as the result and the error are, so that their size is known and small.
        self.tags = tags
        self.result: bytes | None = None
        self.error: bytes | None = None
        self.waited = waited
        self.hung_up = call.hung_up if waited else None
        # A queued task is `running` too: published clients give up on any other unfinished state.
        self.state = "running"
        self.start = time.time()
        self.end: float | None = None
        self.log = TaskLog()
        self.progress: tuple[int, int] | None = None

    @property
    def size(self) -> int:
        """About how many bytes keeping this record takes."""
        held = len(self.tags or b"") + len(self.result or b"") + len(self.error or b"") + len(str(self.request_id))
        return _RECORD_BYTES + held + self.log.size
