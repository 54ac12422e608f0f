"""The inside of one tag: its tokens, and the literals that are lifted out so that similar tags share their code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from jinja2.lexer import Token, float_re, integer_re, operator_re, operators

from rpc_server.errors import CompilationError, Error, LimitExceeded

MAX_NESTING = 40
MAX_TAG_TOKENS = 200_000

_SINGLE = r"[^'\\]*+(?:\\.[^'\\]*+)*+'"
_DOUBLE = r'[^"\\]*+(?:\\.[^"\\]*+)*+"'
STRING = f"'{_SINGLE}|\"{_DOUBLE}"
# Strings and plain whole numbers. It starts with one character class, for which `re` has a quick search.
_LITERAL = re.compile(
    rf"""(['"1-9](?:(?<='){_SINGLE}|(?<="){_DOUBLE}|(?<=\d)(?<![\w.].)(?<![eE][-+].)[0-9]{{0,17}}+(?![\w.])))""",
    re.DOTALL,
)
_TOKEN = re.compile(
    rf"(?P<name>[^\W\d]\w*)|(?P<string>{STRING})|(?P<operator>{operator_re.pattern})"
    rf"|(?P<float>(?ix:{float_re.pattern}))|(?P<integer>(?ix:{integer_re.pattern}))|\S",
    re.DOTALL,
)
NEWLINE = re.compile(r"\r\n?")
_BRACKETS = {"(": ")", "[": "]", "{": "}"}

Literals = tuple[Any, ...]
Outline = tuple[Any, ...]


class BadSource(Exception):
    """An error in a template's text, on its way to the code that knows the file and can turn `offset` into a line."""

    def __init__(self, error: Error | str, offset: int) -> None:
        self.error = CompilationError(error) if isinstance(error, str) else error
        self.offset = offset


class Slot(int):
    """Stands for the number at this index of a tag's literals."""


def slots(constant: object) -> list[int]:
    """Return which literals a parsed constant stands for. There are several where Jinja joined adjacent strings."""
    if isinstance(constant, str):
        return [int(index) for index in constant.split()]
    return [int(constant)] if isinstance(constant, Slot) else []


def lift(tag: str) -> tuple[Outline, Literals]:
    """Split a tag into what it has in common with tags that differ only in literals and spacing, and its literals."""
    parts = _LITERAL.split(tag)
    literals = tuple([_literal_value(text) for text in parts[1::2]])
    return (" ".join("\0".join(parts[::2]).split()), *map(type, literals)), literals


def _literal_value(text: str) -> Any:
    if text[0] not in "'\"":
        return int(text)
    if "\\" not in text and "\r" not in text:
        return text[1:-1]
    try:
        return NEWLINE.sub("\n", text[1:-1]).encode("ascii", "backslashreplace").decode("unicode-escape")
    except UnicodeError as error:
        raise BadSource(f"A string has a bad escape: {str(error).split(':')[-1].strip()}", 0) from None


def tokenize(tag: str) -> list[Token]:
    """Return tokens for Jinja's parser, with placeholders for lifted literals.

    Each token's `lineno` is its index, so the nodes and errors that the parser makes say exactly where they are.
    """
    lifted = {match.start(): index for index, match in enumerate(_LITERAL.finditer(tag))}
    tokens = []
    for position, match in enumerate(scan(tag, 0)):
        kind, text = match.lastgroup or "", match[0]
        value: Any = text
        if kind == "operator":
            kind = operators[text]
        elif (index := lifted.get(match.start())) is not None:
            value = f"{index} " if kind == "string" else Slot(index)
        elif kind != "name":
            value = float(text) if kind == "float" else int(text, 0)
        tokens.append(Token(position, kind, value))
    tokens.append(Token(len(tokens), "variable_end" if tag[1] == "{" else "block_end", ""))
    return tokens


def scan(source: str, start: int) -> Iterator[re.Match[str]]:
    """Yield the tokens of the tag that opens at `start`, up to the first closer that is outside all brackets."""
    closers = ("}}", "-}}") if source[start + 1] == "{" else ("%}", "-%}", "+%}")
    expected: list[str] = []
    inside = start + (3 if source.startswith(("-", "+"), start + 2) else 2)
    for count, match in enumerate(_TOKEN.finditer(source, inside)):
        if count > MAX_TAG_TOKENS:
            raise BadSource(LimitExceeded(f"This tag is longer than the limit of {MAX_TAG_TOKENS:,} tokens."), start)
        if match.lastgroup is None:
            hint = ": the string is not closed" if match[0] in "'\"" else ""
            raise BadSource(f"unexpected char {match[0]!r}{hint}", match.start())
        if match.lastgroup == "operator":
            if not expected and source.startswith(closers, match.start()):
                return
            _balance(expected, match[0], match.start())
        yield match
    raise BadSource(f"unexpected end of template, expected {(expected or closers[:1])[-1]!r}.", start)


def _balance(expected: list[str], operator: str, offset: int) -> None:
    if operator in _BRACKETS:
        expected.append(_BRACKETS[operator])
        refuse_deep(len(expected), offset)
    elif operator in ")]}":
        if not expected:
            raise BadSource(f"unexpected '{operator}'", offset)
        if (closer := expected.pop()) != operator:
            raise BadSource(f"unexpected '{operator}', expected '{closer}'", offset)


def refuse_deep(depth: int, offset: int) -> None:
    if depth > MAX_NESTING:
        raise BadSource(LimitExceeded(f"Blocks or brackets nest deeper than the limit of {MAX_NESTING}."), offset)


def token_offset(source: str, start: int, position: int) -> int:
    """Return where a token of the tag at `start` begins. The position past the last token is the tag's closer."""
    end = start + 2
    for index, match in enumerate(scan(source, start)):
        if index == position:
            return match.start()
        end = match.end()
    return len(source) - len(source[end:].lstrip())
