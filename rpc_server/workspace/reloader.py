"""Holds the current project, and swaps it whole when its files change."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from rpc_server import __version__
from rpc_server.artifacts.target import TargetWriter
from rpc_server.cancellation import Scope
from rpc_server.errors import Cancelled, Error, ProjectDiagnostic, ProjectLoadError
from rpc_server.manifest.loader import Loader
from rpc_server.manifest.project import Project
from rpc_server.redaction import Secrets, sendable
from rpc_server.tasks import dbt_rpc, wire
from rpc_server.tasks.record import TaskLog
from rpc_server.workspace.edits import Edits
from rpc_server.workspace.precompile import Precompile
from rpc_server.workspace.watching import Watcher

# Files that never stop changing are taken as they are after this long, so that requests are not held for ever.
MAX_SETTLE_SECONDS = 5
# After an edit, the request that usually follows it goes first.
_COMPILE_DELAY = 0.1
# Saving the parse takes time in proportion to the project, so it waits until the edits have stopped.
_SAVE_DELAY = 2
_TICK = 0.02
_MAX_LOGGED_DIAGNOSTICS = 20

logger = logging.getLogger(__name__)


class Reloader:
    """Keeps the project in step with its files, on a thread that starts when the project is first asked about.

    Loads are numbered. A request waits for the load that was wanted when it arrived, and never for a compile.
    """

    def __init__(
        self,
        loader: Loader,
        watcher: Watcher | None,
        secrets: Secrets,
        last_request: Callable[[], float] | None,
        *,
        whole_files: bool = False,
    ) -> None:
        """Set up, and load nothing yet.

        With `last_request`, each load is followed by a full compile, which gives way to requests. With `whole_files`, a
        file that cannot be read at all fails the load, and is not just a diagnostic.
        """
        self.writer = TargetWriter()
        self._loader = loader
        self._watcher = watcher
        self._secrets = secrets
        self._last_request = last_request
        self._whole_files = whole_files
        self._changed = threading.Condition()
        self._writing_target = threading.Lock()
        self._wanted = self._loaded = 0
        self._outcome: Project | Error = Error("The project has not been read yet.")
        self._edits = Edits()
        # Whether the next load must look at every file, and not only at those that the watcher has named.
        self._scan_wanted = True
        self._compile: Precompile | None = None
        self._log = TaskLog()
        self._since = time.time()
        self._closed = False

    def _start(self) -> None:
        with self._changed:
            if self._wanted:
                return
            self._wanted = 1
        threading.Thread(target=self._keep_loading, name="loader", daemon=True).start()
        if self._watcher:
            threading.Thread(target=self._keep_watching, args=(self._watcher,), name="watcher", daemon=True).start()

    def close(self, patience: float, *, saves_parse: bool) -> None:
        """Stop watching and compiling, and with `saves_parse` save the parse for the next start."""
        with self._changed:
            self._closed = True
            if self._watcher:
                self._watcher.close()
            if self._compile:
                self._compile.cancel()
            self._changed.notify_all()
        if self._writing_target.acquire(timeout=patience):
            if saves_parse:
                self._save_state()
            self._writing_target.release()
            self._loader.close()

    def current(self, scope: Scope) -> Project:
        """Return the project as its files are now, after any parse that is due. Raise ProjectLoadError."""
        self._notice_edits()
        with self._changed:
            wanted = self._wanted
            self._wait(lambda: self._loaded >= wanted, scope)
            outcome = self._outcome
        if isinstance(outcome, Error):
            message = f"The project does not load: {outcome}"
            raise ProjectLoadError(message, **outcome.place, cause={"message": outcome.message})
        return outcome

    def with_vars(self, project: Project, vars: Mapping[str, Any], scope: Scope) -> Project:
        return self._loader.with_vars(project, vars, scope)

    def reload(self) -> bool:
        """Ask for a load. Return False if the project has never been asked for."""
        with self._changed:
            if not self._wanted:
                return False
            self._notice_edits()
            # A save followed by `reload` is one load: the one that the save set off starts over if more changes.
            if not self._edits:
                self._scan_wanted = True
                self._want_load()
            return True

    def _want_load(self) -> None:
        with self._changed:
            if self._loaded == self._wanted:
                self._since = time.time()
            self._wanted += 1
            if self._compile:
                self._compile.cancel()
            self._changed.notify_all()

    def wait_until_ready(self, scope: Scope) -> None:
        with self._changed:
            self._wait(lambda: self.state() != "compiling", scope)
        self.current(scope)

    def state(self) -> str:
        self._notice_edits()
        with self._changed:
            if self._loaded < self._wanted:
                return "compiling"
            if isinstance(self._outcome, Error):
                return "error"
            return "compiling" if self._compile and self._compile.diagnostics is None else "ready"

    def status(self) -> dict[str, Any]:
        """Return the fields of `status`."""
        with self._changed:
            state, outcome, compile_, since = self.state(), self._outcome, self._compile, self._since
            diagnostics = self._diagnostics()
        progress = compile_ and compile_.progress
        error = diagnostics[0] if state == "error" else None
        return {
            "state": state,
            "error": error and {"message": str(error), "file": error.file, "line": error.line},
            "timestamp": wire.timestamp(since),
            "pid": os.getpid(),
            "version": __version__,
            "project": None if isinstance(outcome, Error) else _identity(outcome),
            "progress": progress and {"done": progress[0], "total": progress[1]},
            "diagnostics": diagnostics,
            "logs": dbt_rpc.logs(self._log.entries[:]),
        }

    def _diagnostics(self) -> list[ProjectDiagnostic]:
        if isinstance(self._outcome, Error):
            found = [self._outcome.diagnostic()] if self._loaded else []
        else:
            manifest = self._outcome.manifest
            compiled = (self._compile and self._compile.diagnostics) or ()
            found = [*manifest.diagnostics, *(entry for entry in compiled if entry.unique_id not in manifest.broken)]
            # Finding them takes a walk over every node, which must not hold up a load or the request after it.
            found += self._outcome.warnings() if self.state() == "ready" else ()
        return [
            replace(entry, message=self._secrets.shown(entry.message), file=entry.file and sendable(entry.file))
            for entry in dict.fromkeys(found)
        ]

    def _wait(self, done: Callable[[], bool], scope: Scope) -> None:
        while not done():
            scope.check()
            if self._closed:
                raise Cancelled("The project was closed.")
            self._changed.wait(_TICK)

    def _notice_edits(self) -> None:
        """Ask for a load if files have changed.

        Events are taken and counted under one lock, so whoever finds none left finds them counted.
        """
        if not self._wanted:
            self._start()
        elif self._watcher and self._watcher.pending():
            with self._changed:
                if changes := self._watcher.take():
                    self._edits.add(changes)
                    self._want_load()

    def _keep_watching(self, watcher: Watcher) -> None:
        while not self._closed:
            if watcher.wait(1):
                self._notice_edits()
                # A database file in the project's folder makes an event with every write.
                time.sleep(_TICK / 4)

    def _keep_loading(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._loaded < self._wanted or self._closed)
                if self._closed:
                    return
            self._load_until_still()

    def _load_until_still(self) -> None:
        """Load until no file changes meanwhile, since such a load may hold some old files and some new."""
        started = time.monotonic()
        give_up = started + MAX_SETTLE_SECONDS
        while True:
            with self._changed:
                while (pause := self._edits.seconds_until_readable()) > 0 and time.monotonic() < give_up:
                    self._changed.wait(pause)
                    self._notice_edits()
                wanted, edits = self._wanted, self._edits.count
                edited, self._scan_wanted = None if self._scan_wanted else self._edits.paths(), False
            outcome = self._load(edited)
            time.sleep(max(self._edits.seconds_until_trusted(), 0))
            with self._changed:
                self._notice_edits()
                if self._edits.count == edits or time.monotonic() >= give_up:
                    return self._publish(outcome, wanted, time.monotonic() - started)

    def _load(self, edited: list[str] | None) -> Project | Error:
        try:
            project = self._loader.load(edited)
        except Error as error:
            return error.with_traceback(None)
        except BaseException:  # A native library's panic is no Exception, and requests wait for this thread.
            logger.exception("The project failed to load unexpectedly.")
            return Error("The project failed to load unexpectedly. The server's log has the details.")
        if self._watcher:
            with self._changed:
                self._watcher.follow(project.config)
        unread = (entry for entry in project.manifest.diagnostics if entry.unique_id is None)
        if self._whole_files and (broken := next(unread, None)):
            return Error(broken.message, file=broken.file, line=broken.line)
        return project

    def _publish(self, outcome: Project | Error, number: int, seconds: float) -> None:
        first, previous = self._loaded == 0, self._compile
        self._outcome, self._loaded, self._since = outcome, number, time.time()
        if number == self._wanted:
            self._edits.clear()
        self._changed.notify_all()
        if previous and _still_holds(previous, outcome):
            return
        self._log = TaskLog()
        if isinstance(outcome, Error):
            self._compile = None
            self._say(logging.ERROR, f"The project does not load: {outcome}")
            return
        name, count = outcome.config.root.name, len(outcome.manifest.resources)
        self._say(logging.INFO, f"Read {name}, {count:,} resources, in {seconds:.2f} s. Requests are answered.")
        if self._last_request is None:
            return
        self._compile = Precompile(outcome, self._last_request)
        if self._loaded == self._wanted:
            arguments = (self._compile, 0 if first else _COMPILE_DELAY)
            threading.Thread(target=self._write_target, args=arguments, name="precompile", daemon=True).start()

    def _write_target(self, compile_: Precompile, delay: float) -> None:
        if not compile_.pause(delay):
            return
        with self._writing_target:
            started = time.monotonic()
            if (diagnostics := compile_.run(self.writer)) is None:
                return
            with self._changed:
                compile_.diagnostics = diagnostics
                if compile_ is self._compile:
                    self._announce_ready(time.monotonic() - started)
        if not delay or compile_.pause(_SAVE_DELAY):
            with self._writing_target:
                self._save_state()

    def _save_state(self) -> None:
        try:
            self._loader.save_state()
        except OSError as error:
            self._say(logging.WARNING, f"The next start will be a cold one, as the parse could not be saved: {error}")

    def _announce_ready(self, seconds: float) -> None:
        self._since = time.time()
        self._changed.notify_all()
        diagnostics = self._diagnostics()
        for diagnostic in diagnostics[:_MAX_LOGGED_DIAGNOSTICS]:
            self._say(logging.WARNING, str(diagnostic))
        problems = f" `status` lists {len(diagnostics):,} diagnostics." if diagnostics else ""
        self._say(logging.INFO, f"Compiled the project in {seconds:.2f} s. Ready.{problems}")

    def _say(self, level: int, message: str) -> None:
        """Write to the server's log, and to the `logs` of `status`."""
        # With no server, the caller gets the same news as an answer or an exception.
        logger.log(level if self._last_request else logging.DEBUG, message)
        self._log.add(level, self._secrets.shown(message), {})


def _still_holds(compile_: Precompile, outcome: Project | Error) -> bool:
    """Return whether nothing has changed since a clean compile, whose files are still there."""
    manifest = compile_.project.config.target_path / "manifest.json"
    return compile_.project is outcome and compile_.diagnostics == [] and manifest.exists()


def _identity(project: Project) -> dict[str, str]:
    profile = project.config.profile
    return {"name": project.config.root.name, "adapter": profile.type, "target": profile.target_name}
