"""HTTP, on waitress: it is quicker than cheroot (0.15 ms against 0.24 ms a round trip) and reports a hang-up."""

from __future__ import annotations

import socket
import threading
import time
from typing import TYPE_CHECKING, Any

from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ThreadedTaskDispatcher

from rpc_server.server.app import MAX_BODY_BYTES

if TYPE_CHECKING:
    from wsgiref.types import WSGIApplication

# Further connections wait in the kernel's backlog. Under the usual limit of 1,024 open files.
MAX_CONNECTIONS = 800
IDLE_SECONDS = 300
# Up to here a body is read to its end, so that its sender sees the refusal and not a broken pipe.
_MAX_READ_BYTES = 16 * MAX_BODY_BYTES
_THREAD_STEP = 32


class _GrowingPool(ThreadedTaskDispatcher):
    """Always has a thread for a request, so `status` and `kill` never queue. The task store bounds the real work."""

    def add_task(self, task: Any) -> None:
        with self.lock:
            exhausted = len(self.queue) >= len(self.threads) - self.active_count
        if exhausted and len(self.threads) < MAX_CONNECTIONS:
            self.set_thread_count(len(self.threads) + _THREAD_STEP)
        with self.lock:
            self.queue.append(task)
            self.queue_cv.notify()


class _Channel(HTTPChannel):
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
        pool = _GrowingPool()
        pool.set_thread_count(_THREAD_STEP)
        self._server: Any = create_server(
            application,
            sockets=[sock],
            _dispatcher=pool,
            ident="rpc-server",
            connection_limit=MAX_CONNECTIONS,
            channel_timeout=IDLE_SECONDS,
            max_request_body_size=_MAX_READ_BYTES,
            recv_bytes=2**16,
            # Answers are in memory already. Spilling them to disk is slower, and fails when the disk is full.
            outbuf_overflow=2**40,
            inbuf_overflow=MAX_BODY_BYTES,
            # Reading on during a request is what shows that the client has gone.
            channel_request_lookahead=1,
            asyncore_use_poll=True,
            clear_untrusted_proxy_headers=False,
            log_socket_errors=False,
        )
        self._server.channel_class = _Channel

    def start(self) -> None:
        threading.Thread(target=self._server.run, name="http", daemon=True).start()

    def flush(self, patience: float) -> None:
        """Wait, for at most this many seconds, until every answer that is under way has been sent."""
        deadline = time.monotonic() + patience
        channels = self._server.active_channels
        while time.monotonic() < deadline and any(c.requests or c.total_outbufs_len for c in list(channels.values())):
            time.sleep(0.005)
