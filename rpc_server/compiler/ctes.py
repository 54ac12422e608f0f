"""Splices the CTEs of ephemeral models into a query, with the spacing that dbt gives them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rpc_server.adapters import Dialect

_TOKEN = re.compile(r"[\w$?]+|[()]")
_WORD = re.compile(r"\w+")
_SPACE = re.compile(r"\s*")
# Statements that wrap a query, and cannot begin with WITH.
_WRAPPERS = frozenset({"create", "explain", "describe", "summarize"})


def cte(name: str, sql: str) -> str:
    return f" {name} as (\n{sql}\n)"


def splice(sql: str, ctes: Sequence[str], dialect: Dialect) -> str:
    """Add the CTEs to the query. Of several statements, each that names one of them gets them."""
    if not ctes:
        return sql
    names, joined = {text.split(maxsplit=1)[0] for text in ctes}, ", ".join(ctes)
    statements = [(each.offset, each.text) for each in dialect.split(sql)] or [(0, sql)]
    needing = [each for each in statements if not names.isdisjoint(_WORD.findall(each[1]))]
    for offset, text in reversed(needing or statements[:1]):
        sql = sql[:offset] + _splice_one(text, joined, dialect) + sql[offset + len(text) :]
    return sql


def _top_level(code: str) -> Iterator[tuple[str, re.Match[str]]]:
    depth = 0
    for token in _TOKEN.finditer(code):
        text = token.group()
        if text in ("(", ")"):
            depth += 1 if text == "(" else -1
        elif depth <= 0:
            yield text, token


def _splice_one(sql: str, ctes: str, dialect: Dialect) -> str:
    at, tokens, first = _after_space(sql, 0), _top_level(dialect.code_only(sql)), None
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
