"""Copies a run's seeds as it begins, so that a `git checkout` meanwhile cannot mix two branches in one run.

They are the only files of the project that are read late. The manifest holds all code and configs in memory.
"""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rpc_server.context.nodes import Node
from rpc_server.errors import Error
from rpc_server.manifest.project import Project


@contextmanager
def seed_copies(project: Project, nodes: Iterable[Node]) -> Iterator[dict[Path, Path]]:
    """Yield a copy of each seed among `nodes`, by the original's path."""
    paths = {project.file_path(node) for node in nodes if node.resource_type == "seed"}
    if not paths:
        yield {}
        return
    with tempfile.TemporaryDirectory(prefix="rpc-server-") as folder:
        copies = {path: Path(folder, f"{number}{path.suffix}") for number, path in enumerate(filter(None, paths))}
        for path, copy in copies.items():
            try:
                shutil.copyfile(path, copy)
            except OSError as error:
                # A file that cannot be read has no copy, and fails only its own node.
                if error.filename != str(path) or error.filename2:
                    raise Error(f"{path.name} could not be copied to a temporary folder: {error.strerror}.") from None
        yield copies
