"""Native rendering, where a template that is one expression gives that expression's value and not its text."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from io import StringIO
from typing import Any

from jinja2.compiler import has_safe_repr
from msgspec.structs import replace

from rpc_server.errors import CompilationError
from rpc_server.templating.guards import concatenate
from rpc_server.templating.lexer import Piece
from rpc_server.templating.limits import check_items, to_text
from rpc_server.templating.runtime import Frame, write
from rpc_server.templating.sandbox import Marked
from rpc_server.templating.shapes import TagShape
from rpc_server.templating.tokens import Literals

_TYPES = {"bool": (bool,), "number": (int, float)}


class NativeOutput(StringIO):
    """Output that keeps each value as it is."""

    def __init__(self) -> None:
        super().__init__()
        self.values: list[Any] = []

    def write(self, value: Any) -> int:
        self.values.append(value)
        check_items(len(self.values))
        return 0

    def result(self) -> Any:
        if len(self.values) != 1:
            return concatenate(self.values)
        value = self.values[0]
        return _convert(str(value), value._conversion) if isinstance(value, Marked) else value


def keeping_values(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for text, text_offset, shape, literals, offset in pieces:
        yield text, text_offset, _keeping(shape) if shape.kind == "{{" else shape, literals, offset


def _keeping(shape: TagShape) -> TagShape:
    def keep(frame: Frame, literals: Literals) -> None:
        value = shape.code(frame, literals)
        if not isinstance(frame.out, NativeOutput):
            write(frame, value)
        elif shape.constant and (text := to_text(value)) and has_safe_repr(value):
            # Jinja folds a constant into the text around it, so in dbt `{{ 1 }}` is "1".
            frame.out.write(text)
        else:
            frame.out.write(value)

    return replace(shape, kind="{%", code=keep)


def _convert(text: str, conversion: str) -> Any:
    if conversion == "text":
        return text
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, MemoryError):
        value = text
    if conversion in _TYPES and type(value) not in _TYPES[conversion]:
        raise CompilationError(f"Could not convert value '{text}' into type '{conversion}'")
    return value
