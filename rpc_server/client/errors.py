"""Error answers as exceptions. A failed task raises here the same class that it raised in the server."""

from __future__ import annotations

from typing import Any

from rpc_server import errors
from rpc_server.errors import Error


class Refused(errors.InvalidRequest):
    """Raised when the server did not let the request in."""


class Unauthorized(Refused):
    """Raised when the token is missing or wrong."""


class InternalError(Error):
    """Raised when the server fails in a way that it did not expect."""

    code = -32603
    title = "Internal error"


class ConnectionFailed(Error, ConnectionError):
    """Raised when no answer came. If `data["sent"]` is true, the server may have carried the request out."""

    code = -32300
    title = "Connection failed"


class InvalidResponse(Error):
    """Raised when the answer is not one that the schemas allow."""

    code = -32301
    title = "Invalid response"


_CLASSES: dict[int, type[Error]] = {
    each.code: each
    for each in (
        *(errors.InvalidParams, errors.DatabaseError, errors.CompilationError, errors.DependencyError),
        *(errors.ConfigError, errors.Cancelled, errors.TimedOut, errors.ProjectLoadError, errors.LimitExceeded),
        *(Refused, errors.MethodNotFound, errors.UnknownTask, InternalError),
    )
}


def from_answer(error: dict[str, Any], http_status: int = 200) -> Error:
    """Return the exception for a JSON-RPC error object."""
    kind = Unauthorized if http_status == 401 else _CLASSES.get(error["code"], Error)
    return kind(**error["data"])
