"""Source maps for sqlfluff. Its own tracer makes them, so its rules see what they expect, and each is checked."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from contextlib import suppress

from jinja2 import TemplateSyntaxError
from sqlfluff.core.errors import SQLFluffSkipFile
from sqlfluff.core.templaters import JinjaTemplater, TemplatedFile

from rpc_server.errors import Error
from rpc_server.templating.lexer import split

Render = Callable[[str], str]

# A `set` with `=` opens no block.
_OPENING = re.compile(r"\{%[-+]?\s*(call|macro|filter|for|set(?=\s[\w.,\s]+(?:\||[-+]?%\})))\b")
_CLOSING = re.compile(r"\{%[-+]?\s*end(?:call|macro|filter|for|set)\b")
_JUMP = re.compile(r"\{%[-+]?\s*(?:break|continue|for\b.*\brecursive)\s*[-+]?%\}", re.DOTALL)
# The tracer always loses its way in a `filter` block, and in a loop that jumps. In the others it does so if they are
# nested, or if a `call` writes something. So they are hidden from it only at a second try.
_HIDDEN_AT_EACH_TRY = (("filter",), ("filter", "set", "call", "macro"))
_MASK = re.compile(r"\{\{(-?) *_rpc_(\d+)_* *(-?)\}\}")


def sliced(templater: JinjaTemplater, text: str, path: str, render: Render) -> TemplatedFile:
    """Return the rendered text with its source map. A file whose map cannot be trusted is skipped."""
    # First, so that an error has its place in the text as typed, and not in the tracer's copy of it.
    sql = render(text)
    if sql == text and "{" not in text:
        return TemplatedFile(text, path)

    def render_once(template: str) -> str:
        return sql if template == text else render(template)

    for kinds in _HIDDEN_AT_EACH_TRY:
        with suppress(Error, SQLFluffSkipFile, TemplateSyntaxError, ValueError):
            if is_faithful(file := _traced(templater, text, path, render_once, _opaque_blocks(text, kinds))):
                return file
    raise SQLFluffSkipFile(f"Skipped file {path} because its SQL cannot be traced back to its Jinja")


def is_faithful(file: TemplatedFile) -> bool:
    """Whether each slice is one piece of the source, and only expressions write anything but a copy of themselves."""
    pieces = {(each.source_idx, each.end_source_idx()): each for each in file.raw_sliced}
    for kind, source, output in file.sliced_file:
        piece, written = pieces.get((source.start, source.stop)), file.templated_str[output]
        if piece is None or piece.slice_type != kind:
            return False
        # sqlfluff takes a block's tag to write nothing. If a `call` does write, a fix nearby repeats the tag.
        if written and kind != "templated" and (kind, written) != ("literal", piece.raw):
            return False
    return True


def _traced(templater: JinjaTemplater, text: str, path: str, render: Render, blocks: list[slice]) -> TemplatedFile:
    """Trace the text, with each of these blocks shown to the tracer as one expression of the same length."""
    masked, insides = text, []
    for number, block in enumerate(blocks):
        code = text[block]
        opening, closing = "-" * (code[2] == "-"), "-" * (code[-3] == "-")
        insides.append(code[2 + len(opening) : -2 - len(closing)])
        mask = "{{" + opening + f"_rpc_{number}".ljust(len(insides[-1]), "_") + closing + "}}"
        masked = masked[: block.start] + mask + masked[block.stop :]

    def render_unmasked(template: str) -> str:
        if blocks:
            template = _MASK.sub(lambda mask: "{%" + mask[1] + insides[int(mask[2])] + mask[3] + "%}", template)
        return render(template)

    pieces, slices, sql = templater.slice_file(masked, render_unmasked)
    pieces = [piece._replace(raw=text[piece.source_slice()]) for piece in pieces]
    return TemplatedFile(text, path, sql, slices, pieces)


def _opaque_blocks(text: str, kinds: Collection[str]) -> list[slice]:
    """Return the outermost of the blocks of these kinds, and of the loops that jump or recurse."""
    blocks: list[slice] = []
    opened: list[tuple[str, int]] = []
    jumping: set[int] = set()
    for _, _, tag, offset in split(text):
        if opening := _OPENING.match(tag):
            opened.append((opening[1], offset))
        if _JUMP.match(tag):
            jumping.update([start for kind, start in opened if kind == "for"][-1:])
        if opened and _CLOSING.match(tag):
            kind, start = opened.pop()
            if kind in kinds or start in jumping:
                blocks = [*(each for each in blocks if each.start < start), slice(start, offset + len(tag))]
    return blocks
