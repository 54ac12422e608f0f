"""The WSGI application, which every HTTP request goes through."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from werkzeug.exceptions import HTTPException
from werkzeug.routing import Map, Rule
from werkzeug.wrappers import Request, Response
from werkzeug.wsgi import wrap_file

from rpc_server.client.codec import ARROW, write_arrow
from rpc_server.errors import Error, LimitExceeded
from rpc_server.server.access import Access, Forbidden, Unauthenticated
from rpc_server.server.metrics import Metrics
from rpc_server.server.outbox import Outbox
from rpc_server.server.page import PAGE_HEADERS, page_response
from rpc_server.server.protocol import Dispatcher
from rpc_server.server.sockets import SOCKET_KEY, hung_up
from rpc_server.tasks import wire
from rpc_server.workspace import Workspace

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIEnvironment

RPC_PATH = "/jsonrpc"
MAX_BODY_BYTES = 16 * 2**20
# A long body is read and written in pieces of this size.
PIECE_BYTES = 2**18

_JSON = "application/json"
_USAGE = f"JSON-RPC is served by POST to {RPC_PATH}, and the scratch tab by GET /."


class Application:
    """Routes each request to the JSON-RPC dispatcher, the page, the health check or the metrics."""

    def __init__(self, workspace: Workspace, dispatcher: Dispatcher, access: Access, metrics: Metrics) -> None:
        self.outbox = Outbox()
        self._workspace = workspace
        self._dispatcher = dispatcher
        self._access = access
        self._metrics = metrics
        rules = [
            Rule(RPC_PATH, endpoint=self._call, methods=["POST"]),
            Rule(RPC_PATH, endpoint=self._preflight, methods=["OPTIONS"]),
            Rule("/health", endpoint=self._health, methods=["GET"]),
            Rule("/metrics", endpoint=self._scrape, methods=["GET"]),
            Rule("/", endpoint=page_response, methods=["GET"]),
            Rule("/static/<path:name>", endpoint=page_response, methods=["GET"]),
        ]
        # No rule depends on the host, so one binding serves every request.
        self._routes = Map(rules, merge_slashes=False).bind("")

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ, populate_request=False)
        try:
            self._access.check_site(environ)
            view, arguments = self._routes.match(request.path, request.method)
            response = view(request, **arguments)
        except Forbidden as refusal:
            response = self._refusal(request, refusal, refusal.status)
        except HTTPException as error:
            text = f"{error.name}. {_USAGE}\n"
            response = Response(text, error.code, error.get_headers(environ), mimetype="text/plain")
            response.headers.update(PAGE_HEADERS)
        if (origin := environ.get("HTTP_ORIGIN")) and self._access.shares_with(origin):
            response.access_control_allow_origin = origin
            response.access_control_allow_headers = ["Authorization", "Content-Type"]
            response.vary.add("Origin")
        return response(environ, start_response)

    def _call(self, request: Request) -> Response:
        environ = request.environ
        self._access.check_caller(environ)
        if (length := int(environ["CONTENT_LENGTH"])) > MAX_BODY_BYTES:
            error = LimitExceeded(f"The request body has {length:,} bytes. The limit is {MAX_BODY_BYTES:,}.")
            return self._refusal(request, error, 413)
        arrow: list[Any] | None = [] if ARROW in environ.get("HTTP_ACCEPT", "") else None
        body = environ["wsgi.input"].read()
        answer = self._dispatcher.respond(body, environ["REMOTE_ADDR"], partial(hung_up, environ[SOCKET_KEY]), arrow)
        if answer is None:
            return Response(status=204)
        kind, answer = (ARROW, write_arrow(arrow.pop(), answer)) if arrow else (_JSON, answer)
        if len(answer) < PIECE_BYTES:
            return Response(answer, content_type=kind)
        pieces = wrap_file(environ, self.outbox.add(answer), PIECE_BYTES)
        return Response(
            pieces, headers={"Content-Length": str(len(answer))}, content_type=kind, direct_passthrough=True
        )

    def _preflight(self, request: Request) -> Response:
        return Response(status=204, headers={"Allow": "POST"})

    def _health(self, request: Request) -> Response:
        """Answer 200 until the server is told to stop, whatever the project's state: a restart would not mend it."""
        status, word = (503, "stopping") if self._workspace.tasks.closed else (200, "ok")
        return Response(wire.encode({"status": word, "state": self._workspace.state()}), status, content_type=_JSON)

    def _scrape(self, request: Request) -> Response:
        self._access.check_caller(request.environ)
        text = self._metrics.text(self._workspace.services)
        return Response(text, content_type="text/plain; version=0.0.4; charset=utf-8")

    def _refusal(self, request: Request, error: Error, status: int) -> Response:
        headers = {"WWW-Authenticate": "Bearer"} if isinstance(error, Unauthenticated) else None
        body = self._dispatcher.refuse(error, request.environ["REMOTE_ADDR"])
        return Response(body, status, headers, content_type=_JSON)
