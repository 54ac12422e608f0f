"""Where the tables that templates hold are printed and saved."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rpc_server.errors import CompilationError
from rpc_server.files import write_atomic


class Output(NamedTuple):
    """Where a table prints and saves. Text goes to the task's log, since nobody reads a server's standard output."""

    print: Callable[[str], object] = lambda text: None
    #: None where no file may be written.
    project_dir: Path | None = None

    def save(self, kind: str, path: str, text: str) -> None:
        """Write a `csv` or `json` file. A template is not trusted with the rest of the disk, nor with SQL and YAML."""
        if self.project_dir is None:
            raise CompilationError(f"to_{kind} writes a file, and this request may write nothing.")
        target = ((root := self.project_dir.resolve()) / path).resolve()
        if not (target.is_relative_to(root) and target.suffix.lower() == f".{kind}"):
            raise CompilationError(f"to_{kind} writes only .{kind} files inside the project, and '{path}' is not one.")
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(target, text.encode())
