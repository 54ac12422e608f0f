"""`complete`: what can be typed at a cursor."""

from __future__ import annotations

import re
from functools import partial

from rpc_server.editor.completion.draft import CURSOR, balanced_tokens, render_draft
from rpc_server.editor.completion.items import MAX_ITEMS, Completions, Item, matching
from rpc_server.editor.completion.jinja import Vocabulary, complete_jinja
from rpc_server.editor.completion.sql import Outline
from rpc_server.editor.document import TextDocument
from rpc_server.editor.inference import Inference
from rpc_server.editor.rendering import package_of
from rpc_server.editor.sql.binder import Binder
from rpc_server.editor.sql.check import MAX_CHECKED_CHARACTERS
from rpc_server.editor.tags import open_tag

# Matched against the reversed line, since a search for a pattern that ends at the cursor would be quadratic.
_WORD_BACKWARDS = re.compile(r"""[\w ]*(["`])(?=[.\s(,]|$)|\w*""")
_WORD = re.compile(r"\w*")


def complete(
    document: TextDocument, cursor: int, model: str | None, inference: Inference, vocabulary: Vocabulary
) -> Completions:
    """Return the items that fit the cursor, in SQL or in a Jinja tag."""
    package = package_of(inference.project, model)
    if (tag := open_tag(document.text, cursor)) is None:
        items, typed = _in_sql(document.text, cursor, model, inference)
    elif document.text.startswith("{#", tag):
        items, typed = [], ""
    else:
        items, typed = complete_jinja(vocabulary, document.text, tag + 2, cursor, package)
    found = matching(items, typed.lstrip('"`'))
    return Completions(found[:MAX_ITEMS], max(document.place(cursor)[1] - len(typed), 1), len(found) > MAX_ITEMS)


def _in_sql(text: str, cursor: int, model: str | None, inference: Inference) -> tuple[list[Item], str]:
    if len(text) > MAX_CHECKED_CHARACTERS:
        return [], ""
    start, end = _word_around(text, cursor)
    rendered = render_draft(inference, f"{text[:start]} {CURSOR} {text[end:]}", model)
    if (tokens := balanced_tokens(rendered.sql, inference.grammar)) is None:
        return [], ""
    binder = Binder(inference.grammar, partial(inference.suggestions, rendered))
    try:
        return Outline(binder, *tokens).items(), text[start:cursor]
    except RecursionError:
        return [], ""


def _word_around(text: str, cursor: int) -> tuple[int, int]:
    """Return the name that is being typed, with its quotes."""
    line = text[text.rfind("\n", 0, cursor) + 1 : cursor]
    before, after = _WORD_BACKWARDS.match(line[::-1]), _WORD.match(text, cursor)
    assert before and after
    if (quote := before[1]) and line.count(quote) % 2:
        return cursor - len(before[0]), after.end() + text.startswith(quote, after.end())
    word = _WORD.match(line[::-1])
    return cursor - (word.end() if word else 0), after.end()
