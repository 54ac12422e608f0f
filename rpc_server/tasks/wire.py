"""Results and errors as JSON. The one place where an exception becomes something that a caller sees."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from rpc_server.errors import Error, LimitExceeded
from rpc_server.redaction import Secrets, sendable

INTERNAL_ERROR = -32603
# These hold the caller's own SQL, which masking would change wherever a password is a common word.
_VERBATIM = frozenset({"raw_code", "compiled_code"})


class Failure(msgspec.Struct):
    """A JSON-RPC error object."""

    code: int
    message: str
    data: dict[str, Any]


class Relayed(Exception):
    """Carries another task's error to the caller unchanged."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


encode = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number").encode


def timestamp(seconds: float) -> str:
    """Return a `time.time()` as UTC text, always with microseconds."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")[:-6] + "Z"


def envelope(task_id: str, failed: bool, data: bytes) -> bytes:
    return b'{"id":"%b","result":"%b","data":%b}' % (task_id.encode(), b"Failed." if failed else b"Success.", data)


def merged(*objects: bytes | None) -> bytes:
    """Return one JSON object with the members of all these, without decoding what may be megabytes."""
    return b"{%b}" % b",".join(memoryview(text)[1:-1] for text in objects if text and len(text) > 2)


def failure(error: BaseException, secrets: Secrets, tags: dict[str, Any] | None = None) -> Failure:
    """Return what the caller is told. The traceback of an unexpected exception goes to the log alone."""
    if isinstance(error, Relayed):
        return error.failure
    if isinstance(error, RecursionError | MemoryError):
        what = "nests too deeply" if isinstance(error, RecursionError) else "needs more memory than there is"
        error = LimitExceeded(f"The request {what}.")
    if isinstance(error, UnicodeEncodeError):
        error = Error(f"The answer holds text that is not valid Unicode: {error.reason}.")
    if not isinstance(error, Error):
        logging.getLogger(__name__).error("A request failed unexpectedly.", exc_info=error)
        message = "The server failed unexpectedly. Its log has the details."
        return Failure(
            INTERNAL_ERROR, "Internal error", {"type": type(error).__name__, "message": message, "tags": tags}
        )
    data = {"type": type(error).__name__, "message": error.message, **error.data}
    data |= {key: value for key, value in error.place.items() if value is not None}
    data = {key: _cleaned(value, None if key in _VERBATIM else secrets) for key, value in data.items()}
    return Failure(error.code, error.title, {**data, "tags": tags})


def _cleaned(value: Any, secrets: Secrets | None) -> Any:
    if isinstance(value, str):
        return secrets.shown(value) if secrets else sendable(value)
    if isinstance(value, dict):
        return {key: _cleaned(item, secrets) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(item, secrets) for item in value]
    return value
