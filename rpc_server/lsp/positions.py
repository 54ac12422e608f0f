"""Converts between the protocol's positions, which count UTF-16 units by default, and characters.

pygls can do this too, but it also ends a line at a form feed or U+2028, where no editor does.
"""

from __future__ import annotations

import re

from lsprotocol import types

# The codec and the bytes in a unit, by the name of the encoding that the client chose.
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_LINE_BREAK = re.compile(r"(\r\n|\r|\n)")


class Lines:
    """A text as the client has it. Lines and columns count from 1, and a byte order mark takes no column."""

    def __init__(self, text: str, encoding: str) -> None:
        self._text = text
        # Each line, and then its line break.
        self._parts = _LINE_BREAK.split(text)
        self._codec, self._width = _UNITS[encoding]
        self._mark = int(text.startswith("\ufeff"))

    def place(self, position: types.Position) -> tuple[int, int]:
        """Return the line and column of a position. One past the end of its line, or of the text, is at that end."""
        line, index = self._index(position)
        return line + 1, max(index - self._mark * (line == 0), 0) + 1

    def position(self, line: int, column: int) -> types.Position:
        line = min(max(line - 1, 0), len(self._parts) // 2)
        before = self._parts[2 * line][: max(column - 1, 0) + self._mark * (line == 0)]
        return types.Position(line, len(before.encode(self._codec, "surrogatepass")) // self._width)

    def range(self, line: int, column: int, end_line: int, end_column: int) -> types.Range:
        return types.Range(self.position(line, column), self.position(end_line, end_column))

    def replaced(self, part: types.Range, text: str) -> str:
        """Return the whole text, with another in place of this part."""
        places = self._index(part.start), self._index(part.end)
        start, end = (sum(map(len, self._parts[: 2 * line])) + index for line, index in places)
        return self._text[:start] + text + self._text[end:]

    def _index(self, position: types.Position) -> tuple[int, int]:
        if 2 * position.line >= len(self._parts):
            return len(self._parts) // 2, len(self._parts[-1])
        units = self._parts[2 * position.line].encode(self._codec, "replace")[: position.character * self._width]
        return position.line, len(units.decode(self._codec, "ignore"))
