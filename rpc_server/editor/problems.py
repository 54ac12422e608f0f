"""A mistake, at the place where it was typed."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace

from rpc_server.editor.document import TextDocument


class Finding(NamedTuple):
    """A mistake, between the offsets `start` and `end` of a template or of its rendered SQL."""

    code: str
    message: str
    start: int
    end: int
    severity: str = "error"


class Problem(Struct, frozen=True, order=True):
    """A mistake in a text. Lines and columns count from 1, and the end is just past the last character."""

    line: int
    column: int
    end_line: int
    end_column: int
    message: str
    code: str
    severity: str = "error"

    @classmethod
    def at(
        cls, document: TextDocument, span: tuple[int, int], message: str, code: str, severity: str = "error"
    ) -> Problem:
        """Return the problem at a range of offsets."""
        return cls(*document.place(span[0]), *document.place(span[1]), message, code, severity)

    def moved(self, line: int, column: int) -> Problem:
        """Return this problem as it is in a file in which its text starts at that place."""
        return replace(
            self,
            line=self.line + line - 1,
            column=self.column + (column - 1) * (self.line == 1),
            end_line=self.end_line + line - 1,
            end_column=self.end_column + (column - 1) * (self.end_line == 1),
        )

    def in_file(self, file: str, unique_id: str | None) -> FileProblem:
        return FileProblem(*astuple(self), file=file, unique_id=unique_id)


class FileProblem(Problem, frozen=True, order=False, kw_only=True):
    """A mistake in one of the project's files."""

    # Relative to the root project.
    file: str
    # The node or macro that it breaks, if there is one.
    unique_id: str | None
