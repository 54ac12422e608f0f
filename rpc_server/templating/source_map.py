"""Tells which part of a template wrote which part of its output."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from io import StringIO
from typing import NamedTuple

from rpc_server.templating.lexer import Piece
from rpc_server.templating.runtime import Frame
from rpc_server.templating.shapes import TagShape


class Span(NamedTuple):
    """A stretch of output.

    Verbatim output is a copy of the source from `source_offset` on. Other output came from the tag there.
    """

    output_start: int
    output_end: int
    source_offset: int
    verbatim: bool


class Mapped(StringIO):
    """Output that is told where in the source each stretch comes from."""

    def __init__(self) -> None:
        super().__init__()
        self.spans: list[Span] = []
        self._since = (0, 0, False)

    def mark(self, offset: int, verbatim: bool) -> None:
        start, source_offset, was_verbatim = self._since
        if self.tell() > start:
            self.spans.append(Span(start, self.tell(), source_offset, was_verbatim))
        self._since = (self.tell(), offset, verbatim)


def _mark(frame: Frame, place: tuple[int, bool]) -> None:
    if isinstance(frame.out, Mapped):
        frame.out.mark(*place)


_MARK = TagShape("{%", _mark)


def with_marks(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Yield the pieces with a marking statement on each side of every text, so that plain rendering pays nothing."""
    for text, text_offset, shape, literals, offset in pieces:
        yield "", text_offset, _MARK, (text_offset, True), text_offset
        yield text, text_offset, _MARK, (offset, False), offset
        yield "", offset, shape, literals, offset
