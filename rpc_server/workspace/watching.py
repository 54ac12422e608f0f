"""Noticing that the project's files have changed."""

from __future__ import annotations

import logging
import os
import select
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rpc_server.config import ProjectConfig

_SUFFIXES = (".sql", ".yml", ".yaml", ".csv", ".md", ".py", ".jinja", ".jinja2", ".j2", ".dbtignore")
_NEVER = frozenset({"__pycache__", "node_modules"})

# Each changed path, and whether its writer has finished with it.
Changes = dict[str, bool]


class Watcher(ABC):
    """Follows whole trees (the project, and packages that live elsewhere) and single files (the profiles)."""

    # Whether a change is pending by the time that the call which made it returns.
    immediate = False

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._ignored = self._output = {str(root / "target"), str(root / "logs")}

    def follow(self, config: ProjectConfig) -> None:
        """Adjust to what a load has shown: where output goes, and what the project reads from outside its folder."""
        self._ignored = self._output | {str(config.target_path)}
        trees = {os.path.normpath(tree) for tree in _source_folders(config)}
        self.add(filter(os.path.isdir, trees), (str(file) for file in config.files))

    @abstractmethod
    def pending(self) -> bool:
        """Whether `take` may have something. Every request asks, so it costs microseconds."""

    @abstractmethod
    def wait(self, seconds: float) -> bool:
        """Block until `pending`, or for this long."""

    @abstractmethod
    def take(self) -> Changes:
        """What has changed since the last call. Not for two threads at once."""

    @abstractmethod
    def add(self, trees: Iterable[str], files: Iterable[str]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def _skips(self, folder: str) -> bool:
        name = os.path.basename(folder)
        return name.startswith(".") or name in _NEVER or folder in self._ignored


def create_watcher(root: Path, profiles: Iterable[Path]) -> Watcher:
    """The profiles are followed from the start, so that mending one is noticed even if no load has succeeded."""
    watcher = _best_watcher(root)
    watcher.add((), map(str, profiles))
    return watcher


def _best_watcher(root: Path) -> Watcher:
    if sys.platform == "linux":
        try:
            return InotifyWatcher(root)
        except OSError as error:
            logging.getLogger(__name__).warning("Polling for changed files, as inotify is used up: %s", error)
            return PortableWatcher(root, poll=True)
    return PortableWatcher(root)


class InotifyWatcher(Watcher):
    """Linux queues an event before the write returns, so a request sent straight after a save finds it here."""

    immediate = True

    def __init__(self, root: Path) -> None:
        from inotify_simple import INotify, flags, masks

        super().__init__(root)
        self._flags = flags
        self._mask = flags.MODIFY | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE | flags.ATTRIB | masks.MOVE
        self._inotify = INotify()
        # By watch descriptor. Of a folder outside the trees, only the named files count.
        self._trees: dict[int, str] = {}
        self._files: dict[int, set[str]] = {}
        self._add_tree(self._root)

    def pending(self) -> bool:
        return self.wait(0)

    def wait(self, seconds: float) -> bool:
        poller = select.poll()
        poller.register(self._inotify, select.POLLIN)
        return bool(poller.poll(seconds * 1000))

    def take(self) -> Changes:
        flags, changes = self._flags, {}
        for watch, mask, _, name in self._inotify.read(timeout=0):
            path = os.path.join(self._trees.get(watch, ""), name)
            if mask & flags.Q_OVERFLOW:
                self._trees.clear()
                self.add([self._root], ())
                changes[self._root] = False
            elif mask & flags.IGNORED:
                self._trees.pop(watch, None)
                self._files.pop(watch, None)
            elif watch not in self._trees and name not in self._files.get(watch, ()):
                continue
            elif name.endswith(_SUFFIXES) and not mask & flags.ISDIR:
                # A query may be exporting a CSV file for minutes, and requests must not wait for that.
                if (finished := not mask & (flags.MODIFY | flags.CREATE)) or not name.endswith(".csv"):
                    changes[path] = finished
            elif self._folder_changed(path, mask):
                changes[path] = True
        return changes

    def close(self) -> None:
        self._trees.clear()
        self._files.clear()

    def _folder_changed(self, path: str, mask: int) -> bool:
        """Follow a folder, or a link to one, that has come or gone. False if the event is about anything else."""
        flags = self._flags
        if mask & (flags.DELETE | flags.MOVED_FROM):
            if not mask & flags.ISDIR and path not in self._trees.values():
                return False
            gone = [watch for watch, folder in self._trees.items() if f"{folder}/".startswith(f"{path}/")]
            for watch in gone:
                del self._trees[watch]
            return not self._skips(path)
        if mask & (flags.CREATE | flags.MOVED_TO) and not self._skips(path) and os.path.isdir(path):
            self.add([path], ())
            return True
        return False

    def add(self, trees: Iterable[str], files: Iterable[str]) -> None:
        try:
            for tree in trees:
                self._add_tree(tree)
            # A linked file changes where it really is.
            for folder, name in {os.path.split(path) for file in files for path in (file, os.path.realpath(file))}:
                if os.path.isdir(folder):
                    self._files.setdefault(self._inotify.add_watch(folder, self._mask), set()).add(name)
        except OSError as error:
            logging.getLogger(__name__).warning("Some folders are not watched, so call `reload` after edits: %s", error)

    def _add_tree(self, folder: str) -> None:
        """The watch comes before the listing, so that no new folder slips between the two."""
        try:
            watch = self._inotify.add_watch(folder, self._mask)
            if watch in self._trees:
                return
            self._trees[watch] = folder
            entries = list(os.scandir(folder))
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return
        if folder != self._root and any(entry.name == "pyvenv.cfg" for entry in entries):
            return
        for entry in entries:
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                if not self._skips(entry.path):
                    self._add_tree(entry.path)
            elif entry.is_symlink() and entry.name.endswith(_SUFFIXES):
                self.add((), [entry.path])


class PortableWatcher(Watcher):
    """On watchfiles, for other systems. It hears of a save some milliseconds after it."""

    def __init__(self, root: Path, *, poll: bool = False) -> None:
        super().__init__(root)
        self._poll = poll
        self._followed: dict[str, threading.Thread] = {}
        self._changes: Changes = {}
        self._changed = threading.Event()
        self._closed = threading.Event()
        self.add([self._root], ())

    def pending(self) -> bool:
        return self._changed.is_set()

    def wait(self, seconds: float) -> bool:
        return self._changed.wait(seconds)

    def take(self) -> Changes:
        self._changed.clear()
        return dict(self._changes.popitem() for _ in range(len(self._changes)))

    def add(self, trees: Iterable[str], files: Iterable[str]) -> None:
        for path in (*trees, *filter(os.path.exists, files)):
            if not any(Path(path).is_relative_to(followed) for followed in self._followed):
                self._followed[path] = threading.Thread(target=self._listen, args=(path,), daemon=True)
                self._followed[path].start()

    def close(self) -> None:
        """The threads are in native code, which must not outlive the interpreter."""
        self._closed.set()
        for thread in self._followed.values():
            thread.join()

    def _listen(self, top: str) -> None:
        from watchfiles import Change, watch

        def counts(change: Change, path: str) -> bool:
            inside = (str(part) for part in (Path(path), *Path(path).parents) if len(str(part)) > len(top))
            # What was deleted or moved in may be a folder full of models.
            folder = (
                os.path.isdir(path) if change is Change.added else change is Change.deleted and not Path(path).suffix
            )
            return (folder or path.endswith(_SUFFIXES)) and not any(map(self._skips, inside))

        for changes in watch(
            top, watch_filter=counts, step=5, stop_event=self._closed, force_polling=self._poll or None
        ):
            self._changes.update({path: True for _, path in changes})
            self._changed.set()


def _source_folders(config: ProjectConfig) -> Iterator[Path]:
    yield config.packages_path
    for package in config.packages.values():
        yield package.root
        for kind in ("model", "seed", "snapshot", "analysis", "macro", "test", "docs"):
            yield from (package.root / path for path in getattr(package, f"{kind}_paths"))
