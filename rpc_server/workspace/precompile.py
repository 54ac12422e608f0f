"""The full compile that follows each load, in the background."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from rpc_server.cancellation import Scope
from rpc_server.context.invocation import Invocation
from rpc_server.errors import Error, ProjectDiagnostic

if TYPE_CHECKING:
    from rpc_server.artifacts.target import TargetWriter
    from rpc_server.manifest.project import Project

# Sharing the GIL evenly would slow every request. So while requests keep coming (less than _LULL apart), the compile
# works for _WORK seconds and then rests for up to _REST: most requests never meet it, and it still ends.
_LULL, _WORK, _REST = 0.01, 0.02, 0.06
# A long silence looks like a hang.
_REPORT_SECONDS = 2

logger = logging.getLogger(__name__)


class Precompile:
    """Compiles one project into `target/`. A newer load cancels it."""

    def __init__(self, project: Project, last_request: Callable[[], float]) -> None:
        self.project = project
        self.progress: tuple[int, int] | None = None
        # None until the compile has ended.
        self.diagnostics: list[ProjectDiagnostic] | None = None
        self._last_request = last_request
        self._scope = Scope()
        self._cancelled = threading.Event()
        self._rested = 0.0
        self._reported = time.monotonic()

    def cancel(self) -> None:
        self._cancelled.set()
        self._scope.cancel("The project has changed.")

    def pause(self, seconds: float) -> bool:
        """Wait this long. False if cancelled meanwhile."""
        return not self._cancelled.wait(seconds)

    def run(self, writer: TargetWriter) -> list[ProjectDiagnostic] | None:
        """Compile, and return what went wrong, or None if cancelled.

        Nothing here stops the server: requests do not need `target/`.
        """
        try:
            self._scope.check()
            invocation = Invocation(self._scope, which="compile", selected=self.project.manifest.resources.keys())
            return writer.compile_all(self.project, invocation, progress=self._advance, unprompted=True)
        except Error as error:
            return None if self._cancelled.is_set() else [error.diagnostic()]
        except OSError as error:
            folder = str(self.project.config.target_path)
            return [ProjectDiagnostic(f"Cannot write the compiled project: {error.strerror or error}.", folder)]
        except Exception:
            logger.exception("The compile failed unexpectedly.")
            return [ProjectDiagnostic("The compile failed unexpectedly. The server's log has the details.")]

    def _advance(self, done: int, total: int) -> None:
        self.progress = (done, total)
        started = now = time.monotonic()
        if now - self._reported > _REPORT_SECONDS:
            self._reported = now
            logger.info("Compiled %s of %s nodes.", f"{done:,}", f"{total:,}")
        if now - self._rested < _WORK:
            return
        while now - self._last_request() < _LULL and now - started < _REST and self.pause(_LULL):
            self._rested = now = time.monotonic()
