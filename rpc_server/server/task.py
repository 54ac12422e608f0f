"""`ServerTask`: the server's life, from opening the port to draining."""

from __future__ import annotations

import logging
import queue
import signal
import time
from typing import TYPE_CHECKING

from rpc_server.server.access import Access
from rpc_server.server.app import Application
from rpc_server.server.listener import Listener
from rpc_server.server.logs import Served, ServerLog
from rpc_server.server.metrics import Metrics
from rpc_server.server.process import allow_many_open_files, return_free_memory
from rpc_server.server.protocol import Dispatcher
from rpc_server.tasks import store
from rpc_server.workspace.workspace import GRACE_SECONDS, Workspace

if TYPE_CHECKING:
    import socket

# How often the main thread looks for callers that have hung up.
_TICK = 0.1
_REST_SECONDS = 1

logger = logging.getLogger(__name__)


class ServerTask:
    """Compiles the project, holds its manifest, and serves JSON-RPC on a socket that is already listening."""

    def __init__(
        self, sock: socket.socket, workspace: Workspace, access: Access, log: ServerLog, signals: queue.SimpleQueue[int]
    ) -> None:
        """Set the server up. From `signals`, SIGHUP reloads, SIGTERM drains and stops, and SIGINT stops at once."""
        self._workspace = workspace
        self._tasks = workspace.tasks
        self._log = log
        self._metrics = Metrics()
        self._signals = signals
        self._application = Application(workspace, Dispatcher(workspace, self._report), access, self._metrics)
        self._listener = Listener(self._application, sock, allow_many_open_files())

    def run(self, drain_seconds: float) -> None:
        """Serve until told to stop."""
        self._listener.start_in_background()
        rested_after = None
        while (number := self._next_signal()) not in (signal.SIGTERM, signal.SIGINT):
            if number is not None:
                self._workspace.services.projects.reload()
            self._application.outbox.trim()
            work = self._tasks.last_admitted, self._application.outbox.held_bytes
            if work != rested_after and self._at_rest():
                rested_after = work
                return_free_memory()
        self._stop(drain_seconds if number == signal.SIGTERM else 0)

    def _at_rest(self) -> bool:
        quiet = time.monotonic() - self._tasks.last_admitted > _REST_SECONDS
        return quiet and not self._tasks.active() and self._workspace.state() != "compiling"

    def _next_signal(self, seconds: float = _TICK) -> int | None:
        self._tasks.cancel_abandoned()
        try:
            return self._signals.get(timeout=seconds)
        except queue.Empty:
            return None

    def _stop(self, drain_seconds: float) -> None:
        """Let tasks finish, and then stop. The port stays open meanwhile, so that `poll` and `kill` reach them."""
        self._tasks.close()
        logger.info("Stopping, with %d tasks unfinished.", len(self._tasks.active()))
        deadline = time.monotonic() + drain_seconds
        while self._tasks.active() and time.monotonic() < deadline:
            if self._next_signal(_TICK / 5) in (signal.SIGTERM, signal.SIGINT):
                break
        store.stop(self._tasks.active(), "The server is stopping.", GRACE_SECONDS)
        deadline = time.monotonic() + GRACE_SECONDS
        while self._listener.busy and time.monotonic() < deadline:
            time.sleep(_TICK / 5)
        self._workspace.close()

    def _report(self, served: Served) -> None:
        self._metrics.observe(served)
        self._log.request(served)
