"""One request and its answer, each checked against `schemas/`."""

from __future__ import annotations

import itertools
import time
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import msgspec

from rpc_server import schema
from rpc_server.client import codec, errors
from rpc_server.client.task import POLL_SECONDS, Task
from rpc_server.client.transport import Transport
from rpc_server.errors import InvalidParams, MethodNotFound, ProjectLoadError, suggest

if TYPE_CHECKING:
    from rpc_server.client.types import StatusResult

DEFAULT_URL = "http://127.0.0.1:8580"
_ALIASES = {"snapshot-freshness": "source-freshness"}


class Caller:
    def __init__(
        self, url: str = DEFAULT_URL, token: str | None = None, *, timeout: float | None = None, validate: bool = True
    ) -> None:
        """`timeout` is how many seconds to wait for any answer. `validate=False` suits a server of another version."""
        self._transport = Transport(url, token, timeout)
        self._validate = validate
        self._ids = itertools.count(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the idle connections. A later call opens a new one."""
        self._transport.close()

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

    def _request(self, method: str, params: dict[str, Any]) -> Any:
        request_id = next(self._ids)
        try:
            params = codec.encode_sql(params)
            body = codec.encode({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        except (TypeError, UnicodeError) as error:
            raise InvalidParams(f"The params cannot be written as JSON: {error}.") from None
        if self._validate and (problem := _validator(method, "params").problem(params)):
            raise InvalidParams(problem[1], param=problem[0])
        result = self._result(request_id, *self._transport.post(body))
        if self._validate and (problem := _validator(method, "result").problem(result)):
            raise errors.InvalidResponse(f"The answer to `{method}` does not match its schema. {problem[1]}")
        return result

    def _result(self, request_id: int, status: int, body: bytes) -> Any:
        try:
            response = codec.decode(body)
        except (msgspec.DecodeError, UnicodeError, LookupError, TypeError, AttributeError):
            response = None
        match response:
            case {"jsonrpc": "2.0", "result": result, "id": answered} if answered == request_id:
                return result
            case {"jsonrpc": "2.0", "error": {"code": int(), "data": {"message": str()}} as error}:
                raise errors.from_answer(error, status)
        message = (
            f"{self._transport.url} did not answer this request in JSON-RPC. It sent HTTP {status}: {body[:100]!r}"
        )
        raise errors.InvalidResponse(message)


@cache
def _schema_names() -> dict[str, str]:
    return {name: name for name in schema.method_names()} | _ALIASES


def _params_of(method: str) -> dict[str, Any]:
    name = _schema_names().get(method)
    return schema.method_schema(name, "params")["properties"] if name else {}


def _validator(method: str, part: str) -> schema.Validator:
    if (name := _schema_names().get(method)) is None:
        raise MethodNotFound(f"There is no method '{method}'.{suggest(method, _schema_names())}")
    return schema.validator(name, part)
