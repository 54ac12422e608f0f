"""Serves the application over HTTP, on cheroot. docs/design/architecture.md says why on that server."""

from __future__ import annotations

import io
import logging
import os
import socket
import threading
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

from cheroot import wsgi
from werkzeug.serving import DechunkedInput

from rpc_server.server.app import MAX_BODY_BYTES, PIECE_BYTES
from rpc_server.server.sockets import SOCKET_KEY

if TYPE_CHECKING:
    from wsgiref.types import WSGIApplication

    from cheroot.server import HTTPConnection

# Further connections wait in the kernel's backlog.
MAX_CONNECTIONS = 10_000
IDLE_SECONDS = 300
# For a client that has stopped reading its answer.
MAX_STALL_SECONDS = 60
MAX_HEADER_BYTES = 2**18
# Up to here a body is read to its end, so that its sender sees the refusal and not a broken pipe.
_MAX_READ_BYTES = 16 * MAX_BODY_BYTES
# Of the limit on open files, these are left for the project, the warehouse and spilled results.
_OTHER_FILES = 200


class Listener(wsgi.Server):
    """The HTTP server. Each connection has a thread, so `status` and `kill` never queue.

    The task store bounds the work.
    """

    keep_alive_conn_limit = MAX_CONNECTIONS
    max_request_header_size = MAX_HEADER_BYTES
    max_request_body_size = _MAX_READ_BYTES

    def __init__(self, application: WSGIApplication, sock: socket.socket, open_files: int) -> None:
        """Set the server up. `open_files` is how many files and sockets this process may have open."""
        super().__init__(
            sock.getsockname()[:2],
            application,
            numthreads=1,
            server_name="rpc-server",
            request_queue_size=socket.SOMAXCONN,
            timeout=IDLE_SECONDS,
        )
        self.gateway = _Gateway
        #: The connections that are between the first byte of a request and the last byte of its answer.
        self.busy: set[HTTPConnection] = set()
        self._listening = sock
        self._room = threading.Semaphore(min(MAX_CONNECTIONS, max(open_files - _OTHER_FILES, open_files // 2)))

    def start_in_background(self) -> None:
        # With this variable, cheroot would serve systemd's socket, for which no access rule was chosen.
        os.environ.pop("LISTEN_PID", None)
        threading.Thread(target=self.start, name="http", daemon=True).start()

    def bind(self, family: int, type: int, proto: int = 0) -> None:
        """Take the socket that is already open, in which early callers are waiting."""
        self.socket = self._listening

    def process_conn(self, conn: HTTPConnection) -> None:
        """Give a new connection its thread. In cheroot's pool, each request would wait for a thread to be woken."""
        self._room.acquire()
        try:
            threading.Thread(target=self._converse, args=(conn,), name="connection", daemon=True).start()
        except RuntimeError as error:
            self._room.release()
            conn.close()
            self.error_log(f"A connection was refused: {error}.", logging.WARNING)

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        logging.getLogger(__name__).log(level, msg, exc_info=traceback)

    def _converse(self, conn: HTTPConnection) -> None:
        """Answer a connection's requests, until it is closed or has been idle for too long."""
        try:
            with suppress(OSError), closing(conn):
                conn.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                if hasattr(socket, "TCP_USER_TIMEOUT"):
                    conn.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, MAX_STALL_SECONDS * 1000)
                # cheroot's own reader is written in Python, and makes a `compile_sql` 5% slower.
                conn.rfile = conn.socket.makefile("rb")
                while conn.rfile.peek(1):
                    self.busy.add(conn)
                    if not conn.communicate():
                        break
                    self.busy.discard(conn)
        finally:
            self.busy.discard(conn)
            self._room.release()


class _Gateway(wsgi.Gateway_10):
    """Gives the application a request's socket, and its whole body or, past the limit, only its length."""

    def respond(self) -> None:
        try:
            body, length = self._read_body()
        except (OSError, ValueError):
            self.req.close_connection = True
            self.start_response("400 Bad Request", [("Content-Type", "text/plain")])
            self.write(b"The request's body does not match its Content-Length or its chunk sizes.\n")
            return
        self.env |= {"wsgi.input": body, "CONTENT_LENGTH": str(length), SOCKET_KEY: self.req.conn.socket}
        super().respond()

    def _read_body(self) -> tuple[io.BytesIO, int]:
        # cheroot's own reader of chunks would hold each in memory whole.
        stream: Any = DechunkedInput(self.req.conn.rfile) if self.req.chunked_read else self.req.rfile
        if not self.env.get("CONTENT_LENGTH", "0").isdigit():
            raise ValueError("The length is not a whole number.")
        pieces, length = [], 0
        while length <= _MAX_READ_BYTES and (piece := stream.read(PIECE_BYTES)):
            length += len(piece)
            if length <= MAX_BODY_BYTES:
                pieces.append(piece)
        if length < int(self.env.get("CONTENT_LENGTH", 0)):
            raise ValueError("The body is cut short.")
        self.req.close_connection |= length > _MAX_READ_BYTES
        return io.BytesIO(b"".join(pieces)), length
