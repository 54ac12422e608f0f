"""Syntax errors that are certain from the tokens alone.

sqlglot refuses some valid SQL and accepts some that is not. Where no engine can be asked, these are all that is said.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator

from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from rpc_server.editor.problems import Finding
from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.tokens import NAMES, closing_parentheses, word_at

_OPENER = re.compile(r"(?:\s+|--[^\n]*|/\*.*?\*/)*+(['\"`]|/\*)", re.DOTALL)
_END = "the end"
_CLAUSES = frozenset({"from", "where", "group by", "order by", "having", "union", "join"})
_COMPARISONS = frozenset({"=", "<>", "!=", "<", ">", "<=", ">="})
_NEED_AN_OPERAND = (
    _COMPARISONS | (_CLAUSES - {"union"}) | {",", "+", "-", "/", "||", "and", "or", "on", "when", "then", "else", "as"}
)
_NO_OPERAND = _CLAUSES | {",", ")", ";", "=", "and", "or", "then", "else", "as", _END}
# The sign is a type's bracket in `array<int>`, and an operator's name in `order by a using <`.
_NAMING_OPERATORS = frozenset({"using", "operator", "."})
_KEYWORDS = ("select", "from", "where", "group", "order", "having", "limit", "join", "union", "with", "distinct")
_QUERY_WORDS = ("select", "with", "(")
_VALUES = (*NAMES, TokenType.STAR, TokenType.NUMBER, TokenType.STRING)
_ORDER = ("select", "from", "where", "group by", "having", "order by", "limit")


def first_syntax_error(tokens: list[Token], grammar: Grammar, parsed: bool) -> Finding | None:
    """Return the earliest sure mistake in a statement. sqlglot itself accepts stray commas and clauses out of order."""
    if _word(tokens, 0) not in _QUERY_WORDS:
        return next(_misspelled_start(tokens), None)
    found = [*_stray_commas(tokens, grammar), *_misplaced(tokens)]
    # In MATCH_RECOGNIZE's patterns, names and operators follow other grammar.
    if not parsed and not any(token.text.lower() == "match_recognize" for token in tokens):
        found += _misspelled_in_chain(tokens)
        found += [*_unbalanced(tokens), *_missing_operands(tokens), *_runs_of_names(tokens)]
    return min(found, key=lambda finding: finding.start, default=None)


def unclosed_quote(sql: str, grammar: Grammar) -> Finding | None:
    """Return the quote or comment that is never closed, if that is what stops sqlglot's tokenizer."""
    tokenizer = grammar.sqlglot.tokenizer()
    try:
        tokenizer.tokenize(sql)
    except TokenError:
        if opener := _OPENER.match(sql, tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0):
            what = "comment" if opener[1] == "/*" else "quote"
            return Finding("syntax", f"Syntax error: this {what} is never closed.", *opener.span(1))
    return None


def _stray_commas(tokens: list[Token], grammar: Grammar) -> Iterator[Finding]:
    after = {","} if grammar.dialect.trailing_commas else _CLAUSES | {",", ")", _END}
    for at, token in enumerate(tokens):
        if token.token_type is TokenType.COMMA and (
            _word(tokens, at + 1) in after or _word(tokens, at - 1) == "select"
        ):
            yield _near(token, "a comma with nothing on one side of it")


def _misspelled_start(tokens: list[Token]) -> Iterator[Finding]:
    if tokens[0].token_type is TokenType.VAR and (meant := _meant(tokens[0], ("select", "with"))):
        yield _near(tokens[0], f"did you mean {meant}?")


def _misspelled_in_chain(tokens: list[Token]) -> Iterator[Finding]:
    """Yield misspellings of the keywords that start an inner query, or join two."""
    for at, token in enumerate(tokens[:-1]):
        after = tokens[at + 1].token_type
        if token.token_type is not TokenType.VAR:
            continue
        starts = _word(tokens, at - 1) in ("(", ")", "all", "union") and after in _VALUES
        if meant := (starts and _meant(token, ("select",))) or (after is TokenType.ALL and _meant(token, ("union",))):
            yield _near(token, f"did you mean {meant}?")


def _unbalanced(tokens: list[Token]) -> Iterator[Finding]:
    closing = closing_parentheses(tokens)
    closers, cases = set(closing.values()), []
    for at, token in enumerate(tokens):
        if token.token_type is TokenType.L_PAREN and at not in closing:
            yield _near(token, "this parenthesis is never closed")
        elif token.token_type is TokenType.R_PAREN and at not in closers:
            yield _near(token, "this parenthesis closes nothing")
        elif token.token_type is TokenType.CASE and _word(tokens, at - 1) not in ("as", "."):
            cases.append(token)
        elif token.token_type is TokenType.END and cases:
            cases.pop()
    yield from (_near(token, "this CASE has no END") for token in cases)


def _missing_operands(tokens: list[Token]) -> Iterator[Finding]:
    for at, token in enumerate(tokens):
        word, following = _word(tokens, at), _word(tokens, at + 1)
        if word not in _NEED_AN_OPERAND or following not in _NO_OPERAND:
            continue
        # After AS or a dot, a keyword is a name.
        is_name = _word(tokens, at - 1) in _NAMING_OPERATORS | {"as"} or (word == "as" and following.isalpha())
        if not (is_name or word == ">" or _word(tokens, at - 2) == "operator"):
            yield _near(tokens[min(at + 1, len(tokens) - 1)], f"something is missing after {token.text}")


def _runs_of_names(tokens: list[Token]) -> Iterator[Finding]:
    """Yield the places where a comma or a keyword is missing.

    A value may be followed by one alias, but not by two, and `*` by none.
    """
    for at in range(1, len(tokens) - 1):
        before, word, after = tokens[at - 1 : at + 2]
        if word.token_type is not TokenType.VAR:
            continue
        is_value = before.token_type in (*_VALUES, TokenType.R_PAREN)
        if is_value and after.token_type in (*NAMES, TokenType.ALIAS) and _word(tokens, at + 2) == "(":
            if before.token_type is TokenType.R_PAREN and _word(tokens, at + 3) in ("select", "with"):
                yield _near(word, "a comma is missing between two CTEs")
        elif is_value and (after.token_type in NAMES or word_at(tokens, at + 1) == "by"):
            if meant := _meant(word, _KEYWORDS):
                yield _near(word, f"did you mean {meant}?")
            elif before.token_type in NAMES and _word(tokens, at - 2) in ("select", ",", ".", "as"):
                yield _near(after, "a comma or a keyword is missing")


def _misplaced(tokens: list[Token]) -> Iterator[Finding]:
    """Yield the clauses that are repeated or out of order."""
    reached = [-1]
    for at, token in enumerate(tokens):
        word = _word(tokens, at)
        if word == "(":
            reached.append(-1)
        elif word == ")" and len(reached) > 1:
            reached.pop()
        elif word in ("|>", "insert"):
            reached[-1] = -1
        elif word in _ORDER and _word(tokens, at - 1) not in ("as", ".", "distinct", ")", ",", "select"):
            if reached[-1] >= (rank := _ORDER.index(word)) > 1 and word != "limit":
                yield _near(token, f"it cannot come after {_ORDER[reached[-1]].upper()}")
            reached[-1] = rank


def _meant(token: Token, keywords: tuple[str, ...]) -> str | None:
    word = token.text.lower()
    anagrams = [each for each in keywords if sorted(each) == sorted(word)]
    near = anagrams or difflib.get_close_matches(word, keywords, n=1, cutoff=0.8)
    return near[0].upper() if near and near[0] != word.removesuffix("s") else None


def _word(tokens: list[Token], at: int) -> str:
    return _END if at >= len(tokens) else word_at(tokens, at)


def _near(token: Token, why: str) -> Finding:
    message = f'Syntax error at or near "{token.text}": {why}'
    return Finding("syntax", message if why.endswith("?") else f"{message}.", token.start, token.end + 1)
