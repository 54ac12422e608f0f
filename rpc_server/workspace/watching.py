"""Noticing that the project's files have changed, by the time that the next request comes."""

from __future__ import annotations

import logging
import os
import select
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rpc_server.workspace.watch_list import WatchList, steps_to

if TYPE_CHECKING:
    from rpc_server.config import ProjectConfig

# Each changed path, and whether its writer has finished with it.
Changes = dict[str, bool]

# A file's times come from a coarse clock, so a second change this soon after the first may leave them as they are.
_CLOCK_TICK_NS = 20_000_000


class Watcher:
    """Uses inotify where it can. Elsewhere, or at inotify's limits, it looks at every file for each request."""

    def __init__(self, root: Path, profiles: Iterable[Path], *, poll: bool = False) -> None:
        """Start watching.

        The profiles are followed at once, so that mending one is noticed before any load succeeds.
        """
        self._list = WatchList(root, profiles)
        self._lock = threading.Lock()
        self._unreported: Changes = {}
        self._source: _Inotify | _Polling
        try:
            self._source = _Polling(self._list) if poll or sys.platform != "linux" else _Inotify(self._list)
        except OSError as error:
            self._poll_instead(error)

    def follow(self, config: ProjectConfig) -> None:
        """Adjust to what a load has shown that the project reads."""
        with self._lock:
            try:
                # What was read before it was watched may have changed in between.
                if self._list.update(config) and self._source.rearm():
                    self._unreported[self._list.root] = True
            except OSError as error:
                self._poll_instead(error)

    def pending(self) -> bool:
        """Return whether `take` may have something. Every request asks, so it costs microseconds."""
        return bool(self._unreported) or self._source.wait(0)

    def wait(self, seconds: float) -> bool:
        """Block until something may have changed, or for about this long."""
        return self._source.wait(seconds) or bool(self._unreported)

    def take(self) -> Changes:
        """Return what has changed since the last call. The project's folder stands for any of its files."""
        with self._lock:
            changes: Changes = {}
            try:
                changes = self._source.take()
            except OSError as error:
                self._poll_instead(error)
            changes, self._unreported = self._unreported | changes, {}
        return changes

    def close(self) -> None:
        self._source.close()

    def _poll_instead(self, error: OSError) -> None:
        logging.getLogger(__name__).warning("inotify is used up (%s), so each request looks at every file.", error)
        self._source = _Polling(self._list)
        self._unreported[self._list.root] = True


class _Inotify:
    """Watches with inotify, which queues an event before the write returns, so the very next request finds it."""

    def __init__(self, watched: WatchList) -> None:
        from inotify_simple import INotify, flags, masks

        self._list = watched
        self._flags = flags
        self._names_change = flags.CREATE | flags.DELETE | masks.MOVE
        self._files_change = self._names_change | flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB
        self._inotify: Any = INotify()
        self._descriptor = self._inotify.fileno()
        # By watch descriptor: the folders in which every source counts, and single names that count in any folder.
        self._folders: dict[int, str] = {}
        self._names: dict[int, dict[str, str]] = {}
        self.rearm()

    def wait(self, seconds: float) -> bool:
        poller = select.poll()
        poller.register(self._descriptor, select.POLLIN)
        return bool(poller.poll(seconds * 1000))

    def take(self) -> Changes:
        flags, changes, reshaped = self._flags, {}, False
        for watch, mask, _, name in () if self._inotify.closed else self._inotify.read(timeout=0):
            named = self._names.get(watch, {}).get(name)
            if mask & (flags.Q_OVERFLOW | flags.UNMOUNT):
                reshaped = True
            elif named or watch in self._folders:
                path = named or os.path.join(self._folders[watch], name)
                moved = mask & self._names_change
                if mask & flags.ISDIR or (moved and os.path.islink(path)):
                    reshaped |= bool(named) or not self._list.skips(path)
                elif named and moved:
                    reshaped = True
                elif named or self._list.counts(path):
                    changes[path] = not mask & (flags.MODIFY | flags.CREATE)
        if reshaped:
            self.rearm()
            changes[self._list.root] = True
        return changes

    def rearm(self) -> bool:
        """Watch what the list leads to now, and return whether any of its folders is new."""
        before = self._folders.keys() | self._names.keys()
        self._folders, self._names = {}, {}
        self._add_paths(self._list.paths())
        for entry in self._list.walk():
            if isinstance(entry, str):
                if (watch := self._add(entry, self._files_change)) is not None:
                    self._folders[watch] = entry
            elif entry.is_symlink():
                self._add_paths([entry.path])
        now = self._folders.keys() | self._names.keys()
        for watch in before - now:
            with suppress(OSError):
                self._inotify.rm_watch(watch)
        return bool(now - before)

    def close(self) -> None:
        self._inotify.close()

    def _add_paths(self, paths: Iterable[str]) -> None:
        """Watch each name on the way to these paths, since replacing any of them replaces what they lead to."""
        for step in {step for path in paths for step in steps_to(path)}:
            folder, name = os.path.split(step)
            mask = self._names_change if os.path.isdir(step) else self._files_change
            if (watch := self._add(folder, mask)) is not None:
                self._names.setdefault(watch, {})[name] = step

    def _add(self, folder: str, mask: int) -> int | None:
        try:
            return self._inotify.add_watch(folder, mask | self._flags.MASK_ADD)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return None


class _Polling:
    """Compares the size and times of every file with those of the last look: about 4 ms for a thousand files."""

    def __init__(self, watched: WatchList) -> None:
        self._list = watched
        self._stamps = self._look()

    def wait(self, seconds: float) -> bool:
        if seconds:
            time.sleep(seconds)
        return True

    def take(self) -> Changes:
        before, now = self._stamps, self._look()
        self._stamps = now
        return {} if before == now else {path: True for path, _ in before.items() ^ now.items()}

    def rearm(self) -> bool:
        """Return False: the next look finds the files that are new to the list, and counts them as changed."""
        return False

    def close(self) -> None:
        """Do nothing, since there is nothing to let go of."""

    def _look(self) -> dict[str, object]:
        now = time.time_ns()
        stamps: dict[str, object] = {}
        found = (entry.path for entry in self._list.walk() if not isinstance(entry, str))
        for path in (*self._list.files, *filter(self._list.counts, found)):
            try:
                stat = os.stat(path)
            except OSError:
                continue
            unsettled = 0 <= now - stat.st_ctime_ns < _CLOCK_TICK_NS
            stamps[path] = now if unsettled else (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino)
        return stamps
