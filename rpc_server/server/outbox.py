"""Bounds the memory of the answers that clients have not read yet."""

from __future__ import annotations

import errno
import io
import threading
import time
from contextlib import suppress

# Past this, the answers whose clients have been silent longest are dropped. The newest is always kept.
MAX_UNSENT_BYTES = 256 * 2**20
# A client that has read some of its answer this recently keeps it, however full the outbox is.
_STALLED_SECONDS = 1


class ResponseBody(io.BytesIO):
    """A body for the HTTP server to read as its client does. The server closes it once it is sent."""

    def __init__(self, body: bytes) -> None:
        super().__init__(body)
        self.size = len(body)
        self.last_read = time.monotonic()
        self.dropped = False

    def read(self, size: int | None = -1, /) -> bytes:
        self.last_read = time.monotonic()
        data = super().read(size)
        if self.dropped:
            raise ConnectionAbortedError(errno.ECONNABORTED, "The client stopped reading.")
        return data

    def drop(self) -> None:
        """Free the body. The server closes the connection when it next tries to send."""
        self.dropped = True
        with suppress(ValueError):  # It has just been closed.
            self.truncate(0)


class Outbox:
    """The response bodies that are waiting to be read."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._answers: list[ResponseBody] = []

    def add(self, body: bytes) -> ResponseBody:
        """Return the body as a file, which is dropped if its client stalls while memory is short."""
        answer = ResponseBody(body)
        with self._lock:
            self._answers.append(answer)
        self.trim()
        return answer

    @property
    def held_bytes(self) -> int:
        return sum(each.size for each in self._answers if not each.closed)

    def trim(self) -> None:
        """Drop stalled answers until the rest fit."""
        with self._lock:
            answers = sorted((each for each in self._answers if not each.closed), key=lambda each: each.last_read)
            held, stalled = sum(each.size for each in answers), time.monotonic() - _STALLED_SECONDS
            while held > MAX_UNSENT_BYTES and len(answers) > 1 and answers[0].last_read < stalled:
                held -= answers[0].size
                answers.pop(0).drop()
            self._answers = answers
