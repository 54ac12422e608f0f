"""`search`: the nodes and macros that some words are about."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from msgspec import Struct

from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.nodes import Macro, Node
from rpc_server.editor.description import macro_description
from rpc_server.editor.locations import shown_name, shown_path
from rpc_server.manifest.project import Project

MAX_WORDS = 20

# Where a word may be found, and what finding it there is worth.
_WEIGHTS = {"name": 16, "columns": 6, "description": 5, "tags": 5, "column_descriptions": 3, "file": 2, "sql": 1}
_ONLY_IF_ASKED_FOR = frozenset({"test", "unit_test", "operation"})
_SUMMARY_CHARACTERS = 200


class FoundResource(Struct, gc=False):
    """One node or macro that `search` found."""

    unique_id: str
    name: str
    resource_type: str
    file: str
    # The start of its description.
    summary: str
    # The best place of each word that was found: keys of `_WEIGHTS`.
    matched: list[str]


class FoundResources(Struct):
    """The answer of `search`."""

    matches: list[FoundResource]
    total: int


def search(project: Project, query: str, resource_types: Collection[str], limit: int, offset: int) -> FoundResources:
    """Return a page of the items that have the most of the query's words, best first. With no words, all match."""
    words = list(dict.fromkeys(_singular(word) for word in re.findall(r"\w+", query.casefold())))[:MAX_WORDS]
    whole_name = "_".join(_singular(word) for word in re.findall(r"[^\W_]+", query.casefold()))
    found: list[tuple[tuple[bool, int, bool, int, str], Node | Macro, list[str]]] = []
    most = 1 if query.strip(" *") else 0
    for item in _items(project, resource_types):
        texts = _texts(project, item) if words else {}
        places = [place for word in words if (place := next((key for key in texts if word in texts[key]), None))]
        if len(places) > most:
            most, found = len(places), []
        if len(places) == most:
            worth, is_foreign = sum(map(_WEIGHTS.__getitem__, places)), item.package_name != project.config.root.name
            is_named = _singular(item.name.casefold()) == whole_name
            found.append(
                ((not is_named, -worth, is_foreign, len(item.name) if words else 0, item.unique_id), item, places)
            )
    found.sort(key=lambda each: each[0])
    page = found[offset : offset + limit]
    return FoundResources([_match(project, item, places) for _, item, places in page], len(found))


def _singular(word: str) -> str:
    """Return the word without a plural's last letter, so that `orders` finds `order_id`."""
    return word.removesuffix("s") if len(word) > 3 else word


def _items(project: Project, resource_types: Collection[str]) -> Iterator[Node | Macro]:
    for node in project.manifest.enabled.values():
        if node.resource_type in resource_types if resource_types else node.resource_type not in _ONLY_IF_ASKED_FOR:
            yield node
    if not resource_types or "macro" in resource_types:
        yield from (macro for macro in project.macros if macro.package_name != BUILT_IN)


def _texts(project: Project, item: Node | Macro) -> dict[str, str]:
    """Return an item's texts without letter case, in the order of `_WEIGHTS`."""
    if isinstance(item, Macro):
        texts = {"name": item.name, "description": macro_description(project, item), "file": item.original_file_path}
    else:
        texts = {
            "name": f"{shown_name(item)} {item.alias}",
            "columns": " ".join(item.columns),
            "description": f"{item.description} {item.source_description}",
            "tags": " ".join(item.tags),
            "column_descriptions": " ".join(str(each.get("description") or "") for each in item.columns.values()),
            "file": item.original_file_path,
            "sql": item.raw_code,
        }
    return {place: text.casefold() for place, text in texts.items()}


def _match(project: Project, item: Node | Macro, places: list[str]) -> FoundResource:
    if isinstance(item, Macro):
        name, kind, description = item.name, "macro", macro_description(project, item)
    else:
        name, kind, description = shown_name(item), item.resource_type, item.description
    summary = " ".join(description.split())
    if len(summary) > _SUMMARY_CHARACTERS:
        summary = summary[: _SUMMARY_CHARACTERS - 1] + "…"
    matched = [place for place in _WEIGHTS if place in places]
    return FoundResource(item.unique_id, name, kind, shown_path(project, item) or "", summary, matched)
