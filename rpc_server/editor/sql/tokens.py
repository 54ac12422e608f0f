"""Helpers for SQL that is read as tokens, because it need not parse."""

from __future__ import annotations

from sqlglot.tokenizer_core import Token, TokenType

QUERY_WORDS = frozenset({"select", "with", "from"})
NAMES = (TokenType.VAR, TokenType.IDENTIFIER)
_QUOTED = frozenset(kind for kind in TokenType if kind.name.endswith("STRING")) | {TokenType.IDENTIFIER}
# These are compared with every token, and looking a member up on an enum is slow.
_OPENING, _CLOSING, _SEMICOLON = TokenType.L_PAREN, TokenType.R_PAREN, TokenType.SEMICOLON


def word_at(tokens: list[Token], at: int) -> str:
    """Return a keyword, bare name or sign in lower case. Empty for quoted text, and outside the list."""
    if not 0 <= at < len(tokens) or tokens[at].token_type in _QUOTED:
        return ""
    return tokens[at].text.lower()


def words_of(tokens: list[Token]) -> list[str]:
    """Return `word_at` of each token."""
    return ["" if token.token_type in _QUOTED else token.text.lower() for token in tokens]


def closing_parentheses(tokens: list[Token]) -> dict[int, int]:
    """Return, for each opening parenthesis that is closed, the index of the token that closes it."""
    closing, opened = {}, []
    for index, token in enumerate(tokens):
        if token.token_type is _OPENING:
            opened.append(index)
        elif token.token_type is _CLOSING and opened:
            closing[opened.pop()] = index
    return closing


def statements(tokens: list[Token]) -> list[list[Token]]:
    """Return the tokens between semicolons."""
    found: list[list[Token]] = [[]]
    for token in tokens:
        if token.token_type is _SEMICOLON:
            found.append([])
        else:
            found[-1].append(token)
    return [each for each in found if each]


def nesting(tokens: list[Token]) -> int:
    """Return a bound on how deep a parser goes: brackets, and what nests without them, such as joins and types."""
    deepest, depth, opened = 0, 0, []
    for at in range(len(tokens)):
        word = word_at(tokens, at)
        if word in ("(", "[", "{"):
            opened.append(depth)
            depth += 1
        elif word in (")", "]", "}") and opened:
            depth = opened.pop()
        elif word == "union":
            depth = opened[-1] + 1 if opened else 0
        elif word in ("from", "join", "if") or (word == "<" and tokens[at - 1].token_type is not TokenType.VAR):
            depth += 1
        deepest = max(deepest, depth)
    return deepest
