"""An open project with the editor's unsaved texts, and one request's view of it."""

from __future__ import annotations

import asyncio
import os
import threading
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from lsprotocol import types

from rpc_server.cancellation import Scope
from rpc_server.editor.locations import Location
from rpc_server.editor.navigation.files import ProjectFile, ProjectFiles
from rpc_server.editor.navigation.navigator import Navigator
from rpc_server.lsp.positions import Lines
from rpc_server.lsp.settings import Settings
from rpc_server.manifest.project import Project
from rpc_server.tasks.editor import editor_for
from rpc_server.workspace import Workspace

T = TypeVar("T")

# The longest that work in the background stands still for one request.
_RIGHT_OF_WAY_SECONDS = 0.1


class Buffer(NamedTuple):
    """A file that is open in the editor."""

    uri: str
    version: int
    text: str


class OpenProject:
    """A workspace, with the texts that are open in the editor.

    Only the event loop's thread changes `buffers`. Each request takes a copy to a thread of its own.
    """

    def __init__(self, root: Path, settings: Settings, encoding: str) -> None:
        self.root, self.settings, self.encoding = root, settings, encoding
        self.workspace = Workspace(settings.options(root), settings.policy(), watch=True, saves_parse=False)
        # By path from the root.
        self.buffers: dict[str, Buffer] = {}
        # The last project as saved, some texts, and the project with those texts.
        self._parsed: tuple[Project, Mapping[str, str], Project] | None = None
        self._idle = threading.Event()
        self._requests, self._busy_since = 0, 0.0

    async def run(self, work: Callable[[View], T], *, typing: str | None = None, background: bool = False) -> T:
        """Call `work` on another thread, with the texts as they are now. Cancelling this stops the work.

        With `typing`, a path, the latest edits to that one file need not be parsed into the project.
        """
        scope, buffers = _BackgroundScope(self._give_way) if background else Scope(), dict(self.buffers)
        if not background:
            self._busy_since = time.monotonic()
            self._requests += 1
            self._idle.clear()
        try:
            return await asyncio.to_thread(lambda: work(View(self, scope, buffers, typing)))
        finally:
            scope.cancel("The request has ended.")
            self._requests -= not background
            if not self._requests:
                self._idle.set()

    def with_texts(self, scope: Scope, texts: Mapping[str, str], typing: str | None) -> Project:
        """Return the project with these texts in place of their files. Raises ProjectLoadError."""
        saved, last = self.workspace.project(scope), self._parsed
        if last and last[0] is saved:
            changed = [path for path in {*texts, *last[1]} if texts.get(path) != last[1].get(path)]
            if not changed or changed == [typing]:
                return last[2]
        as_saved, as_typed = ProjectFiles(saved, {}), ProjectFiles(saved, texts)
        unsaved = {path: text for path, text in texts.items() if as_typed.get(path).text != as_saved.get(path).text}
        project = editor_for(self.workspace.services, saved).with_unsaved(saved, scope, unsaved)
        self._parsed = saved, texts, project
        return project

    def has_package(self, folder: Path) -> bool:
        """Return whether a folder is one of the project's local packages."""
        packages = self._parsed[0].config.packages.values() if self._parsed else ()
        return any(os.path.realpath(package.root) == os.path.realpath(folder) for package in packages)

    def uri(self, path: str, buffers: Mapping[str, Buffer]) -> str:
        """Return a file's address, in the client's own spelling if the file is open."""
        return buffers[path].uri if path in buffers else Path(os.path.normpath(self.root / path)).as_uri()

    def masked(self, text: str) -> str:
        return self.workspace.services.secrets.shown(text)

    def _give_way(self) -> None:
        if (patience := self._busy_since + _RIGHT_OF_WAY_SECONDS - time.monotonic()) > 0:
            self._idle.wait(patience)


class View:
    """The project and the open files, as they were when one request arrived."""

    def __init__(self, owner: OpenProject, scope: Scope, buffers: Mapping[str, Buffer], typing: str | None) -> None:
        self.owner, self.scope, self.buffers = owner, scope, buffers
        texts = {path: buffer.text for path, buffer in buffers.items()}
        self.project = owner.with_texts(scope, texts, typing)
        self.editor = editor_for(owner.workspace.services, self.project)
        self.files = ProjectFiles(self.project, texts)
        self._lines: dict[str, Lines] = {}

    @cached_property
    def navigator(self) -> Navigator:
        return Navigator(self.editor.inference(self.project, self.scope), self.files)

    def lines(self, path: str) -> Lines:
        if path not in self._lines:
            text = self.buffers[path].text if path in self.buffers else self.files.get(path).text
            self._lines[path] = Lines(text, self.owner.encoding)
        return self._lines[path]

    def line_break(self, path: str) -> str:
        """Return what ends a file's lines."""
        data = (
            self.buffers[path].text.encode(errors="replace")
            if path in self.buffers
            else (self.owner.root / path).read_bytes()
        )
        return "\r\n" if b"\r\n" in data else "\n"

    def offset(self, file: ProjectFile, position: types.Position) -> int:
        return file.document.offset(*self.lines(file.path).place(position))

    def uri(self, path: str) -> str:
        return self.owner.uri(path, self.buffers)

    def range(self, location: Location) -> types.Range:
        return self.lines(location.file).range(*location[1:])

    def location(self, location: Location) -> types.Location:
        return types.Location(self.uri(location.file), self.range(location))


class _BackgroundScope(Scope):
    """A scope whose work stands still while a request is answered, since the two share one interpreter lock."""

    def __init__(self, give_way: Callable[[], None]) -> None:
        super().__init__()
        self._give_way = give_way

    def check(self) -> None:
        self._give_way()
        super().check()
