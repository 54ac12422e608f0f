"""A file as a sink, with its receipt in a hidden file beside it."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from rpc_server.datasources import Feed, Receipt
from rpc_server.datasources.deployers import FileDeployer
from rpc_server.errors import DatabaseError
from rpc_server.files import write_atomic


class _Sidecar(msgspec.Struct):
    receipt: Receipt
    #: CSV does not say what its values are. These types hold while the file has this digest.
    types: dict[str, str]
    sha256: str


class FileSink(FileDeployer):
    """Exports a model to one file."""

    def __init__(self, path: Path, write: Callable[[Feed, Path], object], columns: Callable[[], Sequence[str]]) -> None:
        super().__init__(path, write)
        self._columns = columns
        self._receipt: Receipt | None = None
        self._sidecar: _Sidecar | None = None

    def columns(self) -> Sequence[str]:
        return self._columns() if self._path.stat().st_size else ()

    def receipt(self) -> Receipt | None:
        sidecar = _read_sidecar(self._path)
        return sidecar.receipt if sidecar else None

    def keep(self, receipt: Receipt) -> None:
        self._receipt = receipt

    def create(self, feed: Feed) -> None:
        super().create(feed)
        if self._receipt:
            types = {field.name: field.type for field in feed.fields}
            self._sidecar = _Sidecar(self._receipt, types, _digest(self._path))

    def restore(self) -> None:
        self._sidecar = None
        super().restore()

    def finish(self) -> None:
        if self._sidecar:
            write_atomic(_sidecar_path(self._path), msgspec.json.encode(self._sidecar))
        super().finish()


def exported_types(path: Path) -> dict[str, str] | None:
    """Return the types of the model that wrote this file, unless the file has changed since."""
    sidecar = _read_sidecar(path)
    return sidecar.types if sidecar and sidecar.sha256 == _digest(path) else None


def _sidecar_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.receipt")


def _read_sidecar(path: Path) -> _Sidecar | None:
    try:
        return msgspec.json.decode(_sidecar_path(path).read_bytes(), type=_Sidecar)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError:
        raise DatabaseError(f"its receipt {_sidecar_path(path)} is damaged. Delete that file.") from None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
