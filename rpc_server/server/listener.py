"""Serves the application over HTTP, on waitress. docs/design/architecture.md says why on that server."""

from __future__ import annotations

import logging
import socket
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from waitress.server import create_server

from rpc_server.server.app import MAX_BODY_BYTES

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

# Further connections wait in the kernel's backlog.
MAX_CONNECTIONS = 10_000
IDLE_SECONDS = 300
# For a client that has stopped reading its answer.
MAX_STALL_SECONDS = 60
# Up to here a body is read to its end, so that its sender sees the refusal and not a broken pipe.
_MAX_READ_BYTES = 16 * MAX_BODY_BYTES
# Of the limit on open files, these are left for the project, the warehouse and spilled results.
_OTHER_FILES = 200
# Threads take requests in turn, so each further one makes a lone caller's requests run on a colder stack.
_RESTING_THREADS = 2


class Listener:
    """The HTTP server.

    It always has a thread for one more request, so `status` and `kill` never queue. The task store bounds the work.
    """

    def __init__(self, application: WSGIApplication, sock: socket.socket, open_files: int) -> None:
        """Set the server up. `open_files` is how many files and sockets this process may have open."""
        self._application = application
        self._lock = threading.Lock()
        self.busy, self._threads = 0, _RESTING_THREADS
        self._stuck = False
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, MAX_STALL_SECONDS * 1000)
        # It warns of a queue whenever a burst of requests is ahead of the threads that are being started for it.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._server: Any = create_server(
            self._serve,
            sockets=[sock],
            ident="rpc-server",
            threads=self._threads,
            connection_limit=min(MAX_CONNECTIONS, max(open_files - _OTHER_FILES, open_files // 2)),
            channel_timeout=IDLE_SECONDS,
            max_request_body_size=_MAX_READ_BYTES,
            recv_bytes=2**16,
            # Waitress's own thread then sends a small answer, in one packet. While a worker sends, that thread spins,
            # which doubled the processor time of a request on a busy machine.
            send_bytes=2**16,
            # Spilling a body to disk would fail when the disk is full.
            inbuf_overflow=MAX_BODY_BYTES,
            # A connection keeps up to this much of what it has sent, for as long as it is open.
            outbuf_high_watermark=2**19,
            # Reading on during a request is what shows that the client has gone.
            channel_request_lookahead=1,
            asyncore_use_poll=True,
            clear_untrusted_proxy_headers=False,
            log_socket_errors=False,
        )

    def start(self) -> None:
        threading.Thread(target=self._server.run, name="http", daemon=True).start()

    def unblock(self) -> None:
        """Add threads if requests have only queued since the last call: clients that do not read hold the others."""
        with self._lock:
            if self._stuck and self._server.task_dispatcher.queue:
                self._resize(2 * self._threads)
            self._stuck = bool(self._server.task_dispatcher.queue)

    def rest(self) -> None:
        """Let go of the threads that a burst of requests needed."""
        with self._lock:
            self._resize(self.busy + _RESTING_THREADS)

    def _serve(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        with self._lock:
            self.busy += 1
            self._stuck = False
            if self.busy == self._threads:
                self._resize(self.busy + _RESTING_THREADS)
        try:
            return self._application(environ, start_response)
        finally:
            with self._lock:
                self.busy -= 1

    def _resize(self, threads: int) -> None:
        self._threads = threads
        self._server.task_dispatcher.set_thread_count(threads)
