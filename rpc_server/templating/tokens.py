"""The inside of one tag: its tokens, and the literals and variables that are lifted out so that tags share code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from jinja2.lexer import Token, float_re, integer_re, operator_re, operators

from rpc_server.errors import CompilationError, Error, LimitExceeded

MAX_NESTING = 40
MAX_TAG_TOKENS = 200_000

STRING = r"""'[^'\\]*+(?:\\.[^'\\]*+)*+'|"[^"\\]*+(?:\\.[^"\\]*+)*+\""""
# Names that a body gets only if it mentions them.
SPECIAL_NAMES = frozenset({"loop", "caller", "varargs", "kwargs"})
_KEYWORDS = "and|or|not|in|is|if|else|recursive|[Tt]rue|[Ff]alse|[Nn]one|" + "|".join(SPECIAL_NAMES)
# A name that looks like a variable's: not a statement's, a filter's, a test's, a function's or an argument's.
# A wrong guess costs only speed: a tag shares its code only if each name that was lifted is parsed as a variable.
_VARIABLE = (
    rf"(?=[a-z_]\w*+(?!\())(?:(?<=set )|(?=\w++(?!\s*+=[^=]))(?<![%|] )(?<!%- )(?<!\bis )(?<!\bis not ))"
    rf"(?!(?:{_KEYWORDS})\b)\w++"
)
_NUMBER = r"[1-9](?<![eE][-+].)[0-9]{0,17}+(?![\w.])"
_LITERAL = re.compile(rf"""(?=['"\w])({STRING}|(?<![\w.|%])(?:{_NUMBER}|{_VARIABLE}))""", re.DOTALL)
# What stands in an outline for each thing that was lifted.
_STRING_MARK, _NUMBER_MARK, VARIABLE_MARK = "\0", "\1", "\2"
_MARKS = dict.fromkeys("'\"", _STRING_MARK) | dict.fromkeys("123456789", _NUMBER_MARK)
_TOKEN = re.compile(
    rf"(?=\S)(?:(?P<name>[^\W\d]\w*)|(?P<string>{STRING})|(?P<operator>{operator_re.pattern})"
    rf"|(?P<float>(?ix:{float_re.pattern}))|(?P<integer>(?ix:{integer_re.pattern}))|.)",
    re.DOTALL,
)
NEWLINE = re.compile(r"\r\n?")
_BRACKETS = {"(": ")", "[": "]", "{": "}"}

Literals = tuple[Any, ...]
Outline = tuple[str, int]


class BadSource(Exception):
    """An error in a template's text, on its way to the code that knows the file and can turn `offset` into a line."""

    def __init__(self, error: Error | str, offset: int) -> None:
        self.error = CompilationError(error) if isinstance(error, str) else error
        self.offset = offset


class Slot(int):
    """Stands for the number at this index of a tag's literals."""


class Variable(str):
    """A name that was lifted, with its index in the tag's literals."""

    slot: int


def slots(constant: object) -> list[int]:
    """Return which literals a parsed constant stands for. There are several where Jinja joined adjacent strings."""
    if isinstance(constant, str):
        return [int(index) for index in constant.split()]
    return [int(constant)] if isinstance(constant, Slot) else []


def lift(tag: str) -> tuple[Outline, Literals]:
    """Split a tag into what it shares with tags that differ only in literals, variables and spacing, and those."""
    parts = _LITERAL.split(tag)
    literals = []
    for index in range(1, len(parts), 2):
        text = parts[index]
        mark = parts[index] = _MARKS.get(text[0], VARIABLE_MARK)
        literals.append(text if mark is VARIABLE_MARK else int(text) if mark is _NUMBER_MARK else _string_value(text))
    return (" ".join("".join(parts).split()), len(literals)), tuple(literals)


def _string_value(text: str) -> str:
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
        elif (index := lifted.get(match.start())) is None:
            value = text if kind == "name" else float(text) if kind == "float" else int(text, 0)
        elif kind == "name":
            value = Variable(text)
            value.slot = index
        else:
            value = f"{index} " if kind == "string" else Slot(index)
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
        kind, text = match.lastgroup, match[0]
        if kind is None:
            hint = ": the string is not closed" if text in "'\"" else ""
            raise BadSource(f"unexpected char {text!r}{hint}", match.start())
        if kind == "operator":
            if not expected and source.startswith(closers, match.start()):
                return
            if text in "()[]{}":
                _balance(expected, text, match.start())
        yield match
    raise BadSource(f"unexpected end of template, expected {(expected or closers[:1])[-1]!r}.", start)


def _balance(expected: list[str], operator: str, offset: int) -> None:
    if operator in _BRACKETS:
        expected.append(_BRACKETS[operator])
        refuse_deep(len(expected), offset)
    elif not expected:
        raise BadSource(f"unexpected '{operator}'", offset)
    elif (closer := expected.pop()) != operator:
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
