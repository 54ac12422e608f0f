"""Publishes a project's diagnostics: the edited file's at once, and every other file's when typing pauses."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from rpc_server.editor.locations import Location
from rpc_server.editor.problems import Problem
from rpc_server.errors import Cancelled, ProjectLoadError
from rpc_server.lsp.projects import OpenProject, View

PAUSE_SECONDS = 0.2
# An edit often comes with a request for completion, which the user is waiting for.
_HEAD_START_SECONDS = 0.002
# How often the files on disk are looked at, for changes that the editor does not announce.
WATCH_SECONDS = 1
# What only a check of the project finds in a model's file.
_PROJECT_CODES = ("config", "repeated_column", "broken_dependency")
_CONFIG_CALL = re.compile(r"\bconfig\s*\(.*?[}%]\}", re.DOTALL)
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}

logger = logging.getLogger(__name__)


class _Published(NamedTuple):
    diagnostics: list[types.Diagnostic]
    # What they were found in. None if the file was not open.
    text: str | None


class Publisher:
    """Checks files and publishes their diagnostics. All of its methods run on the event loop."""

    def __init__(self, server: LanguageServer, project: OpenProject) -> None:
        self._server, self._project = server, project
        self._edited: set[str] = set()
        self._published: dict[str, _Published] = {}
        self._failure = ""
        self._checking = asyncio.ensure_future(self._check())
        self._watching = asyncio.ensure_future(self._watch())

    def changed(self, path: str | None = None) -> None:
        """Start over, since this open file, or something else that the check reads, has changed."""
        self._edited |= {path} if path else set()
        self._checking.cancel()
        self._checking = asyncio.ensure_future(self._check())

    def close(self) -> None:
        self._checking.cancel()
        self._watching.cancel()

    async def _check(self) -> None:
        project = self._project
        try:
            await asyncio.sleep(_HEAD_START_SECONDS)
            for path in self._edited & project.buffers.keys():
                earlier, own = self._published.get(path), None
                if earlier and _same_config(earlier.text, project.buffers[path].text):
                    own = await project.run(partial(_in_text, path=path, earlier=earlier), typing=path, background=True)
                if own is None:
                    own = await project.run(partial(_in_file, path=path))
                self._publish(path, own)
                self._edited.discard(path)
            await asyncio.sleep(PAUSE_SECONDS)
            found, self._failure = await project.run(_in_project, background=True), ""
        except ProjectLoadError as error:
            found = self._load_failure(error)
        except Cancelled:
            return
        except Exception:
            logger.exception("The check failed unexpectedly.")
            return
        for path in {*found, *self._published, *self._edited}:
            earlier = self._published.get(path)
            if path in self._edited or found.get(path, []) != (earlier.diagnostics if earlier else []):
                self._publish(path, found.get(path, []))
        self._edited.clear()

    async def _watch(self) -> None:
        seen: object = None
        while True:
            try:
                now: object = await asyncio.to_thread(self._project.workspace.project)
            except ProjectLoadError as error:
                now = str(error)
            except Cancelled:
                return
            if seen is not None and now != seen:
                self.changed()
            seen = now
            await asyncio.sleep(WATCH_SECONDS)

    def _load_failure(self, error: ProjectLoadError) -> dict[str, list[types.Diagnostic]]:
        message = self._project.masked(error.message)
        if message != self._failure:
            self._server.window_show_message(types.ShowMessageParams(types.MessageType.Error, message))
        self._failure = message
        is_ours = error.file and (self._project.root / error.file).is_file()
        start = types.Position(max((error.line or 1) - 1, 0) if is_ours else 0, 0)
        diagnostic = types.Diagnostic(
            types.Range(start, start), message, _SEVERITIES["error"], "project", None, "rpc-server"
        )
        return {error.file if error.file and is_ours else "dbt_project.yml": [diagnostic]}

    def _publish(self, path: str, diagnostics: list[types.Diagnostic]) -> None:
        buffer = self._project.buffers.get(path)
        self._published[path] = _Published(diagnostics, buffer.text if buffer else None)
        uri, version = self._project.uri(path, self._project.buffers), buffer.version if buffer else None
        self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, version))


def _same_config(before: str | None, now: str) -> bool:
    return before is not None and _CONFIG_CALL.findall(before) == _CONFIG_CALL.findall(now)


def _in_text(view: View, path: str, earlier: _Published) -> list[types.Diagnostic] | None:
    """Check a query's text alone, or return None if the file is not one query.

    What the project's check found stays on the lines that are as they were.
    """
    file = view.files.get(path)
    if not file.is_query or len(file.nodes) > 1:
        return None
    problems = view.editor.check_text(view.project, view.scope, file.text, file.model(view.project))
    old, new = (earlier.text or "").split("\n"), view.buffers[path].text.split("\n")
    unedited = {number for number, pair in enumerate(zip(old, new, strict=False)) if pair[0] == pair[1]}
    kept = (each for each in earlier.diagnostics if each.code in _PROJECT_CODES and each.range.start.line in unedited)
    return [*_converted(view, path, problems), *kept]


def _in_file(view: View, path: str) -> list[types.Diagnostic]:
    if (file := view.files.get(path)).source is None:
        return _in_text(view, path, _Published([], None)) or []
    report = view.editor.check_project(view.project, view.scope, view.files.concerned(file), fresh=False)
    return _converted(view, path, (each for each in report.diagnostics if each.file == path))


def _in_project(view: View) -> dict[str, list[types.Diagnostic]]:
    view.editor.functions()
    found = {path: _in_file(view, path) for path in view.buffers if view.files.get(path).source is None}
    for problem in view.editor.check_project(view.project, view.scope, fresh=False).diagnostics:
        found.setdefault(problem.file, []).extend(_converted(view, problem.file, [problem]))
    return found


def _converted(view: View, path: str, problems: Iterable[Problem]) -> list[types.Diagnostic]:
    return [
        types.Diagnostic(
            view.range(Location(path, each.line, each.column, each.end_line, each.end_column)),
            view.owner.masked(each.message),
            _SEVERITIES.get(each.severity, types.DiagnosticSeverity.Information),
            each.code,
            source="rpc-server",
        )
        for each in problems
    ]
