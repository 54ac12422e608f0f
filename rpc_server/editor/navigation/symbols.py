"""The outline of one file, and the search for a name in the whole project."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import TokenError

from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.nodes import Macro, Node
from rpc_server.editor.document import Extent
from rpc_server.editor.locations import Location, shown_name
from rpc_server.editor.navigation.files import ProjectFile
from rpc_server.editor.navigation.jinja_names import jinja_names, without_tags
from rpc_server.editor.navigation.navigator import Navigator
from rpc_server.editor.navigation.query import name_in
from rpc_server.editor.sql.ctes import find_ctes
from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.tokens import closing_parentheses

MAX_FOUND = 200
# The lists of a property file whose entries are shown, and what each entry is.
_ENTRIES = {"analyses": "analysis", "saved_queries": "saved_query", "entities": "entity"} | {
    f"{kind}s": kind
    for kind in (
        *("model", "seed", "snapshot", "source", "table", "column", "macro", "exposure", "unit_test", "metric"),
        *("semantic_model", "dimension", "measure", "group", "function"),
    )
}


class Symbol(NamedTuple):
    """One entry of an outline or of a search."""

    name: str
    # A resource type, "macro", "cte" or "column".
    kind: str
    # Of its name, and of all of it.
    location: Location
    whole: Location
    children: list[Symbol]
    package: str = ""


def outline(navigator: Navigator, file: ProjectFile) -> list[Symbol]:
    """Return a file's CTEs and their columns, its macros, or its YAML entries. Each holds those that are inside it."""
    found = _in_yaml(file) if file.is_yaml else [*_macros(file), *(_in_query(navigator, file) if file.is_query else ())]
    top: list[Symbol] = []
    around: list[Symbol] = []
    for symbol in sorted(found, key=lambda each: (each.whole[1:3], -each.whole.end_line, -each.whole.end_column)):
        while around and around[-1].whole[3:] < symbol.whole[3:]:
            around.pop()
        (around[-1].children if around else top).append(symbol)
        around.append(symbol)
    return top


def search(navigator: Navigator, query: str) -> list[Symbol]:
    """Return the nodes and macros whose names have the query's letters in order, the closest first."""
    project, wanted = navigator.project, "".join(query.lower().split())
    items: list[tuple[str, Node | Macro]] = [
        (shown_name(node), node)
        for node in project.manifest.resources.values()
        if not node.generic_test and node.resource_type != "operation"
    ]
    items += [(macro.name, macro) for macro in project.macros if macro.package_name != BUILT_IN]

    def rank(name: str, item: Node | Macro) -> tuple[bool, ...]:
        is_outside = item.package_name != navigator.files.root_package
        return name != wanted, wanted not in name, is_outside, not name.startswith(wanted)

    found = sorted(
        (each for each in items if _has_in_order(each[0].lower(), wanted)),
        key=lambda each: (rank(each[0].lower(), each[1]), each[0]),
    )
    symbols = []
    for name, item in found[:MAX_FOUND]:
        if isinstance(item, Macro):
            kind, place = "macro", Location(navigator.files.of(item).path, item.line, 1, item.line)
        else:
            kind, place = item.resource_type, navigator.definition(item, navigator.files.get(""))[0]
        symbols.append(Symbol(name, kind, place, place, [], item.package_name))
    return symbols


def ctes_in(file: ProjectFile, grammar: Grammar) -> list[tuple[Extent, Extent]]:
    """Return the place of each CTE's name, and of all of it. The SQL need not parse.

    A CTE whose name a tag makes is left out.
    """
    sql = without_tags(file.text)
    try:
        tokens = grammar.tokenize(sql)
    except TokenError:
        return []
    found = []
    for cte in find_ctes(tokens, closing_parentheses(tokens)):
        name = tokens[cte.name]
        start = file.text.find(name.text, name.start, name.end + 1)
        if start >= 0 and name.text:
            found.append(((start, start + len(name.text)), (name.start, tokens[cte.last].end + 1)))
    return found


def _symbol(file: ProjectFile, kind: str, name: Extent, whole: Extent, text: str = "") -> Symbol:
    return Symbol(text or file.text[slice(*name)], kind, file.location(name), file.location(whole), [])


def _in_query(navigator: Navigator, file: ProjectFile) -> Iterator[Symbol]:
    yield from (_symbol(file, "cte", name, whole) for name, whole in ctes_in(file, navigator.inference.grammar))
    for query in navigator.queries_in(file)[:1]:
        for select in query.tree.find_all(exp.Select):
            names = (name_in(item) for item in select.expressions if isinstance(item, exp.Alias | exp.Column))
            typed = (name for name in names if isinstance(name, exp.Identifier) and name.name)
            places = {query.extent(name) for name in typed if query.is_verbatim(name)}
            yield from (_symbol(file, "column", place, place) for place in places)


def _macros(file: ProjectFile) -> Iterator[Symbol]:
    opened: list[Extent] = []
    for name in jinja_names(file.text):
        if name.defines:
            opened.append(name.extent)
        elif name.text in ("endmacro", "endtest") and opened:
            start = opened.pop()
            yield _symbol(file, "macro", start, (file.text.rfind("{%", 0, start[0]), name.extent[1]))
    yield from (_symbol(file, "macro", each, each) for each in opened)


def _in_yaml(file: ProjectFile) -> list[Symbol]:
    found = {}
    for at, scalar in enumerate(file.scalars):
        if not scalar.is_key and scalar.keys[-1:] == ("name",) and scalar.keys[1:] and scalar.keys[-2] in _ENTRIES:
            depth, entry, (start, end) = len(scalar.keys) - 1, scalar.mappings[-1], scalar.extent
            for step, stop in ((-1, -1), (1, len(file.scalars))):
                for other in (file.scalars[index] for index in range(at + step, stop, step)):
                    if other.mappings[depth : depth + 1] != (entry,) and not (
                        other.is_key and len(other.keys) == depth
                    ):
                        break
                    if not other.is_key:
                        start, end = min(start, other.extent[0]), max(end, other.extent[1])
            found[scalar.extent] = _symbol(file, _ENTRIES[scalar.keys[-2]], scalar.extent, (start, end), scalar.value)
    return list(found.values())


def _has_in_order(name: str, wanted: str) -> bool:
    letters = iter(name)
    return all(letter in letters for letter in wanted)
