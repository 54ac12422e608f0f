"""HTTP, on waitress: it is quicker than cheroot (0.15 ms against 0.24 ms a round trip) and reports a hang-up."""

from __future__ import annotations

import logging
import socket
import threading
import time
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import WSGITask

from rpc_server.server.app import MAX_BODY_BYTES

if TYPE_CHECKING:
    from wsgiref.types import WSGIApplication

# Further connections wait in the kernel's backlog. Under the usual limit of 1,024 open files.
MAX_CONNECTIONS = 800
IDLE_SECONDS = 300
# Up to here a body is read to its end, so that its sender sees the refusal and not a broken pipe.
_MAX_READ_BYTES = 16 * MAX_BODY_BYTES
_IDLE_THREADS = 32


class _Workers:
    """Always has a thread for a request, so `status` and `kill` never queue. The task store bounds the real work.

    The thread that finished last goes next. Its stack and its heap are warm, and the others' stay untouched.
    """

    def __init__(self) -> None:
        self._idle = [self._hire() for _ in range(_IDLE_THREADS)]

    def add_task(self, channel: HTTPChannel) -> None:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = self._hire()
        inbox.put(channel)

    def _hire(self) -> SimpleQueue[HTTPChannel]:
        inbox: SimpleQueue[HTTPChannel] = SimpleQueue()
        threading.Thread(target=self._work, args=(inbox,), name="request", daemon=True).start()
        return inbox

    def _work(self, inbox: SimpleQueue[HTTPChannel]) -> None:
        while True:
            try:
                inbox.get().service()
            except Exception:
                logging.getLogger(__name__).exception("A connection failed unexpectedly.")
            if len(self._idle) >= _IDLE_THREADS:  # Hired for a burst that is over.
                return
            self._idle.append(inbox)


class _Task(WSGITask):
    def write(self, data: bytes) -> None:
        """Send an answer with its headers: one packet, and one wake-up for the client, instead of two."""
        if self.wrote_header or len(data) != self.content_length:
            super().write(data)
        else:
            self.channel.write_soon(self.build_response_header() + data)
            self.wrote_header, self.content_bytes_written = True, len(data)


class _Channel(HTTPChannel):
    task_class = _Task

    def writable(self) -> bool:
        """Not while a worker is sending: waitress's loop would spin, and keep the GIL from that very worker."""
        lock: Any = self.outbuf_lock
        if not super().writable():
            return False
        if free := lock.acquire(blocking=False):
            lock.release()
        return free


class Listener:
    def __init__(self, application: WSGIApplication, sock: socket.socket) -> None:
        workers: Any = _Workers()
        self._server: Any = create_server(
            application,
            sockets=[sock],
            _dispatcher=workers,
            ident="rpc-server",
            connection_limit=MAX_CONNECTIONS,
            channel_timeout=IDLE_SECONDS,
            max_request_body_size=_MAX_READ_BYTES,
            recv_bytes=2**16,
            # Spilling a body to disk would fail when the disk is full.
            inbuf_overflow=MAX_BODY_BYTES,
            # Reading on during a request is what shows that the client has gone.
            channel_request_lookahead=1,
            asyncore_use_poll=True,
            clear_untrusted_proxy_headers=False,
            log_socket_errors=False,
        )
        self._server.channel_class = _Channel  # type: ignore[union-attr]

    def start(self) -> None:
        threading.Thread(target=self._server.run, name="http", daemon=True).start()

    def flush(self, patience: float) -> None:
        """Wait, for at most this many seconds, until every answer that is under way has been sent."""
        deadline = time.monotonic() + patience
        channels = self._server.active_channels
        while time.monotonic() < deadline and any(c.requests or c.total_outbufs_len for c in list(channels.values())):
            time.sleep(0.005)
