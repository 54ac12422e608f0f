"""JSON-RPC 2.0: from a request body to a response body."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import jsonrpcserver
import msgspec

from rpc_server import schema
from rpc_server.errors import Error, InvalidRequest, LimitExceeded
from rpc_server.server.logs import Served
from rpc_server.tasks import wire
from rpc_server.tasks.methods import METHODS
from rpc_server.tasks.record import Call
from rpc_server.workspace import Workspace

MAX_BATCH_LENGTH = 1000
# Once a batch's answers take this much, its other members are refused instead of run.
MAX_BATCH_RESPONSE_BYTES = 256 * 2**20
MAX_JSON_DEPTH = 100

HungUp = Callable[[], bool] | None
# The task checks its own params. jsonrpcserver would work this signature out anew for each call.
_ANY_ARGUMENTS = inspect.signature(lambda *args, **kwargs: None)
_EXAMPLE = '{"jsonrpc": "2.0", "id": 1, "method": "status"}'


class ParseError(Error):
    """Raised when a request's body is not JSON."""

    code = -32700
    title = "Parse error"


class Dispatcher:
    """Turns a body into calls on the workspace, and their answers into a body."""

    def __init__(self, workspace: Workspace, report: Callable[[Served], None]) -> None:
        self._workspace = workspace
        self._report = report

    def respond(self, body: bytes, source: str, hung_up: HungUp = None, arrow: list[Any] | None = None) -> bytes | None:
        """Return the response to a request or a batch, or None if there were only notifications.

        A lone request is a batch of one. Members go to jsonrpcserver one at a time, since it would refuse a whole
        batch for one that is malformed. Only a lone request is given `arrow`, which is that of `Call`.
        """
        try:
            message = _decode(body)
        except Error as error:
            return self.refuse(error, source)
        responses: list[bytes] = []
        size, arrow = 0, None if isinstance(message, list) else arrow
        for member in message if isinstance(message, list) else [message]:
            if problem := self._problem(member):
                responses.append(self.refuse(problem, source, _id_of(member)))
            elif responses and hung_up and "id" in member and hung_up():
                break
            elif response := self._dispatch(member, source, hung_up if "id" in member else None, size, arrow):
                responses.append(response)
                size += len(response)
        if not responses:
            return None
        return b"[%b]" % b",".join(responses) if isinstance(message, list) else responses[0]

    def refuse(self, error: Error, source: str, request_id: Any = None) -> bytes:
        """Return the response to a request that reaches no method."""
        return wire.encode({"jsonrpc": "2.0", "error": self._refusal(error, source, request_id), "id": request_id})

    def _dispatch(
        self, member: dict[str, Any], source: str, hung_up: HungUp, answered_bytes: int, arrow: list[Any] | None
    ) -> bytes | None:
        def method(*_args: Any, **_kwargs: Any) -> Any:
            if answered_bytes > MAX_BATCH_RESPONSE_BYTES:
                message = f"Not run: the batch's answers are past the limit of {MAX_BATCH_RESPONSE_BYTES:,} bytes."
                answer: bytes | wire.Failure = self._refusal(LimitExceeded(message), source, member.get("id"))
            else:
                answer = self._call(member, source, hung_up, arrow)
            if isinstance(answer, bytes):
                return jsonrpcserver.Success(msgspec.Raw(answer))
            return jsonrpcserver.Error(answer.code, answer.message, answer.data)

        vars(method)["__signature__"] = _ANY_ARGUMENTS
        response = jsonrpcserver.dispatch_to_serializable(
            member, {member["method"]: method}, deserializer=_unchanged, validator=_unchanged
        )
        return None if response is None else wire.encode(response)

    def _call(
        self, request: dict[str, Any], source: str, hung_up: HungUp, arrow: list[Any] | None
    ) -> bytes | wire.Failure:
        started = time.perf_counter()
        call = Call(request["method"], request.get("params"), request.get("id"), source, hung_up, arrow=arrow)
        answer = self._workspace.handle(call)
        # An unknown method is the caller's text, which would give the metrics a label for each.
        method = call.method if call.method in METHODS else "-"
        code = None if isinstance(answer, bytes) else answer.code
        self._report(Served(method, source, call.request_id, call.task_id, time.perf_counter() - started, code))
        return answer

    def _refusal(self, error: Error, source: str, request_id: Any) -> wire.Failure:
        self._report(Served("-", source, request_id, None, 0, error.code))
        return wire.failure(error, self._workspace.services.secrets)

    @cached_property
    def _frame(self) -> schema.Validator:
        return schema.Validator(schema.load("parts/jsonrpc.json#/definitions/request"), "member")

    def _problem(self, request: Any) -> InvalidRequest | None:
        problem = self._frame.problem(request)
        return InvalidRequest(f"{problem[1]} A request looks like {_EXAMPLE}.") if problem else None


def _decode(body: bytes) -> Any:
    too_deep = f"The JSON nests deeper than the limit of {MAX_JSON_DEPTH} levels."
    try:
        message = msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise ParseError(f"The body is not JSON ({error}). A request looks like {_EXAMPLE}.") from None
    except RecursionError:
        raise LimitExceeded(too_deep) from None
    # Counting brackets spares nearly every request the walk.
    if body.count(b"[") + body.count(b"{") > MAX_JSON_DEPTH and _nests_too_deep(message):
        raise LimitExceeded(too_deep)
    if message == []:
        raise InvalidRequest("The batch is empty.")
    if isinstance(message, list) and len(message) > MAX_BATCH_LENGTH:
        raise LimitExceeded(f"The batch has {len(message):,} requests. The limit is {MAX_BATCH_LENGTH:,}.")
    return message


def _nests_too_deep(message: Any) -> bool:
    level = [message] if isinstance(message, dict | list) else []
    for _ in range(MAX_JSON_DEPTH):
        inner = (item for value in level for item in (value.values() if isinstance(value, dict) else value))
        level = [item for item in inner if isinstance(item, dict | list)]
    return bool(level)


def _id_of(request: Any) -> Any:
    """Return a malformed request's id, if it has one that can be sent back."""
    request_id = request.get("id") if isinstance(request, dict) else None
    return request_id if type(request_id) in (str, int, float) else None


def _unchanged(value: Any) -> Any:
    return value
