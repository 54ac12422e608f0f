"""Turns unfinished Jinja SQL into tokens, one of which stands for the cursor."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from rpc_server.editor.inference import Inference
from rpc_server.editor.rendering import Rendered, ignoring_errors, request_node
from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.tokens import QUERY_WORDS, closing_parentheses, word_at
from rpc_server.editor.tags import Tag, tags

CURSOR = "rpc_server_cursor"
# Stands for what a tag would have written.
UNKNOWN_NAME = "rpc_server_unknown"


def render_draft(inference: Inference, text: str, model: str | None) -> Rendered:
    """Render a text that holds CURSOR: whole if that works and keeps the cursor, and otherwise tag by tag."""
    whole = _try(inference, text, model)
    if whole and CURSOR in whole.sql:
        return whole
    draft = Rendered(request_node(inference.project, "", model), guessed=True)
    draft.sql = "".join(_pieces(inference, text, model, draft))
    return draft


def _pieces(inference: Inference, text: str, model: str | None, draft: Rendered) -> Iterator[str]:
    done = 0
    for tag in tags(text):
        yield text[done : tag.start]
        done = tag.end if tag.closed else _guess_end(text, tag)
        if tag.kind == "{":
            part = _try(inference, text[tag.start : done] + ("" if tag.closed else " }}"), model)
            for name, nodes in part.tables.items() if part else ():
                draft.tables.setdefault(name, []).extend(nodes)
            yield part.sql if part else UNKNOWN_NAME
    yield text[done:]


def _guess_end(text: str, tag: Tag) -> int:
    """Return where an unclosed tag ends.

    A tag that was never closed is taken to end with its line's first call, or else with its line.
    """
    line = text[tag.start : tag.end].partition("\n")[0]
    return tag.start + (line.find(")") + 1 or len(line))


def _try(inference: Inference, text: str, model: str | None) -> Rendered | None:
    if inference.out_of_time:
        return None
    with ignoring_errors():
        return inference.render(request_node(inference.project, text, model), built=True)
    return None


def balanced_tokens(sql: str, grammar: Grammar) -> tuple[str, list[Token], int] | None:
    """Return the SQL with its quotes and parentheses closed, its tokens, and the cursor's index.

    None inside a string.
    """
    sql, tokens = _tokenize(sql, grammar)
    if (cursor := _find_cursor(tokens)) is None:
        return None
    closing = closing_parentheses(tokens)
    missing = sum(token.token_type is TokenType.L_PAREN for token in tokens) - len(closing)
    if missing:
        # In `count(o.| from orders o`, the call ends at the cursor. A query goes on to the end of the text.
        here, end = min(missing, _open_calls(tokens, cursor, closing)), tokens[cursor].end + 1
        sql, tokens = _tokenize(f"{sql[:end]}{')' * here}{sql[end:]}\n{')' * (missing - here)}", grammar)
    return (sql, tokens, cursor) if tokens else None


def _tokenize(sql: str, grammar: Grammar) -> tuple[str, list[Token]]:
    for closer in ("", "'", '"', "`", "*/"):
        with suppress(TokenError):
            return sql + closer, grammar.tokenize(sql + closer)
    return sql, []


def _find_cursor(tokens: list[Token]) -> int | None:
    return next(
        (at for at, token in enumerate(tokens) if token.token_type is TokenType.VAR and token.text == CURSOR), None
    )


def _open_calls(tokens: list[Token], cursor: int, closing: dict[int, int]) -> int:
    """Return how many parentheses around the cursor are inside the innermost query."""
    count = 0
    for at in range(cursor - 1, -1, -1):
        if tokens[at].token_type is TokenType.L_PAREN and closing.get(at, cursor) >= cursor:
            if word_at(tokens, at + 1) in QUERY_WORDS:
                break
            count += 1
    return count
