"""Finds the refs, sources, vars and macros that a file's Jinja names, without rendering it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rpc_server.editor.document import Extent, edited
from rpc_server.editor.navigation.files import ProjectFile
from rpc_server.editor.tags import STRING, OpenCall, calls, tags

_LOOKUP = re.compile(r"(?<!\w)(?:ref|source|var)\s*\([^()]*\)?")
_STRING = re.compile(STRING, re.DOTALL)
_NAME = re.compile(
    rf"(?P<string>{STRING})|(?P<before>[|.]\s*|\b(?:macro|test)\s+)?(?P<name>[^\W\d]\w*(?:\.[^\W\d]\w*)*)(?P<call>\s*\()?",
    re.DOTALL,
)


class Lookup(NamedTuple):
    """A call of `ref`, `source` or `var`."""

    call: OpenCall
    extent: Extent
    # The model's, table's or var's name, without its quotes. None if it is not written out.
    name: Extent | None


class JinjaName(NamedTuple):
    """A name in a tag that is neither a filter nor an attribute."""

    # With its package, if one is written.
    text: str
    # Its last part.
    extent: Extent
    called: bool
    # "macro" or "test" where it is being defined, and otherwise empty.
    defines: str


def tag_extents(text: str, start: int = 0, end: int | None = None) -> list[Extent]:
    """Return the `{{ }}` and `{% %}` tags in a range."""
    return [(start + tag.start, start + tag.end) for tag in tags(text[start:end]) if tag.kind != "#"]


def lookups(file: ProjectFile) -> Iterator[Lookup]:
    """Yield a file's lookups. Those inside a string count too, since that is how hooks are written."""
    text = file.text
    regions: Iterable[Extent] = [(0, len(text))] if file.path.endswith(".py") else tag_extents(text)
    if file.is_yaml:
        regions = (each.extent for each in file.scalars if "description" not in each.keys)
    for region in dict.fromkeys(regions):
        for found in _LOOKUP.finditer(text, *region):
            closed, opened, _ = calls(text, *found.span())
            call = opened[0] if opened else closed[-1]
            names = call.arguments[:1] if call.name == "var" else call.arguments
            strings = list(_STRING.finditer(text, *found.span()))[: len(names)]
            written = strings[-1] if strings and None not in names and not opened else None
            yield Lookup(call, found.span(), written and (written.start() + 1, written.end() - 1))


def jinja_names(text: str, start: int = 0, end: int | None = None) -> Iterator[JinjaName]:
    """Yield the names in a range's tags, and in the tags that their strings hold."""
    for tag in tag_extents(text, start, end):
        for found in _NAME.finditer(text, *tag):
            before = (found["before"] or "").strip()
            if found["string"]:
                yield from jinja_names(text, found.start() + 1, found.end() - 1)
            elif before not in ("|", "."):
                last = found["name"].rpartition(".")[2]
                extent = found.end("name") - len(last), found.end("name")
                yield JinjaName(found["name"], extent, bool(found["call"]), before)


def strings(text: str, tag: Extent) -> Iterator[Extent]:
    """Yield the insides of a tag's strings."""
    return ((found.start() + 1, found.end() - 1) for found in _STRING.finditer(text, *tag))


def without_tags(text: str) -> str:
    """Return the text with each `{{ }}` made a name and other tags made blank, so that it reads as SQL."""
    fillers = {(start, end): ("_" if kind == "{" else " ") * (end - start) for kind, start, end, _ in tags(text)}
    return edited(text, fillers)
