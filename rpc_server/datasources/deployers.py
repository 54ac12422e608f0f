"""Deploys several things as one: either all of them change, or all are restored."""

from __future__ import annotations

import logging
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from rpc_server.adapters.transfer import Feed
from rpc_server.datasources.driver import Deployer


def deploy(work: Sequence[tuple[Deployer, Feed]]) -> None:
    """Create or update each, and restore all if one fails.

    They finish in the order given, so one whose `finish` can fail belongs first.
    """
    started: list[Deployer] = []
    try:
        for deployer, feed in work:
            started.append(deployer)
            (deployer.update if deployer.exists() else deployer.create)(feed)
        while started:
            started[0].finish()
            del started[0]
    except BaseException:
        for deployer in reversed(started):
            try:
                deployer.restore()
            except Exception as error:
                logging.getLogger(__name__).warning("%s did not restore: %s", type(deployer).__name__, error)
        raise


class FileDeployer(Deployer):
    """Replaces a file so that readers see the old one or the new one, never a part.

    The old one is kept aside until `finish`.
    """

    def __init__(self, path: Path, write: Callable[[Feed, Path], object]) -> None:
        self._path = path
        self._write = write
        token = os.urandom(6).hex()
        self._draft, self._backup = (path.with_name(f".{token}.{ending}") for ending in ("tmp", "old"))
        self._changed = False

    def exists(self) -> bool:
        return self._path.exists()

    def create(self, feed: Feed) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._write(feed, self._draft)
        if self.exists():
            shutil.copymode(self._path, self._draft)
        self._set_aside()
        os.replace(self._draft, self._path)

    def update(self, feed: Feed) -> None:
        self.create(feed)

    def delete(self) -> None:
        self._set_aside()
        self._path.unlink(missing_ok=True)

    def specify(self) -> str:
        return f"{'Replace' if self.exists() else 'Create'} the file {self._path}."

    def restore(self) -> None:
        if self._backup.exists():
            os.replace(self._backup, self._path)
        elif self._changed:
            self._path.unlink(missing_ok=True)
        self.finish()

    def finish(self) -> None:
        self._changed = False
        for leftover in (self._draft, self._backup):
            if leftover.exists():
                leftover.unlink()

    def _set_aside(self) -> None:
        if not self._changed and self.exists():
            try:
                os.link(self._path, self._backup)
            except OSError:  # Not every file system has hard links.
                shutil.copy2(self._path, self._backup)
        self._changed = True
