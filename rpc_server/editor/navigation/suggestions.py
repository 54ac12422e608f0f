"""Completion in a project's file: what `complete` offers, and configs, SQL functions and the names in YAML."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rpc_server.config.options import PROJECT_FILE
from rpc_server.editor.checks.configs import CHOICES
from rpc_server.editor.completion.draft import CURSOR
from rpc_server.editor.completion.items import Completions, Item, matching
from rpc_server.editor.completion.jinja import Vocabulary, complete_jinja
from rpc_server.editor.document import TextDocument
from rpc_server.editor.navigation.files import ProjectFile
from rpc_server.editor.navigation.jinja_names import without_tags
from rpc_server.editor.navigation.navigator import Navigator
from rpc_server.editor.navigation.yaml_names import TEST_KEYS, YamlNames
from rpc_server.editor.service import Editor
from rpc_server.editor.tags import calls, open_tag
from rpc_server.editor.yaml_tree import Scalar, scalars
from rpc_server.manifest.config_keys import KINDS
from rpc_server.manifest.project import Project

_OPEN_LOOKUP = re.compile(r"\b(?:ref|source)\s*\([^()]*$")
_TYPED = re.compile(r"[\w.]*")
_NO_FUNCTION_AFTER = re.compile(r"(?:\b(?:from|join|as|with)\s+|[.\"`]\s*)\Z", re.IGNORECASE)
_SECTIONS = {"models": "model", "seeds": "seed", "snapshots": "snapshot", "sources": "source", "tests": "test"}
_SECTIONS |= {"data_tests": "test", "exposures": "exposure", "unit_tests": "unit_test", "analyses": "analysis"}
# dbt gives these no default, so a node's config does not list them.
_MORE_CONFIGS = {
    "model": ("incremental_predicates", "merge_update_columns", "merge_exclude_columns", "sql_header"),
    "snapshot": ("hard_deletes",),
}


def suggest_at(editor: Editor, navigator: Navigator, file: ProjectFile, cursor: int) -> Completions:
    """Return what can be typed at an offset of a file."""
    project = navigator.project
    if file.is_yaml:
        return _in_yaml(navigator, editor.vocabulary(project), file, cursor)
    if configs := _in_config_call(project, file, cursor):
        return configs
    found = editor.complete(
        project, navigator.inference.scope, file.text, *file.document.place(cursor), file.model(project)
    )
    return _with_functions(found, editor, file, cursor)


def _in_config_call(project: Project, file: ProjectFile, cursor: int) -> Completions | None:
    """Return the configs or the values that fit in a call of `config`. None if the cursor is at neither."""
    tag = open_tag(file.text, cursor)
    opened = calls(file.text, tag + 2, cursor)[1] if tag is not None else []
    if not opened or opened[-1].name != "config":
        return None
    kind = file.nodes[0].resource_type if file.nodes else "model"
    match [token[0] for token in opened[-1].pending]:
        case [] | [_] as typed if not typed or file.text.endswith(typed[0], 0, cursor):
            names = (name for name in _config_names(kind) if name not in opened[-1].keywords)
            return _fitting(
                file, cursor, [Item(name, "config", "config", f"{name}=") for name in names], "".join(typed)
            )
        case [key, "=", value] if value[0] in "'\"" and value.count(value[0]) == 1:
            return _fitting(file, cursor, [Item(each, "value", key) for each in _choices(project, key)], value[1:])
        case [key, "="] if choices := _choices(project, key):
            return _fitting(file, cursor, [Item(each, "value", key, repr(each)) for each in choices], "")
    return None


def _with_functions(found: Completions, editor: Editor, file: ProjectFile, cursor: int) -> Completions:
    """Return the completions with the SQL functions after them, if an expression can stand at the cursor."""
    before = file.text[:cursor]
    typed = _typed(before).rpartition(".")[2]
    code = editor.adapter.dialect.code_only(without_tags(before) + "x")
    start = len(before) - len(typed)
    if (
        open_tag(file.text, cursor) is not None
        or code[-1] != "x"
        or _NO_FUNCTION_AFTER.search(before, max(start - 80, 0), start)
    ):
        return found
    items = (
        Item(name, "function", each[0].label)
        for name, each in editor.functions().items()
        if name.startswith(typed.lower())
    )
    return Completions([*found.items, *items], file.document.place(start)[1], found.truncated)


def _in_yaml(navigator: Navigator, vocabulary: Vocabulary, file: ProjectFile, cursor: int) -> Completions:
    """Return what fits at the cursor of a property file or of dbt_project.yml."""
    text, line_start = file.text, file.text.rfind("\n", 0, cursor) + 1
    tag, lookup = open_tag(text, cursor), _OPEN_LOOKUP.search(text, line_start, cursor)
    if tag is not None or lookup:
        start = lookup.start() if lookup else (tag or 0) + 2
        return _fitting(file, cursor, *complete_jinja(vocabulary, text, start, cursor, file.package))
    typed = _typed(text[line_start:cursor])
    # A word on a line of its own parses only as a key, and a list may not be closed yet.
    for ending in ("", ":", "]", "}"):
        draft = scalars(TextDocument(f"{text[:cursor]}{CURSOR}{ending}{text[cursor:]}"))
        scalar = next((each for each in draft if CURSOR in each.value and each.extent[0] >= line_start), None)
        if scalar and "\n" not in text[scalar.extent[0] : cursor]:
            return _fitting(file, cursor, list(_at_scalar(navigator, vocabulary, file, scalar)), typed)
    return Completions([], 1, False)


def _at_scalar(navigator: Navigator, vocabulary: Vocabulary, file: ProjectFile, scalar: Scalar) -> Iterator[Item]:
    project, keys = navigator.project, scalar.keys
    kind = next((_SECTIONS[key] for key in reversed(keys) if key in _SECTIONS), None)
    if not keys:
        return
    if choices := _choices(project, keys[-1].removeprefix("+")):
        yield from (Item(each, "value", keys[-1]) for each in choices)
    elif file.path.endswith(PROJECT_FILE):
        plus = "" if scalar.value.startswith("+") else "+"
        is_new_key = kind and not keys[-1].startswith("+")
        yield from (
            Item(name, "config", "config", f"{plus}{name}: ")
            for name in (_config_names(kind) if kind and is_new_key else ())
        )
    elif kind and keys[-1] == "config":
        yield from (Item(name, "config", "config", f"{name}: ") for name in _config_names(kind))
    elif keys[-1] in TEST_KEYS:
        macros = (each for name in project.macros.packages for each in project.macros.packages[name].values())
        for macro in (each for each in macros if each.name.startswith("test_")):
            name, is_near = macro.name.removeprefix("test_"), project.macros.find(macro.name, file.package) is macro
            yield Item(name if is_near else f"{macro.package_name}.{name}", "macro", "generic test")
    elif keys in (("models", "name"), ("seeds", "name"), ("snapshots", "name"), ("unit_tests", "model")):
        yield from (each for each in vocabulary.refs if each.kind == ("model" if kind == "unit_test" else kind))
    elif keys == ("macros", "name"):
        yield from vocabulary.macros_in(file.package)
    elif owner := YamlNames(project.manifest, file).owner(scalar):
        columns = navigator.inference.shape(owner).columns.values()
        yield from (Item(each.name, "column", each.shown_type) for each in columns if each.name)


def _config_names(kind: str) -> list[str]:
    return [name.replace("-", "_") for name in (*KINDS[kind].defaults, *_MORE_CONFIGS.get(kind, ()))]


def _choices(project: Project, key: str) -> list[str]:
    statements = project.adapter.statements
    known = {
        "materialized": [*statements.materializations, "ephemeral"],
        "incremental_strategy": statements.strategies,
        "strategy": ("timestamp", "check"),
        "access": ("private", "protected", "public"),
        "severity": ("error", "warn"),
        **CHOICES,
    }
    return sorted(set(known.get(key, ())))


def _typed(before: str) -> str:
    found = _TYPED.match(before[:-200:-1])
    return found[0][::-1] if found else ""


def _fitting(file: ProjectFile, cursor: int, items: list[Item], typed: str) -> Completions:
    return Completions(matching(items, typed), max(file.document.place(cursor)[1] - len(typed), 1), False)
