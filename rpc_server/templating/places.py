"""Turns whatever a template raised into an `Error` with a place, from the notes that it gathered on its way out."""

from __future__ import annotations

import re

from jinja2 import TemplateError, UndefinedError

from rpc_server.errors import Cancelled, CompilationError, Error, LimitExceeded
from rpc_server.templating.context import STRAY_RETURN, Origin, Return
from rpc_server.templating.tokens import token_offset

_UNKNOWN_NAME = re.compile(r"'\w+' is undefined")
_UNKNOWN_MEMBER = re.compile(r"'rpc_server[\w.]+ object' has no attribute ('.+')")

#: A tag that was being run: its template, its offset, and the token of the innermost expression under way in it.
_Tag = tuple[Origin, int, int | None]


def note_token(raised: Exception, token: int) -> Exception:
    """Note the expression that an exception is leaving, unless one inside it is noted. Return the exception."""
    vars(raised).setdefault("template_token", token)
    return raised


def take_token(raised: BaseException) -> int | None:
    return vars(raised).pop("template_token", None)


def note_tag(raised: BaseException, origin: Origin, offset: int) -> None:
    """Note the tag that an exception is leaving."""
    vars(raised).setdefault("template_tags", []).append((origin, offset, take_token(raised)))


def located(raised: BaseException, origin: Origin) -> Error:
    """Return the error for something that came out of the template `origin`.

    It gets the innermost template's place, unless it has one. If that is not in `origin`, `call_site` is.
    """
    error = _as_error(raised)
    tags: list[_Tag] = vars(error).setdefault("template_tags", vars(raised).get("template_tags", []))
    if tags and not isinstance(error, Cancelled):
        error.at(*_place(*tags[0]))
        own = next((_place(*tag) for tag in tags if tag[0] is origin), None)
        if own is None or own == (error.file, error.line, error.column):
            error.data.pop("call_site", None)
        else:
            error.data["call_site"] = dict(zip(("file", "line", "column"), own, strict=True))
    return error.with_traceback(raised.__traceback__)


def unplace(error: Error) -> None:
    """Take away an error's place, so that the template that it passes through next gives it one."""
    error.line = error.column = None
    vars(error).pop("template_tags", None)


def _place(origin: Origin, offset: int, token: int | None) -> tuple[str | None, int, int]:
    return origin.place(offset if token is None else token_offset(origin.source, offset, token))


def _as_error(raised: BaseException) -> Error:
    if isinstance(raised, MemoryError):
        return LimitExceeded("The template needs more memory than there is.")
    return raised if isinstance(raised, Error) else CompilationError(_describe(raised))


def _describe(raised: BaseException) -> str:
    if isinstance(raised, Return):
        return STRAY_RETURN
    if isinstance(raised, RecursionError):
        return "The template nests too deeply and passed the recursion limit. Does a macro call itself?"
    if isinstance(raised, UndefinedError) and _UNKNOWN_NAME.fullmatch(str(raised)):
        return f"{raised}. If it is a macro or a package, check its spelling and that the packages are installed."
    if isinstance(raised, UndefinedError) and (member := _UNKNOWN_MEMBER.fullmatch(str(raised))):
        return f"This object has no attribute {member[1]}. If that is a macro, check the version of its package."
    if isinstance(raised, (TemplateError, TypeError, ValueError)) and str(raised):
        return str(raised)
    return f"{type(raised).__name__}: {raised}".removesuffix(": ")
