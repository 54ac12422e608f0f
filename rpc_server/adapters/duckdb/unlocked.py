"""Reads DuckDB files without their locks, so that an editor's questions never keep dbt from a file.

DuckDB locks a file even to read it, unless the file comes from a file system other than its own. Another process may
be writing meanwhile. Checksums then fail the question, which suits hints in an editor and no other use.
"""

from __future__ import annotations

import os
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem
from msgspec import structs

from rpc_server.adapters.duckdb.database import DuckDBDatabase
from rpc_server.adapters.duckdb.dialect import DUCKDB

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

    from rpc_server.cancellation import Scope

#: With no lock to give back, the catalog is kept for as long as someone may still be typing.
_LINGER_SECONDS = 60

# Closing any descriptor of a file drops all of the process's locks on it, a running build's included. So a
# descriptor stays open, here by device and inode, until its file has been deleted.
_DESCRIPTORS: dict[tuple[int, int], int] = {}
_READING = threading.Lock()


class UnlockedDatabase(DuckDBDatabase):
    """The profile's files, read-only, as they were when they last changed."""

    _stamps: object = None

    def _lend(self, scope: Scope) -> Connection:
        with self._lock:
            stamps = [_stamp(path + suffix) for path in self._paths().values() for suffix in ("", ".wal")]
            if stamps != self._stamps and not self._users:
                self._shut()
                self._stamps = stamps
            return super()._lend(scope)

    def _attachments(self, root: Connection) -> list[str]:
        paths, statements = self._paths(), []
        root.register_filesystem(_FileSystem(paths))
        for number, each in enumerate(self._profile.files()):
            if (name := f"{number}.duckdb") in paths:
                each = structs.replace(each, path=f"unlocked://{name}", alias=each.name, read_only=True)
            # A file that has yet to be made is an empty database.
            missing = name in paths and not os.path.exists(paths[name])
            statements.append(
                f"attach ':memory:' as {DUCKDB.quote(each.name)}" if missing else each.sql(self._project_dir)
            )
        return statements

    def _paths(self) -> dict[str, str]:
        """Return the path of each local DuckDB file, by the name that the file system gives it."""
        located = (each.duckdb_file(self._project_dir) for each in self._profile.files())
        return {f"{number}.duckdb": path for number, path in enumerate(located) if path}

    def _linger_seconds(self) -> float:
        return _LINGER_SECONDS


class _FileSystem(AbstractFileSystem):  # type: ignore[misc]
    """Serves only the given files and their write-ahead logs."""

    protocol = "unlocked"
    cachable = False

    def __init__(self, paths: dict[str, str]) -> None:
        super().__init__()
        self._paths = {name + suffix: path + suffix for name, path in paths.items() for suffix in ("", ".wal")}

    def local(self, path: str) -> str:
        if (name := Path(path).name) not in self._paths:
            raise FileNotFoundError(path)
        return self._paths[name]

    def info(self, path: str, **kwargs: Any) -> dict[str, Any]:
        return {"name": path, "size": os.path.getsize(self.local(path)), "type": "file"}

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(os.path.getmtime(self.local(path)), UTC)

    def _open(self, path: str, mode: str = "rb", **kwargs: Any) -> _DatabaseFile:
        return _DatabaseFile(self, path, cache_type="none")


class _DatabaseFile(AbstractBufferedFile):  # type: ignore[misc]
    def _fetch_range(self, start: int, end: int) -> bytes:
        path = self.fs.local(self.path)
        with _READING:
            status = os.stat(path)
            if (key := (status.st_dev, status.st_ino)) not in _DESCRIPTORS:
                for deleted in [each for each, descriptor in _DESCRIPTORS.items() if not os.fstat(descriptor).st_nlink]:
                    os.close(_DESCRIPTORS.pop(deleted))
                _DESCRIPTORS[key] = os.open(path, os.O_RDONLY)
            return os.pread(_DESCRIPTORS[key], end - start, start)


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
