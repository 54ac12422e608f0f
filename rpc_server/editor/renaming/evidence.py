"""What the renames look for in text and in rendered SQL, to tell whether they have seen every use."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import zip_longest

from sqlglot.errors import TokenError

from rpc_server.context.nodes import Node
from rpc_server.editor.document import Extent, words
from rpc_server.editor.locations import Location
from rpc_server.editor.navigation.files import ProjectFile
from rpc_server.editor.navigation.jinja_names import strings, tag_extents, without_tags
from rpc_server.editor.navigation.query import Query
from rpc_server.editor.navigation.symbols import ctes_in
from rpc_server.editor.renaming.draft import Draft
from rpc_server.editor.rendering import template_of


def sql_words(draft: Draft, text: str, word: str) -> list[Extent]:
    """Return where a word stands in a template's SQL: not in a tag, and not in a comment."""
    sql = without_tags(text)
    code = draft.before.project.adapter.dialect.code_only(sql)
    return [extent for extent in words(sql, word) if code[extent[0]] != " "]


def string_words(text: str, word: str, tag: Extent) -> list[Extent]:
    """Return where a word stands in a tag's strings."""
    return [extent for inside in strings(text, tag) for extent in words(text, word, inside)]


def first_use(draft: Draft, text: str, word: str) -> Extent | None:
    """Return the first place where a template may put a word into SQL."""
    in_strings = (extent for tag in tag_extents(text) for extent in string_words(text, word, tag))
    return min([*sql_words(draft, text, word), *in_strings], default=None)


def code_extent(query: Query) -> Extent:
    """Return the part of its file that a query's template is."""
    return query.shift or 0, (query.shift or 0) + len(template_of(query.node))


def unrendered_words(draft: Draft, queries: list[Query], word: str) -> Iterator[Extent]:
    """Yield where a word stands in SQL that none of a node's renderings has, such as a branch for another target."""
    start, end = code_extent(queries[0])
    written = [
        (start + span.source_offset, start + span.source_offset + span.output_end - span.output_start)
        for query in queries
        for span in query.rendered.spans
        if span.verbatim
    ]
    for extent in sql_words(draft, queries[0].file.text, word):
        if start <= extent[0] < end and not any(first <= extent[0] < last for first, last in written):
            yield extent


def difference(draft: Draft, expected: str, actual: str) -> str | None:
    """Return the first token at which two texts of SQL part, or None if they agree.

    Strings and numbers that have neither name in them may differ, as the time of the run does.
    """
    if expected == actual:
        return None
    tokenize, names = draft.before.inference.grammar.tokenize, (draft.old.lower(), draft.new.lower())
    try:
        pairs = list(zip_longest(tokenize(expected), tokenize(actual)))
    except TokenError:
        return ""
    for one, other in pairs:
        if one is None or other is None:
            return (one or other).text
        texts = one.text.lower(), other.text.lower()
        is_value = one.token_type is other.token_type and one.token_type.name in ("STRING", "NUMBER")
        if texts[0] != texts[1] and (not is_value or any(name in text for name in names for text in texts)):
            return one.text
    return None


def require_only_refs(draft: Draft, model: Node, word: str) -> None:
    """Refuse if a model's table is also read without `ref`: as a source, or by name in a file that has this word."""
    project, files = draft.before.project, draft.before.files
    for source in () if model.is_ephemeral else project.manifest.sources.values():
        if _place(source) == _place(model) and project.manifest.children[source.unique_id]:
            draft.refuse(source, f"this source is the table of the model '{model.name}'.")
    for file in () if model.is_ephemeral else files.containing(word):
        if not file.is_yaml and file.package == files.root_package and (place := _named_table(draft, file, model)):
            draft.refuse(place, f"this reads the table of '{model.name}' without `ref`.")


def _place(node: Node) -> tuple[str, ...]:
    return str(node.database).lower(), node.schema.lower(), node.alias.lower()


def _named_table(draft: Draft, file: ProjectFile, model: Node) -> Location | None:
    sql = without_tags(file.text)
    # A tag, such as `{{ target.schema }}`, has become underscores.
    schema = rf"""["`]?(?:{re.escape(model.schema)}|_{{4}}\w*)["`]?\s*\.\s*["`]?"""
    names = {file.text[slice(*name)].lower() for name, _ in ctes_in(file, draft.before.inference.grammar)}
    bare = "" if model.alias.lower() in names else r"""|\b(?:from|join)\s+["`]?"""
    before = re.compile(rf"(?:(?:\b(?:from|join)\s+|[.,]\s*){schema}{bare})\Z", re.IGNORECASE)
    for start, end in sql_words(draft, file.text, model.alias):
        if before.search(sql, max(start - 200, 0), start) and not sql.startswith((".", "("), end):
            return file.location((start, end))
    return None
