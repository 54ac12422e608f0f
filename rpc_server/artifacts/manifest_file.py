"""Writes manifest.json again after an edit or a run, at little more than the cost of what has changed."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import msgspec

from rpc_server.artifacts.manifest_json import Piece, manifest_head, manifest_pieces
from rpc_server.compiler import Compiled
from rpc_server.context.invocation import Invocation
from rpc_server.files import write_atomic
from rpc_server.manifest import state
from rpc_server.manifest.project import Project
from rpc_server.second_core import ahead

# Where the nodes that have no compiled SQL are in manifest.json, for the next process to copy them.
INDEX_NAME = "rpc_server_manifest.msgpack"

Stamp = tuple[int, int]
# The offset and the length of each piece of a file.
_Places = dict[str, tuple[int, int]]


def manifest_path(project: Project) -> Path:
    return project.config.target_path / "manifest.json"


def stamp_of(file: Path | int) -> Stamp | None:
    try:
        return _stamp(os.stat(file))
    except OSError:
        return None


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_mtime_ns, status.st_size


class ManifestFile:
    """Writes manifest.json.

    It copies each piece that still stands from its last file, so it keeps no text in memory.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stamp: Stamp | None = None
        self._head_size = 0
        self._places: _Places = {}
        # What each of those pieces was made from.
        self._inputs: dict[str, tuple[object, ...]] = {}

    def write(
        self,
        project: Project,
        compiled: Mapping[str, Compiled],
        invocation: Callable[[], Invocation],
        step: Callable[[], None],
    ) -> None:
        """Write the file.

        `invocation` is asked once no other write is under way. `step` is called often, and may raise to stop.
        """
        path = manifest_path(project)
        with self._lock, ExitStack() as stack:
            earlier, stamp = None, None
            with suppress(OSError):
                # Another process may replace the file at any time, so the stamp is that of the one which is open.
                earlier = stack.enter_context(path.open("rb"))
                stamp = stamp_of(earlier.fileno())
            is_ours = stamp is not None and stamp == self._stamp
            known = self._places if is_ours else _saved_places(project, stamp)
            head, places = manifest_head(project, invocation()), _Places()
            pieces = list(manifest_pieces(project, compiled))

            def stands(piece: Piece) -> bool:
                return piece.key in known and (_same(self._inputs[piece.key], piece) if is_ours else piece.only_parsed)

            def chunks() -> Iterator[bytes]:
                yield head
                offset, fresh = len(head), {piece.key: piece for piece in pieces if not stands(piece)}
                encoded = stack.enter_context(closing(ahead(list(fresh.values()), Piece.encode)))
                for piece in pieces:
                    if earlier and piece.key not in fresh:
                        earlier.seek(known[piece.key][0])
                        text = earlier.read(known[piece.key][1])
                    else:
                        step()
                        text = next(encoded)[1] or piece.encode()
                    yield piece.before + text
                    offset += len(piece.before)
                    places[piece.key] = offset, len(text)
                    offset += len(text)
                # Windows cannot replace a file that is open.
                stack.close()

            written = write_atomic(path, chunks())
            self._places, self._inputs = places, {piece.key: piece.inputs for piece in pieces}
            self._head_size, self._stamp = len(head), _stamp(written)
            index = msgspec.msgpack.encode({piece.key: places[piece.key] for piece in pieces if piece.only_parsed})
            with suppress(OSError):
                state.write_records(project.config, INDEX_NAME, _check(project, self._stamp), (), [index])

    def relabel(self, project: Project, invocation: Invocation) -> bool:
        """Put another run's metadata in the file that was written last, in place. Return whether that was possible."""
        path, head = manifest_path(project), manifest_head(project, invocation)
        with self._lock:
            if len(head) != self._head_size or not self._stamp or self._stamp != stamp_of(path):
                return False
            # A few hundred bytes in one write: a reader finds valid JSON before it and after it.
            with path.open("r+b", buffering=0) as file:
                file.write(head)
            self._stamp = stamp_of(path)
            return True


def _same(inputs: tuple[object, ...], piece: Piece) -> bool:
    # The first input is compared by identity, since `==` sees no difference between 1 and true.
    return bool(inputs) and inputs == piece.inputs and inputs[0] is piece.inputs[0]


def _saved_places(project: Project, stamp: Stamp | None) -> _Places:
    """Return the places in a manifest.json that another process wrote from this very parse."""
    records, _ = state.read_records(project.config, INDEX_NAME, lambda: _check(project, stamp))
    return msgspec.msgpack.decode(records[0], type=_Places) if records else {}


def _check(project: Project, stamp: Stamp | None) -> str:
    return f"{project.manifest.parse_id}{project.config.fingerprint}{stamp}"
