"""The errors that callers see. Each class owns its JSON-RPC code and title."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar, Literal, Self

import msgspec

Severity = Literal["error", "warning"]


class ProjectDiagnostic(msgspec.Struct, frozen=True):
    """One problem in the project, as `status` lists it."""

    message: str
    file: str | None = None
    line: int | None = None
    unique_id: str | None = None
    severity: Severity = "error"
    # dbt's name for a warning, by which `warn_error_options` can silence it or make it an error.
    event: str | None = None

    def __str__(self) -> str:
        return _located(self.message, self.file, self.line, None)


class Error(Exception):
    """The root of every expected failure. `data` holds extra members of the JSON-RPC `error.data`."""

    code: ClassVar[int] = 10001
    title: ClassVar[str] = "Runtime error"

    def __init__(
        self, message: str, *, file: str | None = None, line: int | None = None, column: int | None = None, **data: Any
    ) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.data = data

    def at(self, file: str | None, line: int | None = None, column: int | None = None) -> Self:
        """Say where this happened, unless a more exact place is known already."""
        if self.file is None:
            self.file = file
        if self.line is None and self.file == file:
            self.line, self.column = line, column
        return self

    @property
    def place(self) -> dict[str, Any]:
        """`file`, `line` and `column`, by those names."""
        return {"file": self.file, "line": self.line, "column": self.column}

    def message_in(self, file: str) -> str:
        """Return the message for a problem of this file: with the error's own place, if that is in another."""
        return self.message if self.file in (None, file) else str(self)

    def diagnostic(self, unique_id: str | None = None) -> ProjectDiagnostic:
        return ProjectDiagnostic(self.message, self.file, self.line, unique_id)

    def __str__(self) -> str:
        return _located(self.message, self.file, self.line, self.column)


class InvalidRequest(Error):
    """Raised when a request is malformed, or is not allowed here."""

    code = -32600
    title = "Invalid Request"


class MethodNotFound(Error):
    """Raised when no method has that name."""

    code = -32601
    title = "Method not found"


class InvalidParams(Error):
    """Raised when a param is missing or wrong."""

    code = -32602
    title = "Invalid params"


class DatabaseError(Error):
    """Raised when a warehouse or an outside system refuses a statement or cannot be reached."""

    code = 10003
    title = "Database Error"
    # The script that was sent and the offset of the fault in it, if the database gave one.
    found_in: tuple[str, int] | None = None


class WriteRefused(DatabaseError):
    """Raised when a session that may not write is given a statement that could. Nothing has changed."""


class CompilationError(Error):
    """Raised when a template or a project file is wrong."""

    code = 10004
    title = "Compilation Error"


class DependencyError(Error):
    """Raised when a package cannot be resolved, fetched or found."""

    code = 10006
    title = "Dependency Error"


class ConfigError(Error):
    """Raised when the profile or the project's settings are wrong."""

    code = 10007
    title = "Configuration Error"


class Cancelled(Error):
    """Raised when the work is stopped from outside. Code that carries on after an `Error` must let this one through."""

    code = 10009
    title = "RPC process killed"


class TimedOut(Cancelled):
    """Raised when the task passes its deadline."""

    code = 10008
    title = "RPC timeout error"


class ProjectLoadError(Error):
    """Raised when a request needs the project, and the project does not load."""

    code = 10011
    title = 'RPC server failed to compile project, call the "status" method for compile status'


class UnknownTask(Error):
    """Raised when no task has that token."""

    code = 10012
    title = "Unknown request token"


class LimitExceeded(Error):
    """Raised when input goes past a stated limit, which the message names."""

    code = 10020
    title = "Limit exceeded"


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or nothing if none is near."""
    import difflib

    nearest = difflib.get_close_matches(name[:200], list(known), n=1)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""


def _located(message: str, file: str | None, line: int | None, column: int | None) -> str:
    place = [file, line and f"line {line}", column and f"column {column}"]
    where = ", ".join(part for part in place if isinstance(part, str))
    return f"{message} ({where})" if where else message
