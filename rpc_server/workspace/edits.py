"""Deciding when a run of file changes is over, so that no answer comes from half a branch switch."""

from __future__ import annotations

import time

from rpc_server.workspace.watching import Changes

# A lone save is trusted after a pause so short that it passes while the files are being read.
_PAUSE_AFTER_SAVE = 0.01
_PAUSE_AFTER_BURST = 0.1
_BURST_FILES = 4


class Edits:
    """The changes that no published project holds yet. Its owner's lock guards it."""

    def __init__(self) -> None:
        # Goes up with every change, so that a load can tell whether files moved under it.
        self.count = 0
        self._changes: Changes = {}
        self._last = 0.0

    def add(self, changes: Changes) -> None:
        self.count += 1
        self._changes |= changes
        self._last = time.monotonic()

    def __bool__(self) -> bool:
        return bool(self._changes)

    def paths(self) -> list[str]:
        return list(self._changes)

    def clear(self) -> None:
        self._changes = {}

    def seconds_until_readable(self) -> float:
        """Return how long to wait before a load: zero, unless many files are changing or one is still being written."""
        if len(self._changes) < _BURST_FILES and all(self._changes.values()):
            return 0
        return self._last + _PAUSE_AFTER_BURST - time.monotonic()

    def seconds_until_trusted(self) -> float:
        """Return how long to wait for more edits.

        A branch switch looks like a lone save until its second file follows.
        """
        return self._last + _PAUSE_AFTER_SAVE - time.monotonic()
