"""`modules.re`, run on the `regex` library.

A match in Python's `re` holds the interpreter's lock and cannot be stopped, so one pattern that backtracks would
freeze the whole server. `regex` has a time limit and lets other threads run. `re` still judges each pattern's syntax.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeVar

import regex

from rpc_server.errors import LimitExceeded
from rpc_server.templating.limits import MAX_TEXT, check_text, checked, current_scope

MAX_PATTERN_SIZE = 100_000
# The time for each try at one match; the kill switch is looked at between tries.
MATCH_SECONDS = (0.05, 0.25, 1.0, 4.0)

_FLAGS = ("ASCII", "IGNORECASE", "LOCALE", "MULTILINE", "DOTALL", "UNICODE", "VERBOSE")
_SHORT_FLAGS = ("A", "I", "L", "M", "S", "U", "X")
# Escapes, which stay; then what is plain text to `re` and would be a POSIX class or a fuzzy match to `regex`.
_EXTENSION = re.compile(r"(\\N\{[^}]*\}|\\.)|(?<=\[):|\{(?!\d*+,?\d*+\})", re.DOTALL)
_ATOM = re.compile(r"\{(\d+),?\d*\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]?|.", re.DOTALL)

T = TypeVar("T")


class Pattern:
    """What `re.compile` gives."""

    def __init__(self, pattern: str, flags: int) -> None:
        _check_size(pattern)
        standard = re.compile(pattern, flags & ~re.DEBUG.value)
        self.pattern, self.flags = pattern, standard.flags
        self.groups, self.groupindex = standard.groups, standard.groupindex
        own_flags = sum(getattr(regex, name) for name in _FLAGS if flags & getattr(re, name))
        text = _EXTENSION.sub(lambda match: match[1] or "\\" + match[0], pattern)
        self._compiled = regex.compile(text, own_flags | regex.VERSION0, cache_pattern=False)

    def match(self, string: str, pos: int | None = None, endpos: int | None = None) -> Any:
        return _timed(self._compiled.match, string, pos, endpos)

    def fullmatch(self, string: str, pos: int | None = None, endpos: int | None = None) -> Any:
        return _timed(self._compiled.fullmatch, string, pos, endpos)

    def search(self, string: str, pos: int | None = None, endpos: int | None = None) -> Any:
        return _timed(self._compiled.search, string, pos, endpos)

    def findall(self, string: str, pos: int | None = None, endpos: int | None = None) -> list[Any]:
        return checked(_timed(self._compiled.findall, string, pos, endpos))

    def finditer(self, string: str, pos: int | None = None, endpos: int | None = None) -> Iterator[Any]:
        return iter(checked(_timed(lambda **limits: list(self._compiled.finditer(string, pos, endpos, **limits)))))

    def split(self, string: str, maxsplit: int = 0) -> list[Any]:
        return checked(_timed(self._compiled.split, string, maxsplit))

    def sub(self, repl: Any, string: str, count: int = 0) -> str:
        return self.subn(repl, string, count)[0]

    def subn(self, repl: Any, string: str, count: int = 0) -> tuple[str, int]:
        if isinstance(repl, str) and isinstance(string, str) and (len(string) + 1) * len(repl) > MAX_TEXT:
            matches = _timed(self._compiled.subn, "", string, count)[1]
            check_text(max(matches * len(repl), repl.count("\\") * len(string)))
        text, replaced = _timed(self._compiled.subn, repl, string, count)
        return checked(text), replaced

    def __repr__(self) -> str:
        return f"re.compile({self.pattern!r})"


def _check_size(pattern: str) -> None:
    """Raise if a pattern is too large. `regex` writes a repeat out, so `(a{1000}){1000}` is a million characters."""
    sizes, last = [0], 0
    for atom in _ATOM.finditer(pattern[: MAX_PATTERN_SIZE + 1]):
        if atom[0] == "(":
            sizes.append(0)
            continue
        if atom[1]:
            last *= max(int(atom[1][:20]) - 1, 0)
        else:
            last = sizes.pop() if atom[0] == ")" and len(sizes) > 1 else 1
        sizes[-1] += last
        if max(sizes[-1], len(pattern)) > MAX_PATTERN_SIZE:
            raise LimitExceeded(f"The pattern, with its repeats, is past the limit of {MAX_PATTERN_SIZE:,} characters.")


def _timed(function: Callable[..., T], *args: Any) -> T:
    scope = current_scope()
    for attempt, seconds in enumerate(MATCH_SECONDS):
        remaining = scope.remaining()
        try:
            # Letting go of the lock is slow under load, so a quick match does not.
            return function(*args, concurrent=attempt > 0, timeout=min(seconds, 2 * (remaining or seconds) + 0.05))
        except TimeoutError:
            scope.check()
    raise LimitExceeded(f"A regular expression ran past the limit of {MATCH_SECONDS[-1]:g} seconds for one match.")


_small_pattern = lru_cache(maxsize=128)(Pattern)


def _compile(pattern: str | Pattern, flags: int = 0) -> Pattern:
    if isinstance(pattern, Pattern):
        return pattern
    if not isinstance(pattern, str):
        raise TypeError("first argument must be string or compiled pattern")
    return (_small_pattern if len(pattern) <= 1000 else Pattern)(pattern, flags)


def _searching(method: Callable[[Pattern, str], Any]) -> Callable[..., Any]:
    return lambda pattern, string, flags=0: method(_compile(pattern, flags), string)


def _substituting(method: Callable[[Pattern, Any, str, int], Any]) -> Callable[..., Any]:
    return lambda pattern, repl, string, count=0, flags=0: method(_compile(pattern, flags), repl, string, count)


EXPORTS: Mapping[str, Any] = {
    **{name: getattr(re, name) for name in (*_FLAGS, *_SHORT_FLAGS, "NOFLAG", "escape", "error")},
    **{name: _searching(getattr(Pattern, name)) for name in ("match", "fullmatch", "search", "findall", "finditer")},
    "sub": _substituting(Pattern.sub),
    "subn": _substituting(Pattern.subn),
    "split": lambda pattern, string, maxsplit=0, flags=0: _compile(pattern, flags).split(string, maxsplit),
    "compile": _compile,
    "purge": lambda: None,
}
