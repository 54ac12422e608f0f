"""Completion inside a Jinja tag: models, sources, vars, macros and their arguments."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.nodes import REFABLE, Macro, Node
from rpc_server.context.settings import var_key
from rpc_server.editor.completion.items import Item
from rpc_server.editor.macros import JINJA_FUNCTIONS, called_macro, defined_in, signature
from rpc_server.editor.tags import OpenCall, calls
from rpc_server.errors import Error
from rpc_server.manifest.parsers.patches import patch_key
from rpc_server.manifest.project import Project

_FUNCTIONS = [
    Item(call.partition("(")[0], "function", call)
    for call in (*JINJA_FUNCTIONS, "this", "target", "adapter", "execute")
] + [Item(name, "function", "constant") for name in ("true", "false", "none")]
_WORD = re.compile(r"(?:(\w+)\.)?(\w*)")
_MAX_SHOWN_VALUE = 80
_MACRO_TAG = re.compile(r"\s*\{%[-+]?\s*macro\b")
# The built-in macros that are meant for models. The rest are the parts of materializations.
_CROSS_DATABASE_FILES = tuple(f"context/macros/{name}.sql" for name in ("dates", "sets", "text", "types"))
_PUBLIC_BUILT_INS = frozenset(
    {"is_incremental", "should_full_refresh", "set_sql_header", "load_relation", "get_columns_in_query"}
    | {"get_quoted_csv", "generate_schema_name_for_env"}
)


class Vocabulary:
    """The names that one load of a project offers. Each list is made once."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._macros: dict[str, list[Item]] = {}

    @cached_property
    def refs(self) -> list[Item]:
        return _ref_items(self._refable)

    def refs_in(self, package: str) -> list[Item]:
        return _ref_items(node for node in self._refable if node.package_name == package)

    @cached_property
    def _refable(self) -> list[Node]:
        return [node for node in self.project.manifest.resources.values() if node.resource_type in REFABLE]

    @cached_property
    def tables(self) -> dict[str, list[Item]]:
        """The tables of each source."""
        outside = self.project.manifest.outside
        tables: dict[str, list[Item]] = (
            {each.schema: [] for each in outside.catalog.databases.values()} if outside else {}
        )
        for node in sorted(self.project.manifest.sources.values(), key=lambda node: (node.source_name, node.name)):
            tables.setdefault(node.source_name, []).append(Item(node.name, "table", node.relation_name or ""))
        return tables

    @cached_property
    def sources(self) -> list[Item]:
        return [
            Item(name, "source", f"{len(tables)} table{'s' * (len(tables) > 1)}" if tables else "outside system")
            for name, tables in self.tables.items()
        ]

    def vars(self, package: str) -> list[Item]:
        """Return the vars that are set, then those that the project's code only reads."""
        values, mask = self.project.config.vars_for(package), self.project.secrets.mask
        items = [Item(str(name), "var", mask(repr(value))[:_MAX_SHOWN_VALUE]) for name, value in values.items()]
        return items + [Item(name, "var", "not set") for name in self._vars_read if name not in values]

    @cached_property
    def _vars_read(self) -> list[str]:
        prefix = var_key("")
        reads = frozenset().union(*self.project.files.reads.values())
        return sorted(read.removeprefix(prefix) for read in reads if read.startswith(prefix))

    def macros_in(self, package: str) -> list[Item]:
        if package not in self._macros and (macros := self.project.macros.packages.get(package)):
            self._macros[package] = [each for each in _macro_items(macros.values()) if self._shown(package, each.label)]
        return self._macros.get(package, [])

    def _shown(self, package: str, name: str) -> bool:
        """Whether a macro's properties leave it in the docs, as they do unless they say `docs: {show: false}`."""
        properties = self.project.manifest.offers.get(patch_key("macro", package, name)) or {}
        return ((properties.get("config") or {}).get("docs") or properties.get("docs") or {}).get("show") is not False

    @cached_property
    def packages(self) -> list[Item]:
        """Each package, and each installed package's macros under their whole names."""
        names = sorted(self.project.macros.packages)
        installed = [name for name in names if name not in (BUILT_IN, self.project.config.root.name)]
        return [Item(name, "package", "package") for name in names] + [
            Item(f"{name}.{item.label}", "macro", item.detail) for name in installed for item in self.macros_in(name)
        ]


def complete_jinja(vocabulary: Vocabulary, text: str, start: int, cursor: int, package: str) -> tuple[list[Item], str]:
    """Return what fits at the cursor of a tag whose inside begins at `start`, and how much of it has been typed."""
    _, opened, last = calls(text, start, cursor)
    call = opened[-1] if opened else OpenCall("", start, cursor)
    if last and last["open_string"]:
        return _names(vocabulary, call, package) if len(call.pending) == 1 else [], last[0][1:]
    word = _WORD.fullmatch(last[0] if last and last["name"] and last.end() == cursor else "")
    if word is None:
        return [], ""
    if word[1]:
        return _members(vocabulary, word[1]), word[2]
    at_argument = len(call.pending) == bool(word[2])
    if at_argument and (names := _names(vocabulary, call, package)):
        return [replace(item, insert=repr(item.label)) for item in names], word[2]
    arguments = _arguments(vocabulary.project, call, text, package) if at_argument else ()
    return [*arguments, *_globals(vocabulary, defined_in(text, package), package)], word[2]


def _names(vocabulary: Vocabulary, call: OpenCall, package: str) -> list[Item]:
    """Return what the next argument of `ref`, `source` or `var` can be."""
    match call.name, call.arguments:
        case "ref", []:
            return vocabulary.refs
        case "ref", [str(owner)]:
            return vocabulary.refs_in(owner)
        case "source", []:
            return vocabulary.sources
        case "source", [str(source)]:
            return vocabulary.tables.get(source, [])
        case "var" | "var.has_var", []:
            return vocabulary.vars(package)
    return []


def _members(vocabulary: Vocabulary, owner: str) -> list[Item]:
    if owner == "target":
        return [Item(name, "var", "target") for name in vocabulary.project.config.target]
    return vocabulary.macros_in(owner)


def _arguments(project: Project, call: OpenCall, text: str, package: str) -> Iterator[Item]:
    if (macro := called_macro(project, call.name, text, package)) is None:
        return
    try:
        parameters = project.engine.macro(macro.macro_sql, file=macro.original_file_path, line=macro.line).parameters
    except Error:
        return
    for name, _ in parameters[len(call.arguments) :]:
        if name not in call.keywords:
            yield Item(name, "argument", signature(macro), f"{name}=")


def _globals(vocabulary: Vocabulary, own: list[Macro], package: str) -> Iterable[Item]:
    """Return the macros and functions that a tag can call. The first of a name is the one that a call would reach."""
    owners = (package, vocabulary.project.config.root.name, BUILT_IN)
    found: dict[str, Item] = {}
    for items in (_macro_items(own), _FUNCTIONS, *map(vocabulary.macros_in, owners), vocabulary.packages):
        for item in items:
            found.setdefault(item.label, item)
    return found.values()


def _ref_items(nodes: Iterable[Node]) -> list[Item]:
    items = {node.name: Item(node.name, node.resource_type, node.materialized) for node in nodes}
    return [items[name] for name in sorted(items)]


def _macro_items(macros: Iterable[Macro]) -> list[Item]:
    """Return the macros that a user would call by name."""
    names = {macro.name: macro for macro in macros}
    return [Item(name, "macro", signature(macro)) for name, macro in sorted(names.items()) if _is_public(macro, names)]


def _is_public(macro: Macro, siblings: Container[str]) -> bool:
    """Whether a macro is none of these: private, a test, a materialization, or one that `adapter.dispatch` picks."""
    name = macro.name
    prefix, _, dispatched = name.partition("__")
    if (
        name.startswith("_")
        or not _MACRO_TAG.match(macro.macro_sql)
        or (dispatched and (prefix == "default" or dispatched in siblings))
    ):
        return False
    if macro.package_name != BUILT_IN:
        return not dispatched or f"default__{dispatched}" not in siblings
    return not dispatched and (name in _PUBLIC_BUILT_INS or macro.original_file_path.endswith(_CROSS_DATABASE_FILES))
