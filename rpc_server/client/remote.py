"""`Client`: calls a server over HTTP, and checks each request and answer against `schemas/`."""

from __future__ import annotations

import itertools
from typing import Any

import msgspec

from rpc_server.client import codec, errors
from rpc_server.client.caller import validator
from rpc_server.client.methods import Methods
from rpc_server.errors import InvalidParams

DEFAULT_URL = "http://127.0.0.1:8580"
_JSON = "application/json"


class Client(Methods):
    """Calls one server."""

    def __init__(
        self, url: str = DEFAULT_URL, token: str | None = None, *, timeout: float | None = None, validate: bool = True
    ) -> None:
        """Make a client for the server at `url`.

        `timeout` is how many seconds to wait for any answer. `validate=False` suits a server of another version.
        """
        # Not at the top: a Workspace shares this package's methods, and has no use for HTTP.
        from rpc_server.client.transport import Transport

        self._transport = Transport(url, token, timeout)
        self._validate = validate
        self._ids = itertools.count(1)

    def close(self) -> None:
        """Close the idle connections. A later call opens a new one."""
        self._transport.close()

    def _request(self, method: str, params: dict[str, Any], arrow: list[Any] | None = None) -> Any:
        request_id = next(self._ids)
        params = codec.plain_params(params)
        body = codec.encode({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        if self._validate and (problem := validator(method, "params").problem(params)):
            raise InvalidParams(problem[1], param=problem[0])
        status, kind, answer = self._transport.post(body, _JSON if arrow is None else f"{codec.ARROW}, {_JSON}")
        if arrow is not None and kind == codec.ARROW:
            table, answer = codec.read_arrow(answer)
            arrow.append(table)
        result = self._result(request_id, status, answer)
        if self._validate and (problem := validator(method, "result").problem(result)):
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
