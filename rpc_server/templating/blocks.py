"""Finds the named top-level blocks of a file, by dbt's rules, without parsing what is inside them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

import msgspec

from rpc_server.errors import CompilationError
from rpc_server.templating.context import Origin
from rpc_server.templating.tokens import STRING

_NAME = r"[A-Za-z_][A-Za-z_0-9]*+"
_RAW = r"\{%-?\s*+raw\s*+-?%\}.*?\{%-?\s*+endraw\s*+-?%\}"
_EXPRESSION = rf"""\{{\{{(?:[^'"}}]++|{STRING}|\}}(?!\}}))*+\}}\}}"""
# Everything up to the next statement, then that statement. Nothing is ever matched twice, so the scan is linear.
_NEXT_STATEMENT = re.compile(
    rf"(?:[^{{]++|{_EXPRESSION}|\{{#.*?#\}}|{_RAW}|\{{(?![{{#]|%-?\s*+[A-Za-z_]))*+"
    rf"""(?P<tag>\{{%-?\s*+(?P<kind>{_NAME})(?:\s++(?P<name>{_NAME}))?(?:[^'"%]++|{STRING}|%(?!\}}))*+%\}})?""",
    re.DOTALL,
)
_SPACE = re.compile(r"\s*")
_ADAPTER = re.compile(r"""\badapter\s*=\s*['"]([^'"]*)""")
_CLOSERS = {"{{": "}}", "{#": "#}", "{%": "%}"}


class Block(msgspec.Struct, frozen=True, gc=False):
    """A named block of a file.

    `text` is `source[start:end]`, with the white space that `{%-` and `-%}` strip; `line` is the opening tag's.
    """

    kind: str
    name: str
    macro_name: str
    start: int
    end: int
    line: int
    text: str
    body: str
    body_line: int


def find_blocks(source: str, kinds: Collection[str], *, file: str | None = None) -> list[Block]:
    """Return the blocks of these kinds, in order. They may not stand inside one another, an `if` or a `for`."""
    blocks: list[Block] = []
    control: list[str] = []
    opening: re.Match[str] | None = None
    line, counted = 1, 0
    for tag in _statements(source, file):
        kind = tag["kind"]
        if kind in ("if", "for"):
            control.append(kind)
        elif kind in ("endif", "endfor"):
            if not control or control[-1] != kind[3:]:
                expected = f"expected 'end{control[-1]}'" if control else f"no '{kind[3:]}' is open"
                raise _error(f"Unexpected '{kind}': {expected}.", source, tag.start("tag"), file)
            control.pop()
        elif kind in kinds:
            _check_opening(tag, opening, control, file)
            opening = tag
        elif opening is not None and kind == "end" + opening["kind"]:
            line += source.count("\n", counted, opening.start("tag"))
            counted = opening.start("tag")
            blocks.append(_block(opening, tag, line))
            opening = None
    if opening is not None:
        message = f"The text ends without finding a close tag for {opening['kind']}. Add {{% end{opening['kind']} %}}."
        raise _error(message, source, opening.start("tag"), file)
    return blocks


def _statements(source: str, file: str | None) -> Iterator[re.Match[str]]:
    for match in _NEXT_STATEMENT.finditer(source):
        kind, end = match["kind"], match.end()
        if kind == "raw":
            raise _error("This 'raw' block has no {% endraw %}.", source, match.start("tag"), file)
        if kind is not None:
            yield match
        elif end < len(source):
            closer = _CLOSERS[source[end : end + 2]]
            raise _error(f"Unexpected end of file: expected '{closer}'. Is a quote left open?", source, end, file)


def _check_opening(tag: re.Match[str], outer: re.Match[str] | None, control: list[str], file: str | None) -> None:
    if control:
        message = f"A '{tag['kind']}' block must be at the top level of its file, not inside '{control[-1]}'."
    elif outer is not None:
        message = (
            f"A '{tag['kind']}' block cannot be nested in the {outer['kind']} '{outer['name']}'."
            f" Is its {{% end{outer['kind']} %}} missing?"
        )
    elif tag["name"] is None:
        message = f"This '{tag['kind']}' block needs a name."
    else:
        return
    raise _error(message, tag.string, tag.start("tag"), file)


def _block(opening: re.Match[str], closing: re.Match[str], line: int) -> Block:
    source, kind, name = opening.string, opening["kind"], opening["name"]
    start, body_start = _extent(opening)
    body_end, end = _extent(closing)
    body_line = line + source.count("\n", opening.start("tag"), body_start)
    macro_name = name
    if kind == "test":
        macro_name = f"test_{name}"
    elif kind == "materialization":
        adapter = _ADAPTER.search(opening["tag"])
        macro_name = f"materialization_{name}_{adapter[1] if adapter else 'default'}"
    return Block(kind, name, macro_name, start, end, line, source[start:end], source[body_start:body_end], body_line)


def _extent(tag: re.Match[str]) -> tuple[int, int]:
    """Return where a tag starts and ends, counting the white space that it strips."""
    source, (start, end) = tag.string, tag.span("tag")
    if source[start + 2] == "-":
        before = source[tag.start() : start].rstrip()
        # White space between two stripping tags belongs to the first.
        if before or not source.endswith("-%}", 0, tag.start()):
            start = tag.start() + len(before)
    if source[end - 3] == "-" and (space := _SPACE.match(source, end)):
        end = space.end()
    return start, end


def _error(message: str, source: str, offset: int, file: str | None) -> CompilationError:
    return CompilationError(message).at(*Origin(source, file, 1).place(offset))
