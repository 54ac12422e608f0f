"""The server's own log: one line an event, as text or JSON, with every known secret masked."""

from __future__ import annotations

import logging
import time
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple, TextIO

from rpc_server.redaction import Secrets
from rpc_server.tasks import wire

_MAX_ID_CHARS = 80


class Served(NamedTuple):
    """How a request ended, for the log and the metrics. It holds no params and no data."""

    method: str
    source: str
    request_id: str | int | float | None
    task_id: str | None
    seconds: float
    # The JSON-RPC error code, or None for a result.
    code: int | None


class ServerLog(logging.Handler):
    """A handler for `logging`, and a shorter way for the line that every request writes."""

    def __init__(self, stream: TextIO, secrets: Secrets, *, as_json: bool) -> None:
        super().__init__()
        self._stream = stream
        self._secrets = secrets
        self._as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        message = self._secrets.shown(self.format(record))
        self._write(record.created, record.levelname, message, {})

    def request(self, served: Served) -> None:
        """Log one request. Params and error messages stay out: either can hold a secret or row data."""
        if self.level > logging.INFO:
            return
        request_id = served.request_id
        if isinstance(request_id, str):
            request_id = self._secrets.mask(request_id)[:_MAX_ID_CHARS]
        fields = {
            "method": served.method,
            "code": served.code or "ok",
            "ms": round(served.seconds * 1000, 2),
            "id": request_id,
            "task": served.task_id,
            "source": served.source,
        }
        self._write(time.time(), "INFO", "request", fields)

    def _write(self, when: float, level: str, message: str, fields: dict[str, Any]) -> None:
        if self._as_json:
            line = wire.encode({"time": wire.timestamp(when), "level": level, "message": message, **fields}).decode()
        else:
            # The id is the caller's text. Quoted, it cannot pass for another field or another line.
            pairs = [f" {k}={v!a}" if k == "id" else f" {k}={v}" for k, v in fields.items() if v is not None]
            line = f"{wire.timestamp(when)} {level} {message}{''.join(pairs)}"
        # A full disk or a closed pipe must not fail the request.
        with self.lock or nullcontext(), suppress(OSError, ValueError):
            self._stream.write(line + "\n")
            self._stream.flush()
