"""Turns a query into one that returns a CTE's rows. It cuts the text at tokens, so the SQL stays the user's own."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from rpc_server.adapters import Relation
from rpc_server.editor.sql.tokens import closing_parentheses, word_at
from rpc_server.errors import CompilationError, InvalidParams, suggest


@dataclass(frozen=True, slots=True)
class Cte:
    """One CTE, as indexes of tokens."""

    name: int
    # The WITH of its list.
    keyword: int
    # The parenthesis that opens its body, and its last token.
    opening: int
    last: int
    recursive: bool


def select_cte(sql: str, name: str, dialect: str) -> str:
    """Return a query for the rows of the CTE `name`. Earlier statements are kept, for what they set up."""
    try:
        tokens = Dialect.get_or_raise(dialect).tokenize(sql)
    except TokenError:
        raise CompilationError(f"Cannot look for the CTE '{name}': a quote or a comment is never closed.") from None
    closing = closing_parentheses(tokens)
    ctes = list(find_ctes(tokens, closing))
    wanted = _choose(name, ctes, tokens, closing)
    start = max((t.end + 1 for t in tokens[: wanted.keyword] if t.token_type is TokenType.SEMICOLON), default=0)
    query = f"select * from {sql[tokens[wanted.name].start : tokens[wanted.name].end + 1]}"
    for depth, last in enumerate(_visible_lists(wanted, ctes, tokens, closing)):
        body = f"select * from (\n{query}\n) as previewed" if depth else query
        query = f"{sql[tokens[last.keyword].start : tokens[last.last].end + 1]}\n{body}"
    return sql[:start] + query


def find_ctes(tokens: list[Token], closing: dict[int, int]) -> Iterator[Cte]:
    """Yield every CTE whose body is closed, at any depth. The SQL around it and inside it need not parse."""
    for keyword, token in enumerate(tokens):
        if token.token_type is not TokenType.WITH:
            continue
        recursive = word_at(tokens, keyword + 1) == "recursive"
        name = keyword + 1 + recursive
        while (opening := _body(tokens, closing, name)) in closing:
            last = _after_search_and_cycle(tokens, closing[opening])
            yield Cte(name, keyword, opening, last, recursive)
            if word_at(tokens, last + 1) != ",":
                break
            name = last + 2


def _body(tokens: list[Token], closing: dict[int, int], name: int) -> int:
    """Return where the body opens in `name [(columns)] [using key (columns)] [as] [[not] materialized] (`, or -1."""
    at = name + 1
    while word_at(tokens, at) in ("using", "key") or (
        at in closing and word_at(tokens, closing[at] + 1) in ("as", "using")
    ):
        at = closing.get(at, at) + 1
    if word_at(tokens, at) != "as":
        # Databricks lets AS be left out.
        return at if word_at(tokens, at + 1) in ("select", "with") else -1
    at += 1
    while word_at(tokens, at) in ("not", "materialized"):
        at += 1
    return at


def _after_search_and_cycle(tokens: list[Token], last: int) -> int:
    """Return a CTE's last token.

    PostgreSQL's SEARCH ... SET column and CYCLE ... USING column are part of the CTE before them.
    """
    for clause, final in (("search", "set"), ("cycle", "using")):
        if word_at(tokens, last + 1) == clause:
            last = next((at + 1 for at in range(last, len(tokens) - 1) if word_at(tokens, at) == final), last)
    return last


def _choose(name: str, ctes: list[Cte], tokens: list[Token], closing: dict[int, int]) -> Cte:
    """Return the CTE that a name means.

    An exact spelling wins, then an outer CTE over an inner one, then the later of two.
    """
    bare = name.strip().strip('"`')
    ephemeral = Relation.add_ephemeral_prefix(bare.lower())
    for spelling, fold in ((bare, str), (bare.lower(), str.lower), (ephemeral, str.lower)):
        if found := [cte for cte in ctes if fold(tokens[cte.name].text) == spelling]:
            return min(found, key=lambda cte: (sum(a < cte.name < b for a, b in closing.items()), -cte.name))
    names = list(dict.fromkeys(tokens[cte.name].text for cte in ctes))
    known = f"Its CTEs are: {', '.join(names)}.{suggest(bare, names)}" if names else "It has no CTEs."
    raise InvalidParams(f"`cte`: the query has no CTE named '{name}'. {known}", param="cte", ctes=names)


def _visible_lists(wanted: Cte, ctes: list[Cte], tokens: list[Token], closing: dict[int, int]) -> list[Cte]:
    """Return the last CTE that `wanted` can see in each WITH list, from its own list outwards."""
    last: dict[int, Cte] = {}
    for cte in ctes:
        if cte.keyword <= wanted.keyword and (cte.recursive or cte.last < wanted.name or cte is wanted):
            last[cte.keyword] = cte
    closed = [range(start, end) for start, end in closing.items() if end < wanted.keyword]
    separators = [at for at in range(wanted.keyword) if tokens[at].token_type is TokenType.SEMICOLON]
    return [
        last[keyword]
        for keyword in sorted(last, reverse=True)
        if keyword > max(separators, default=-1) and not any(keyword in span for span in closed)
    ]
