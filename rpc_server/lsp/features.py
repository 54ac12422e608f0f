"""Answers the requests about one file. Each function puts an answer of `rpc_server.editor` in the protocol's terms."""

from __future__ import annotations

import re
from typing import Any

from lsprotocol import types

from rpc_server.editor.locations import Location
from rpc_server.editor.navigation import suggestions, symbols
from rpc_server.editor.navigation.files import ProjectFile
from rpc_server.editor.navigation.hover import summarize
from rpc_server.editor.navigation.signatures import signatures
from rpc_server.lsp.projects import View

# A longer list is cut, and the client asks again with each letter typed.
MAX_COMPLETIONS = 300

_Item, _Symbol = types.CompletionItemKind, types.SymbolKind
_ITEM_KINDS = {
    **dict.fromkeys(("model", "seed", "snapshot", "table"), _Item.Class),
    **dict.fromkeys(("macro", "function"), _Item.Function),
    **dict.fromkeys(("source", "package"), _Item.Module),
    **dict.fromkeys(("config", "argument"), _Item.Property),
    "column": _Item.Field,
    "cte": _Item.Struct,
    "value": _Item.EnumMember,
}
_SYMBOL_KINDS = {
    **dict.fromkeys(("model", "seed", "snapshot", "table", "source"), _Symbol.Class),
    **dict.fromkeys(("column", "dimension", "measure", "entity"), _Symbol.Field),
    "macro": _Symbol.Function,
    "cte": _Symbol.Struct,
}


def completion(view: View, file: ProjectFile, params: types.CompletionParams) -> types.CompletionList:
    cursor = view.offset(file, params.position)
    found = suggestions.suggest_at(view.editor, view.navigator, file, cursor)
    line, column = file.document.place(cursor)
    typed = view.range(Location(file.path, line, found.start_column, line, column))
    items = [
        types.CompletionItem(
            each.label,
            kind=_ITEM_KINDS.get(each.kind, _Item.Variable),
            detail=each.detail,
            sort_text=f"{at:03}",
            filter_text=each.insert if file.text.startswith(('"', "`"), cursor - column + found.start_column) else None,
            text_edit=types.TextEdit(typed, each.insert or each.label),
        )
        for at, each in enumerate(found.items[:MAX_COMPLETIONS])
    ]
    return types.CompletionList(found.truncated or len(found.items) > MAX_COMPLETIONS, items)


def hover(view: View, file: ProjectFile, params: types.HoverParams) -> types.Hover | None:
    found = view.navigator.target_at(file, view.offset(file, params.position))
    if found is None or (summary := summarize(view.navigator, found[0], file)) is None:
        return None
    parts = _code(summary.title), summary.description, _code(summary.body)
    text = view.owner.masked("\n\n".join(filter(None, parts)))
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), view.range(file.location(found[1])))


def signature_help(view: View, file: ProjectFile, params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    found = [
        types.SignatureInformation(
            each.label, each.description or None, list(map(types.ParameterInformation, each.parameters)), each.active
        )
        for each in signatures(view.editor, view.project, file, view.offset(file, params.position))
    ]
    return types.SignatureHelp(found, 0, found[0].active_parameter) if found else None


def definition(view: View, file: ProjectFile, params: types.DefinitionParams) -> list[types.Location] | None:
    found = view.navigator.target_at(file, view.offset(file, params.position))
    return [view.location(each) for each in (view.navigator.definition(found[0], file) if found else ())] or None


def references(view: View, file: ProjectFile, params: types.ReferenceParams) -> list[types.Location] | None:
    if (target := view.navigator.subject_at(file, view.offset(file, params.position))) is None:
        return None
    places = view.navigator.references(target, file, with_definition=params.context.include_declaration)
    return [view.location(each) for each in places]


def document_symbols(view: View, file: ProjectFile, _: Any) -> list[types.DocumentSymbol]:
    def converted(symbol: symbols.Symbol) -> types.DocumentSymbol:
        kind, children = _SYMBOL_KINDS.get(symbol.kind, _Symbol.Object), list(map(converted, symbol.children))
        whole, name = view.range(symbol.whole), view.range(symbol.location)
        return types.DocumentSymbol(symbol.name, kind, whole, name, symbol.kind, children=children)

    return list(map(converted, symbols.outline(view.navigator, file)))


def workspace_symbols(view: View, query: str) -> list[types.SymbolInformation]:
    return [
        types.SymbolInformation(
            location=view.location(each.location),
            name=each.name,
            kind=_SYMBOL_KINDS.get(each.kind, _Symbol.Object),
            container_name=f"{each.package} {each.kind}",
        )
        for each in symbols.search(view.navigator, query)
    ]


def _code(text: str) -> str:
    """Return text as a block of Markdown that nothing in the text can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return text and f"{fence}sql\n{text}\n{fence}"
