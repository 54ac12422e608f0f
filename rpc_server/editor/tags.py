"""Finds Jinja tags, and the calls inside one, in text that may be unfinished."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from rpc_server.context.nodes import Node, Ref
from rpc_server.errors import Error
from rpc_server.manifest.manifest import Manifest

STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_OPENING = re.compile(r"\{[{%#]")
_END_RAW = re.compile(r"\{%[-+]?\s*endraw\s*[-+]?%\}|\Z")
_RAW = re.compile(r"\{%[-+]?\s*raw\s*[-+]?%\}")
_STRUCTURE = re.compile(rf"{STRING}|\{{[{{%]|%\}}|[{{}}]", re.DOTALL)
_NEXT_TAG_OR_END = re.compile(r"[}%]\}|(?=\{[{%])|\Z")
_TOKEN = re.compile(
    rf"""(?P<string>{STRING})|(?P<open_string>['"].*)|(?P<name>[^\W\d][\w.]*)|(?P<number>\d[\d.]*)|[=!<>]=|\S""",
    re.DOTALL,
)


class Tag(NamedTuple):
    """One Jinja tag, which may not be closed yet."""

    # The character after the brace: `{`, `%` or `#`.
    kind: str
    start: int
    end: int
    closed: bool


@dataclass(slots=True)
class OpenCall:
    """A call whose closing bracket has not been typed."""

    # Empty for brackets that call nothing.
    name: str
    start: int
    end: int
    # The text of each constant argument, and None for any other. The last one may be unfinished.
    arguments: list[str | None] = field(default_factory=list)
    keywords: dict[str, str | None] = field(default_factory=dict)
    # The tokens of the argument that is being read.
    pending: list[re.Match[str]] = field(default_factory=list)

    def end_argument(self) -> None:
        tokens, self.pending = self.pending, []
        if len(tokens) > 1 and tokens[1][0] == "=":
            self.keywords[tokens[0][0]] = _constant(tokens[2:])
        elif tokens:
            self.arguments.append(_constant(tokens))


def tags(text: str, at: int = 0) -> Iterator[Tag]:
    """Yield the tags from an offset on. One that is not closed ends where the next one starts."""
    while opening := _OPENING.search(text, at):
        start, kind = opening.start(), opening[0][1]
        if kind == "#":
            found = text.find("#}", start + 2)
            at, closed = (len(text), False) if found < 0 else (found + 2, True)
        else:
            at, closed = _end(text, start + 2, kind)
        yield Tag(kind, start, at, closed)
        if _RAW.match(text, start) and (end := _END_RAW.search(text, at)):
            at = end.start()


def _end(text: str, start: int, kind: str) -> tuple[int, bool]:
    depth = 0
    for token in _STRUCTURE.finditer(text, start):
        if token[0] in ("{{", "{%"):
            break
        if not depth and text.startswith("}}" if kind == "{" else "%}", token.start()):
            return token.start() + 2, True
        depth += {"{": 1, "}": -1}.get(token[0], 0)
    # A quote that is not closed may have swallowed the end.
    end = _NEXT_TAG_OR_END.search(text, start)
    return (end.end(), bool(end[0])) if end else (len(text), False)


def calls(text: str, start: int, end: int) -> tuple[list[OpenCall], list[OpenCall], re.Match[str] | None]:
    """Return a range's closed calls, inner ones first; those left open, outermost first; and its last token."""
    closed: list[OpenCall] = []
    opened: list[OpenCall] = []
    last = None
    for token in _TOKEN.finditer(text, start, end):
        if token[0] in (")", "]", "}") and opened:
            call = opened.pop()
            call.end_argument()
            call.end = token.end()
            closed.append(call)
        elif token[0] == "," and opened:
            opened[-1].end_argument()
        elif opened:
            opened[-1].pending.append(token)
        if token[0] in ("(", "[", "{"):
            name = last if token[0] == "(" and last and last["name"] else None
            opened.append(OpenCall(name[0] if name else "", (name or token).start(), end))
        last = token
    return closed, opened, last


def target_of(manifest: Manifest, call: OpenCall, package: str) -> Node | None:
    """Return the node that a call of `ref` or `source` with constant arguments means."""
    names = [name for name in call.arguments if name is not None]
    if len(names) != len(call.arguments):
        return None
    with suppress(Error):
        if call.name == "source" and len(names) == 2:
            return manifest.find_source(names[0], names[1], package)
        if call.name == "ref" and len(names) in (1, 2):
            version = call.keywords.get("version") or call.keywords.get("v")
            return manifest.find_ref(Ref(names[-1], names[0] if names[1:] else None, version), package)
    return None


def named_nodes(manifest: Manifest, text: str, package: str) -> list[Node]:
    """Return the nodes that a text's refs and sources spell out, without rendering it."""
    found = (call for tag in tags(text) if tag.kind != "#" for call in calls(text, tag.start + 2, tag.end)[0])
    return [node for call in found if (node := target_of(manifest, call, package))]


def _constant(tokens: list[re.Match[str]]) -> str | None:
    if len(tokens) != 1:
        return None
    return tokens[0][0][1:-1] if tokens[0]["string"] else tokens[0]["number"]


def open_tag(text: str, cursor: int) -> int | None:
    """Return the start of the Jinja tag that the cursor is in."""
    last = next(reversed(list(tags(text[:cursor]))), None)
    return last.start if last and not last.closed and last.end == cursor else None
