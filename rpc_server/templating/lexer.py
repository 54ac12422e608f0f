"""Splits a template into text and tags, applies white space control, and finds each tag's compiled shape."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Mapping

from rpc_server.templating.cache import Cache
from rpc_server.templating.limits import current_scope
from rpc_server.templating.shapes import TagShape, compile_tag
from rpc_server.templating.tokens import NEWLINE, STRING, VARIABLE_MARK, BadSource, Literals, Outline, lift, scan

TAG_CACHE_BYTES = 2_000_000
SHAPE_CACHE_BYTES = 20_000_000

# A whole tag; or only its opener, if it is broken or nests braces, and then `scan` finds its end.
_TAG = re.compile(
    rf"""\{{(?:\{{(?:[^'"{{}}]++|{STRING}|\{{(?:[^'"{{}}]++|{STRING})*+\}})*+\}}\}}"""
    rf"""|%(?:[^'"%]++|{STRING}|%(?!\}}))*+%\}}|#.*?#\}}|[{{%#])""",
    re.DOTALL,
)
_RAW = re.compile(r"\{%[-+]?\s*raw\s*-?%\}")
_END_RAW = re.compile(r"\{%[-+]?\s*+endraw\s*+[-+]?%\}")

NOTHING = TagShape("{#")
END = TagShape("")

# Text and its offset; then the tag that follows it, as its shape, its literals and its offset.
Piece = tuple[str, int, TagShape, Literals, int]


def split(source: str) -> Iterator[tuple[str, int, str, int]]:
    """Yield each stretch of text with the tag after it, and their offsets. Comments and `raw` tags come as ""."""
    position, strip, raw = 0, False, False
    while True:
        match = (_END_RAW if raw else _TAG).search(source, position)
        if match is None:
            if raw:
                raise BadSource("Missing end of raw directive", source.rfind("{%", 0, position))
            break
        start, tag = match.start(), match[0]
        if len(tag) == 2:
            tag = _unusual_tag(source, start)
        text = source[position:start]
        if strip:
            text = text.lstrip()
        text_offset, position = start - len(text), start + len(tag)
        if tag[2] == "-":
            text = text.rstrip()
        strip = tag[-3] == "-" and tag != "{#-#}"
        if raw or ("raw" in tag and _RAW.fullmatch(tag)):
            raw, tag = not raw, ""
        yield text, text_offset, "" if tag[:2] == "{#" else tag, start
    text = source[position:].lstrip() if strip else source[position:]
    yield text.removesuffix("\n").removesuffix("\r"), len(source) - len(text), "", len(source)


def _unusual_tag(source: str, start: int) -> str:
    if source[start + 1] == "#":
        raise BadSource("Missing end of comment tag", start)
    *_, last = None, *scan(source, start)
    return source[start : source.index("}}", last.end() if last else start) + 2]


class Lexer:
    """Remembers tags at two levels: by their exact text, and by their outline."""

    def __init__(self, known: Mapping[str, Container[str]]) -> None:
        self._known = known
        self._tags: Cache[str, tuple[TagShape, Literals]] = Cache(TAG_CACHE_BYTES, _weigh_tag)
        self._shapes: Cache[Outline, TagShape] = Cache(SHAPE_CACHE_BYTES, _weigh_shape)

    def pieces(self, source: str) -> list[Piece]:
        pieces: list[Piece] = []
        for text, text_offset, tag, offset in split(source):
            shape, literals = self.tag(tag, offset) if tag else (NOTHING, ())
            pieces.append((text, text_offset, shape, literals, offset))
        pieces.append(("", len(source), END, (), len(source)))
        return list(_plain_newlines(pieces)) if "\r" in source else pieces

    def tag(self, tag: str, offset: int) -> tuple[TagShape, Literals]:
        """Return a tag's shape and its literals."""
        if known := self._tags.get(tag):
            return known
        current_scope().check()
        try:
            outline, literals = lift(tag)
            if (shape := self._shapes.get(outline)) is None:
                shape = compile_tag(tag, self._known)
                if shape.variables == outline[0].count(VARIABLE_MARK):
                    self._shapes.put(outline, shape)
        except BadSource as error:
            error.offset += offset
            raise
        return self._tags.put(tag, (shape.named(literals) if shape.variables else shape, literals))


def _plain_newlines(pieces: list[Piece]) -> Iterator[Piece]:
    """Yield the pieces with each line ending as a line feed, as Jinja writes it.

    Each line becomes a piece, so that offsets stay true.
    """
    for text, text_offset, shape, literals, offset in pieces:
        start = 0
        for ending in NEWLINE.finditer(text):
            yield text[start : ending.start()] + "\n", text_offset + start, NOTHING, (), offset
            start = ending.end()
        yield text[start:], text_offset + start, shape, literals, offset


def _weigh_tag(tag: str) -> int:
    return 250 + 2 * len(tag) + 60 * tag.count(",")


def _weigh_shape(outline: Outline) -> int:
    return 1000 + 50 * len(outline[0])
