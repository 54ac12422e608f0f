"""What browsers and scrapers ask for: the scratch tab, the metrics, and leave to call from another origin."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from werkzeug.exceptions import HTTPException, MethodNotAllowed
from werkzeug.routing import Map, Rule
from werkzeug.utils import send_from_directory
from werkzeug.wrappers import Request, Response

from rpc_server.server.access import Access
from rpc_server.server.app import RPC_PATH
from rpc_server.server.metrics import Metrics
from rpc_server.tasks.services import Services

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIEnvironment

STATIC = Path(__file__).with_name("static")

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_USAGE = f"JSON-RPC is served by POST to {RPC_PATH}, and the scratch tab by GET /."


class Site:
    def __init__(self, services: Services, access: Access, metrics: Metrics) -> None:
        self._services = services
        self._access = access
        self._metrics = metrics
        self._routes = Map(
            [
                Rule("/", endpoint=self._page, methods=["GET"]),
                Rule("/static/<path:name>", endpoint=self._page, methods=["GET"]),
                Rule("/metrics", endpoint=self._scrape, methods=["GET"]),
                Rule(RPC_PATH, endpoint=self._preflight),
            ],
            merge_slashes=False,
        )

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            view, arguments = self._routes.bind_to_environ(environ).match()
            response = view(Request(environ), **arguments)
        except HTTPException as error:
            text = f"{error.name}. {_USAGE}\n"
            response = Response(text, error.code, error.get_headers(environ), mimetype="text/plain")
        response.headers.update(_HEADERS)
        return response(environ, start_response)

    def _page(self, request: Request, name: str = "index.html") -> Response:
        """The page holds nothing of the project, so it needs no token. It asks for one when it calls."""
        return send_from_directory(STATIC, name, request.environ)

    def _scrape(self, request: Request) -> Response:
        self._access.check_token(request.environ)
        return Response(self._metrics.text(self._services), content_type="text/plain; version=0.0.4; charset=utf-8")

    def _preflight(self, request: Request) -> Response:
        if request.method != "OPTIONS":
            raise MethodNotAllowed(["POST"])
        return Response(status=204, headers={"Allow": "POST"})
