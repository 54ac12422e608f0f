"""The WSGI application."""

from __future__ import annotations

import io
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from rpc_server.errors import Error, LimitExceeded
from rpc_server.server.access import Access, Forbidden, Unauthorized
from rpc_server.server.metrics import Metrics
from rpc_server.server.protocol import Dispatcher
from rpc_server.tasks import wire
from rpc_server.tasks.services import Services

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

RPC_PATH = "/jsonrpc"
MAX_BODY_BYTES = 16 * 2**20
_LARGE_BYTES = 2**18

Headers = list[tuple[str, str]]


class Application:
    """Checks access, answers JSON-RPC and the health probe itself, and leaves the rest to the Werkzeug site.

    Werkzeug takes a tenth of a second to import, which the first answer should not wait for.
    """

    def __init__(self, dispatcher: Dispatcher, services: Services, access: Access, metrics: Metrics) -> None:
        self._services = services
        self._access = access
        self._metrics = metrics
        self._dispatcher = dispatcher

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        headers = self._cross_origin_headers(environ)
        try:
            self._access.check_site(environ)
            route = environ["REQUEST_METHOD"], environ["PATH_INFO"]
            if route == ("POST", RPC_PATH):
                status, body = self._call(environ)
            elif route in (("GET", "/health"), ("HEAD", "/health")):
                status, body = self._health()
            else:
                return self._site(environ, lambda status, own, *_: start_response(status, own + headers))
        except Forbidden as refusal:
            if isinstance(refusal, Unauthorized):
                headers.append(("WWW-Authenticate", "Bearer"))
            status, body = refusal.status, self._refuse(refusal, environ)
        if body:
            headers += [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        start_response(status, headers)
        if environ["REQUEST_METHOD"] == "HEAD":
            return []
        # As a file, a large answer is not copied into the connection's buffer, which would keep it while idle.
        return environ["wsgi.file_wrapper"](io.BytesIO(body)) if len(body) > _LARGE_BYTES else [body]

    def _health(self) -> tuple[str, bytes]:
        """200 until the server is told to stop, whatever the project's state: a restart would not mend it."""
        status, word = ("503 Service Unavailable", "stopping") if self._services.tasks.closed else ("200 OK", "ok")
        return status, wire.encode({"status": word, "state": self._services.projects.state()})

    def _call(self, environ: WSGIEnvironment) -> tuple[str, bytes]:
        self._access.check_token(environ)
        length = int(environ.get("CONTENT_LENGTH") or 0)
        if length > MAX_BODY_BYTES:
            error = LimitExceeded(f"The request body has {length:,} bytes. The limit is {MAX_BODY_BYTES:,}.")
            return "413 Content Too Large", self._refuse(error, environ)
        body = environ["wsgi.input"].read(length)
        answer = self._dispatcher.respond(body, environ["REMOTE_ADDR"], environ.get("waitress.client_disconnected"))
        return ("204 No Content", b"") if answer is None else ("200 OK", answer)

    def _refuse(self, error: Error, environ: WSGIEnvironment) -> bytes:
        return self._dispatcher.refuse(error, environ["REMOTE_ADDR"])

    def _cross_origin_headers(self, environ: WSGIEnvironment) -> Headers:
        origin = environ.get("HTTP_ORIGIN")
        if origin is None or not self._access.shares_with(origin):
            return []
        return [
            ("Access-Control-Allow-Origin", origin),
            ("Access-Control-Allow-Headers", "Authorization, Content-Type"),
            ("Vary", "Origin"),
        ]

    @cached_property
    def _site(self) -> WSGIApplication:
        from rpc_server.server.site import Site

        return Site(self._services, self._access, self._metrics)
