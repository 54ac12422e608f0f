"""A task that the server runs in the background."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from rpc_server.errors import Cancelled, Error

if TYPE_CHECKING:
    from rpc_server.client.types import KillResult, LogRecord, Poll

# Polls start quick, for short tasks, and slow down to this.
POLL_SECONDS = 0.1
_FIRST_POLL_SECONDS = 0.005

Result = TypeVar("Result")


class Calls(Protocol):
    """What a task needs of its client."""

    def call(self, method: str, /, **params: Any) -> Any: ...


class Task(Generic[Result]):
    """A handle on a running task. `Task(client, token)` takes up a task that was started elsewhere."""

    def __init__(self, client: Calls, token: str) -> None:
        self._client = client
        self.token = token

    def __repr__(self) -> str:
        return f"Task({self.token!r})"

    def poll(self) -> Poll:
        """Return the state and progress now, without the log."""
        return self._client.call("poll", request_token=self.token, logs=False)

    def follow(self) -> Iterator[LogRecord]:
        """Yield each log record, once, until the task ends.

        A task that ends in an error raises it after its last record.
        """
        seen = 0
        for _ in _ticks():
            try:
                poll = self._client.call("poll", request_token=self.token, logs_start=seen)
            except Error as error:
                yield from error.data.get("logs", ())
                raise
            yield from poll["logs"]
            seen += len(poll["logs"])
            if _has_ended(poll):
                return

    def result(self) -> Result:
        """Wait for the end, and return the last poll, which has the method's fields and the whole log."""
        logs: list[LogRecord] = []
        for _ in _ticks():
            poll = self._client.call("poll", request_token=self.token, logs_start=len(logs))
            logs += poll["logs"]
            if _has_ended(poll):
                break
        return poll | {"logs": logs}

    def kill(self) -> KillResult:
        return self._client.call("kill", task_id=self.token)


def _has_ended(poll: dict[str, Any]) -> bool:
    if poll["state"] == "killed":
        raise Cancelled("The task was killed.")
    return poll["state"] != "running"


def _ticks() -> Iterator[None]:
    pause = _FIRST_POLL_SECONDS
    while True:
        yield
        time.sleep(pause)
        pause = min(2 * pause, POLL_SECONDS)
