"""HTTP, with connections kept alive. A request is never sent twice, since any SQL may write."""

from __future__ import annotations

import http.client
import selectors
import time
from collections import deque
from urllib.parse import urlsplit

from rpc_server.client.errors import ConnectionFailed
from rpc_server.errors import InvalidParams

CONNECT_SECONDS = 10
# Well below the time after which servers and proxies hang up, so that they do not do so under a request.
_REUSE_SECONDS = 30
_PATH = "/jsonrpc"


class Transport:
    """Posts requests to one server.

    Any number of threads may post at once. Each takes an idle connection or opens one.
    """

    def __init__(self, url: str, token: str | None, timeout: float | None) -> None:
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            self._host, self._port = parts.hostname or "", parts.port
            if parts.scheme not in ("http", "https") or not self._host or parts.username:
                raise ValueError
        except ValueError:
            raise InvalidParams("The server's URL must look like http://127.0.0.1:8580.", param="url") from None
        self._kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        self._path = parts.path.rstrip("/").removesuffix(_PATH) + _PATH
        self.url = f"{parts.scheme}://{parts.netloc}{self._path}"
        self._headers = {"Content-Type": b"application/json", **_authorization(token)}
        self._timeout = timeout
        self._idle: deque[tuple[http.client.HTTPConnection, float]] = deque()

    def post(self, body: bytes, accept: str) -> tuple[int, str | None, bytes]:
        """Return the HTTP status, the answer's content type, and the answer."""
        connection = self._reusable() or self._connect()
        try:
            connection.request("POST", self._path, body, {**self._headers, "Accept": accept})
            response = connection.getresponse()
            answer = response.read()
        except BaseException as error:
            # Hanging up is also what makes the server cancel the query, after Ctrl+C or a timeout.
            connection.close()
            if not isinstance(error, OSError | http.client.HTTPException):
                raise
            message = f"No answer from {self.url}: {error}. The request may have been carried out."
            raise ConnectionFailed(message, sent=True) from error
        self._idle.append((connection, time.monotonic()))
        return response.status, response.getheader("Content-Type"), answer

    def close(self) -> None:
        while connection := self._reusable():
            connection.close()

    def _reusable(self) -> http.client.HTTPConnection | None:
        while True:
            try:
                connection, since = self._idle.pop()
            except IndexError:
                return None
            if time.monotonic() - since < _REUSE_SECONDS and _is_open(connection):
                return connection
            connection.close()

    def _connect(self) -> http.client.HTTPConnection:
        patience = min(self._timeout or CONNECT_SECONDS, CONNECT_SECONDS)
        connection = self._kind(self._host, self._port or self._kind.default_port, timeout=patience)
        try:
            connection.connect()
        except OSError as error:
            raise ConnectionFailed(f"Cannot reach {self.url}: {error.strerror or error}.", sent=False) from error
        connection.sock.settimeout(self._timeout)
        return connection


def _authorization(token: str | None) -> dict[str, bytes]:
    if not (token := (token or "").strip()):
        return {}
    if not token.isprintable():
        raise InvalidParams("The token holds a line break or another control character.", param="token")
    return {"Authorization": f"Bearer {token}".encode()}


def _is_open(connection: http.client.HTTPConnection) -> bool:
    """Return whether an idle connection is open. It has something to read only once the other side has closed it."""
    if connection.sock is None:
        return False
    with selectors.DefaultSelector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return not selector.select(0)
