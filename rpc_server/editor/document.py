"""The text as typed, and positions in it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property

from rpc_server.errors import InvalidParams
from rpc_server.templating import Span

_LINE_BREAK = re.compile(r"\r\n?")
_MARKED = re.compile(r"\{[{%][^\n]*?[}%]\}|\w+|'[^'\n]*'|\"[^\"\n]*\"|[^\n]?")
_TAG = re.compile(r".*?(?:[}%]\}|\Z)", re.DOTALL)

# A range of a text, as offsets.
Extent = tuple[int, int]


class TextDocument:
    """Converts between offsets in a text and its lines and columns."""

    def __init__(self, text: str) -> None:
        self.text = _LINE_BREAK.sub("\n", text)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def offset(self, line: int, column: int) -> int:
        """Return a position's offset. A column past the end of its line means the end of that line."""
        starts = self._line_starts
        if line > len(starts):
            raise InvalidParams(f"`line` is {line}, but the text ends in line {len(starts)}.", param="line")
        end = starts[line] - 1 if line < len(starts) else len(self.text)
        return min(starts[line - 1] + column - 1, end)

    def place(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def word_at(self, start: int) -> tuple[int, int]:
        """Return the range of the tag, word or character that starts here."""
        found = _MARKED.match(self.text, start)
        return start, found.end() if found else start

    def at(self, line: int | None, column: int | None) -> tuple[int, int]:
        """Return the range to mark for an error's place, which may be missing."""
        return self.word_at(self.offset(min(line or 1, len(self._line_starts)), column or 1))

    def typed_range(self, sql: str, span: Span, start: int, end: int) -> tuple[int, int]:
        """Return where a range of the rendered SQL was typed.

        What a tag wrote is at that tag, or at its word in the tag.
        """
        if span.verbatim:
            shift = span.source_offset - span.output_start
            return start + shift, min(end, span.output_end) + shift
        tag = _TAG.match(self.text, span.source_offset)
        word = re.compile(rf"(?<!\w){re.escape(sql[start:end])}(?!\w)")
        if tag and sql[start:end].isidentifier() and (found := word.search(self.text, *tag.span())):
            return found.span()
        return self.word_at(span.source_offset)


def words(text: str, word: str, within: Extent | None = None) -> list[Extent]:
    """Return the places where a whole word stands, in any letter case."""
    pattern = re.compile(rf"(?<![\w$]){re.escape(word)}(?![\w$])", re.IGNORECASE)
    return [found.span() for found in pattern.finditer(text, *(within or (0, len(text))))]


def edited(text: str, edits: Mapping[Extent, str]) -> str:
    """Return the text with each range replaced."""
    parts, done = [], 0
    for (start, end), new in sorted(edits.items()):
        parts += [text[done:start], new]
        done = end
    return "".join([*parts, text[done:]])
