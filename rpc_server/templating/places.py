"""Turns whatever a template raised into an `Error` with a place, by reading the traceback."""

from __future__ import annotations

import re
from types import TracebackType

import msgspec
from jinja2 import TemplateError, UndefinedError

from rpc_server.errors import Cancelled, CompilationError, Error, LimitExceeded
from rpc_server.templating import expressions, runtime
from rpc_server.templating.context import Origin, Return
from rpc_server.templating.tokens import token_offset

_UNKNOWN_NAME = re.compile(r"'\w+' is undefined")
_UNKNOWN_MEMBER = re.compile(r"'rpc_server[\w.]+ object' has no attribute ('.+')")


class _Visit(msgspec.Struct):
    """A tag that was being run, and the position of the innermost expression under way in it."""

    origin: Origin
    offset: int
    token: int | None = None

    def place(self) -> tuple[str | None, int, int]:
        if self.token is None:
            return self.origin.place(self.offset)
        return self.origin.place(token_offset(self.origin.source, self.offset, self.token))


def located(raised: BaseException, origin: Origin) -> Error:
    """The error for something that came out of the template `origin`.

    It gets the innermost template's place, unless it has one. If that is not in `origin`, `call_site` is.
    """
    error = _as_error(raised)
    visits = [] if isinstance(error, Cancelled) else _visits(raised.__traceback__)
    if visits:
        error.at(*visits[-1].place())
        own = next((visit.place() for visit in reversed(visits) if visit.origin is origin), None)
        if own is None or own == (error.file, error.line, error.column):
            error.data.pop("call_site", None)
        else:
            error.data["call_site"] = dict(zip(("file", "line", "column"), own, strict=True))
    return error.with_traceback(raised.__traceback__)


def _as_error(raised: BaseException) -> Error:
    if isinstance(raised, MemoryError):
        return LimitExceeded("The template needs more memory than there is.")
    return raised if isinstance(raised, Error) else CompilationError(_describe(raised))


def _visits(traceback: TracebackType | None) -> list[_Visit]:
    visits: list[_Visit] = []
    in_tag = False
    while traceback is not None:
        frame, traceback = traceback.tb_frame, traceback.tb_next
        if frame.f_code is runtime.run.__code__ and "offset" in frame.f_locals:
            visits.append(_Visit(frame.f_locals["frame"].origin, frame.f_locals["offset"]))
            in_tag = True
        elif frame.f_code is runtime.invoke.__code__:
            in_tag = False
        elif in_tag and frame.f_globals is vars(expressions):
            visits[-1].token = frame.f_locals.get("at", visits[-1].token)
    return visits


def _describe(raised: BaseException) -> str:
    if isinstance(raised, Return):
        return "return() can only be used inside a macro."
    if isinstance(raised, RecursionError):
        return "The template nests too deeply and passed the recursion limit. Does a macro call itself?"
    if isinstance(raised, UndefinedError) and _UNKNOWN_NAME.fullmatch(str(raised)):
        return f"{raised}. If it is a macro or a package, check its spelling and that the packages are installed."
    if isinstance(raised, UndefinedError) and (member := _UNKNOWN_MEMBER.fullmatch(str(raised))):
        return f"This object has no attribute {member[1]}. If that is a macro, check the version of its package."
    if isinstance(raised, (TemplateError, TypeError, ValueError)) and str(raised):
        return str(raised)
    return f"{type(raised).__name__}: {raised}".removesuffix(": ")
