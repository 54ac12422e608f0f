"""Stops the fixes of sqlfluff's that would delete or repeat SQL or Jinja.

When sqlfluff indents a line twice in one run, and `{%-` or its like strips that line's indent, it takes the length of
its first indent for that of the original. The second edit then reaches back over the line break, into the code.
"""

from __future__ import annotations

import logging

from sqlfluff.core.templaters import RawFileSlice, TemplatedFile

logger = logging.getLogger("sqlfluff.templater")


class GuardedFile(TemplatedFile):
    """A rendering that sees the range of each edit. After one that overreaches, it lets none through.

    To drop only that edit is not safe: sqlfluff has by then dropped those that it overlaps, such as half of a move.
    """

    def __init__(self, file: TemplatedFile, main: GuardedFile | None = None) -> None:
        """Wrap a rendering. `main` is the file's first, through which the edits of all its renderings are made."""
        super().__init__(file.source_str, file.fname, file.templated_str, file.sliced_file, file.raw_sliced)
        # The offsets of the lines whose edits overreach.
        self._overreaching: list[int] = main._overreaching if main else []
        # The start of each run of stripped white space that has a line break, by its end.
        self._stripped = {
            source.stop: source.start
            for kind, source, output in file.sliced_file
            if kind == "literal" and output.start == output.stop and "\n" in file.source_str[source]
        }

    def raw_slices_spanning_source_slice(self, source_slice: slice) -> list[RawFileSlice]:
        start, stop = source_slice.start, source_slice.stop
        if start > stop:
            # White space that `{{- x -}}` wrote gets such a range, and to edit that would repeat the tag.
            return [RawFileSlice(self.source_str[stop:start], "templated", stop)]
        if start < self._stripped.get(stop, start):
            self._overreaching.append(stop)
        return super().raw_slices_spanning_source_slice(source_slice)

    def source_only_slices(self) -> list[RawFileSlice]:
        """Return the parts in which sqlfluff starts no edit."""
        if not self._overreaching:
            return super().source_only_slices()
        line, _ = self.get_line_pos_of_char_pos(self._overreaching[0])
        logger.warning(
            f"{self.fname} was not fixed, because sqlfluff would delete code while indenting line {line}."
            " Fix it with `--exclude-rules LT02` first, or indent that line by hand."
        )
        # This part is the whole text. It starts before 0 and ends after the end, to keep out edits at either.
        size = len(self.source_str)
        return [RawFileSlice(" " * (2 * size + 1), "comment", -size)]
