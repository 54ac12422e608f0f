"""Writes manifest.json again after an edit or a run, at little more than the cost of what has changed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

from rpc_server.artifacts.manifest_json import Piece, manifest_head, manifest_pieces
from rpc_server.compiler import Compiled
from rpc_server.context.invocation import Invocation
from rpc_server.files import write_atomic
from rpc_server.manifest.project import Project
from rpc_server.second_core import ahead

Stamp = tuple[int, int]


def manifest_path(project: Project) -> Path:
    return project.config.target_path / "manifest.json"


def stamp_of(path: Path) -> Stamp | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size


class ManifestFile:
    """Writes manifest.json.

    It copies each piece that still stands from its last file, so it keeps no text in memory.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stamp: Stamp | None = None
        self._head_size = 0
        # For each piece of that file: what it was made from, its offset and its length.
        self._pieces: dict[str, tuple[tuple[object, ...], int, int]] = {}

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
        with self._lock:
            known = self._pieces if self._stamp and self._stamp == stamp_of(path) else {}
            head, pieces = manifest_head(project, invocation()), dict[str, tuple[tuple[object, ...], int, int]]()

            def encode(piece: Piece) -> bytes | None:
                return None if _place_of(piece, known) else piece.encode()

            def chunks() -> Iterator[bytes]:
                yield head
                offset = len(head)
                with ExitStack() as stack:
                    earlier = stack.enter_context(path.open("rb")) if known else None
                    for piece, sent in ahead(list(manifest_pieces(project, compiled)), encode):
                        if earlier and (place := _place_of(piece, known)):
                            earlier.seek(place[0])
                            text = earlier.read(place[1])
                        else:
                            step()
                            text = sent or piece.encode()
                        yield piece.before + text
                        offset += len(piece.before)
                        if piece.inputs:
                            pieces[piece.key] = piece.inputs, offset, len(text)
                        offset += len(text)

            write_atomic(path, chunks())
            self._pieces, self._head_size, self._stamp = pieces, len(head), stamp_of(path)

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


def _place_of(piece: Piece, known: Mapping[str, tuple[tuple[object, ...], int, int]]) -> tuple[int, int] | None:
    inputs, offset, length = known.get(piece.key) or ((), 0, 0)
    # The first input is compared by identity, since `==` sees no difference between 1 and true.
    return (offset, length) if inputs and inputs[0] is piece.inputs[0] and inputs == piece.inputs else None
