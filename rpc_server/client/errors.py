"""Error answers as exceptions. A failed task raises here the same class that it raised in the server."""

from __future__ import annotations

from typing import Any

from rpc_server import errors
from rpc_server.errors import Error


class Refused(errors.InvalidRequest):
    """The server did not let the request in."""


class Unauthorized(Refused):
    """The token is missing or wrong."""


class InternalError(Error):
    code = -32603
    title = "Internal error"


class ConnectionFailed(Error, ConnectionError):
    """No answer came. If `data["sent"]` is true, the server may have carried the request out."""

    code = -32300
    title = "Connection failed"


class InvalidResponse(Error):
    """The answer is not one that the schemas allow."""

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
    """The exception for a JSON-RPC error object."""
    kind = Unauthorized if http_status == 401 else _CLASSES.get(error["code"], Error)
    return kind(**error["data"])
