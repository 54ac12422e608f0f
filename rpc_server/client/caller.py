"""Calling a method by its name, waiting for it or following it as a task."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from rpc_server import schema
from rpc_server.client.task import POLL_SECONDS, Task
from rpc_server.errors import InvalidParams, MethodNotFound, ProjectLoadError, suggest

if TYPE_CHECKING:
    from rpc_server.client.types import StatusResult

_ALIASES = {"snapshot-freshness": "source-freshness"}


class Caller(ABC):
    """Calls methods by name. A subclass says where the calls go: to a server, or to a project in this process."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    def call(self, method: str, /, **params: Any) -> Any:
        """Call a method by its name on the wire, and wait. The answer is a task's `data`, or else the `result`."""
        if "wait" in _params_of(method):
            params = {"wait": True, **params}
        result = self._request(method, params)
        return result["data"] if isinstance(result, dict) and result.keys() >= {"id", "result", "data"} else result

    def start(self, method: str, /, **params: Any) -> Task[Any]:
        """Start a task, and return at once."""
        result = self._request(method, {**params, "wait": False})
        if "request_token" not in result:
            raise InvalidParams(f"`{method}` answers at once, so there is no task to follow.", param="wait")
        return Task(self, result["request_token"])

    def wait_until_ready(self) -> StatusResult:
        """The status, once the project is compiled. SQL may be sent without waiting for this."""
        while (status := self.call("status"))["state"] == "compiling":
            time.sleep(POLL_SECONDS)
        if status["error"]:
            raise ProjectLoadError(**status["error"])
        return status

    @abstractmethod
    def _request(self, method: str, params: dict[str, Any]) -> Any:
        """Send one call, and return its JSON-RPC `result` or raise its error."""


@cache
def _schema_names() -> dict[str, str]:
    return {name: name for name in schema.method_names()} | _ALIASES


def _params_of(method: str) -> dict[str, Any]:
    name = _schema_names().get(method)
    return schema.method_schema(name, "params")["properties"] if name else {}


def validator(method: str, part: str) -> schema.Validator:
    """Return the validator of the `params` or `result` of a method, which may be named by an alias."""
    if (name := _schema_names().get(method)) is None:
        raise MethodNotFound(f"There is no method '{method}'.{suggest(method, _schema_names())}")
    return schema.validator(name, part)
