"""`ServerTask`: the server's life, from opening the port to draining."""

from __future__ import annotations

import logging
import os
import queue
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rpc_server.manifest.loader import Loader
from rpc_server.materializations.locks import WriteLocks
from rpc_server.server.access import Access
from rpc_server.server.app import Application
from rpc_server.server.holder import ProjectHolder
from rpc_server.server.listener import Listener
from rpc_server.server.logs import ServerLog
from rpc_server.server.metrics import Metrics
from rpc_server.server.watching import Watcher, create_watcher
from rpc_server.tasks import store
from rpc_server.tasks.services import Served, Services

if TYPE_CHECKING:
    import socket

    from rpc_server.config import Options
    from rpc_server.redaction import Secrets

# How often the main thread looks for callers that have hung up.
_TICK = 0.1
_REST_SECONDS = 1
# For cancelled work to roll back, and then for the last answers to be sent.
_GRACE_SECONDS = 5

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Settings:
    """What the flags of the same names say."""

    token: str | None = field(repr=False)
    allowed_hosts: tuple[str, ...]
    allowed_origins: tuple[str, ...]
    watch: bool
    dbt_rpc: bool
    fail_fast: bool
    drain_seconds: float


class ServerTask:
    """Compiles the project, holds its manifest, and serves JSON-RPC on a socket that is already listening."""

    def __init__(
        self,
        sock: socket.socket,
        options: Options,
        settings: Settings,
        secrets: Secrets,
        log: ServerLog,
        signals: queue.SimpleQueue[int],
    ) -> None:
        """From `signals`, SIGHUP reloads, SIGTERM drains and stops, and SIGINT stops at once."""
        self._settings = settings
        self._log = log
        self._metrics = Metrics()
        self._signals = signals
        self._tasks = tasks = store.TaskStore()
        self._projects = ProjectHolder(
            Loader(options, secrets),
            _watcher(options) if settings.watch else None,
            secrets,
            lambda: tasks.last_admitted,
            # dbt-rpc's clients know nothing of diagnostics, and would run on without a broken file's tests.
            whole_files=settings.dbt_rpc,
        )
        self._services = Services(
            self._projects, tasks, WriteLocks(), options, secrets, self._report, settings.dbt_rpc, settings.fail_fast
        )
        access = Access(sock.getsockname()[0], settings.token, settings.allowed_hosts, settings.allowed_origins)
        self._listener = Listener(Application(self._services, access, self._metrics), sock)

    def run(self, before_serving: Callable[[Services], object], at_rest: Callable[[], object]) -> None:
        """Serve until told to stop.

        Connections wait while `before_serving` runs. `at_rest` is called once each time that work has died down.
        """
        self._projects.start()
        before_serving(self._services)
        self._listener.start()
        rested_after = None
        while (number := self._next_signal()) not in (signal.SIGTERM, signal.SIGINT):
            if number is not None:
                self._projects.reload()
            if (last := self._tasks.last_admitted) != rested_after and self._at_rest():
                rested_after = last
                at_rest()
        self._stop(self._settings.drain_seconds if number == signal.SIGTERM else 0)

    def _at_rest(self) -> bool:
        quiet = time.monotonic() - self._tasks.last_admitted > _REST_SECONDS
        return quiet and not self._tasks.active() and self._projects.state() != "compiling"

    def _next_signal(self, seconds: float = _TICK) -> int | None:
        self._tasks.cancel_abandoned()
        try:
            return self._signals.get(timeout=seconds)
        except queue.Empty:
            return None

    def _stop(self, drain_seconds: float) -> None:
        """The port stays open meanwhile, so that `poll` and `kill` reach the tasks that are draining."""
        self._tasks.close()
        logger.info("Stopping, with %d tasks unfinished.", len(self._tasks.active()))
        deadline = time.monotonic() + drain_seconds
        while self._tasks.active() and time.monotonic() < deadline:
            if self._next_signal(_TICK / 5) in (signal.SIGTERM, signal.SIGINT):
                break
        store.stop(self._tasks.active(), "The server is stopping.", _GRACE_SECONDS)
        self._listener.flush(_GRACE_SECONDS)
        self._projects.close(_GRACE_SECONDS)

    def _report(self, served: Served) -> None:
        self._metrics.observe(served)
        self._log.request(served)


def _watcher(options: Options) -> Watcher:
    root = options.find_project_dir(os.environ)
    return create_watcher(root, options.profile_files(os.environ, root))
