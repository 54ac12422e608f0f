"""Splices the CTEs of ephemeral models into a query, with the spacing that dbt gives them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

# Comments and quoted text come first, so that no word inside them is seen.
_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))
    |[eE]'(?:[^'\\]|\\.|'')*+'|'[^']*+'?|"[^"]*+"?|`[^`]*+`?|(?P<tag>\$(?:[A-Za-z_]\w*)?\$).*?(?:(?P=tag)|\Z)
    |[\w$]+|[();]""",
    re.DOTALL | re.VERBOSE,
)
_WORD = re.compile(r"\w+")
_SPACE = re.compile(r"\s*")
# Statements that wrap a query, and cannot begin with WITH.
_WRAPPERS = frozenset({"create", "explain", "describe", "summarize"})


def cte(name: str, sql: str) -> str:
    return f" {name} as (\n{sql}\n)"


def splice(sql: str, ctes: Sequence[str]) -> str:
    """Add the CTEs to the query. Of several statements, each that names one of them gets them."""
    if not ctes:
        return sql
    names, joined = {text.split(maxsplit=1)[0] for text in ctes}, ", ".join(ctes)
    statements = list(_statements(sql))
    needing = [not names.isdisjoint(_WORD.findall(statement)) for statement in statements]
    needing[0] |= not any(needing)
    return "".join(
        _splice_one(text, joined) if needs else text for text, needs in zip(statements, needing, strict=True)
    )


def _statements(sql: str) -> Iterator[str]:
    start = 0
    if ";" in sql:
        for word, token in _top_level(sql):
            if word == ";":
                yield sql[start : token.end()]
                start = token.end()
    yield sql[start:]


def _top_level(sql: str) -> Iterator[tuple[str, re.Match[str]]]:
    depth = 0
    for token in _TOKEN.finditer(sql):
        text = token.group()
        if text in ("(", ")"):
            depth += 1 if text == "(" else -1
        elif depth <= 0 and not token.group("comment"):
            yield text.lower(), token


def _splice_one(sql: str, ctes: str) -> str:
    at, tokens, first = _after_space(sql, 0), _top_level(sql), None
    for word, token in tokens:
        first = first or word
        if word == "with":
            following, after = next(tokens, ("", token))
            at = _after_space(sql, (after if following == "recursive" else token).end())
            return f"{sql[:at]}{ctes}, {sql[at:]}"
        # Past this point, WITH is part of something else, such as a type's name.
        if word in ("select", "from"):
            at = token.start() if first in _WRAPPERS else at
            break
    return f"{sql[:at]}with{ctes} {sql[at:]}"


def _after_space(sql: str, start: int) -> int:
    space = _SPACE.match(sql, start)
    return space.end() if space else start
