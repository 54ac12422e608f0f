"""Property files: hands each entry to the parser for its section, so that one bad entry spoils no other."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from rpc_server.context.nodes import Node, Ref
from rpc_server.errors import Cancelled, CompilationError, Error, ProjectDiagnostic
from rpc_server.manifest.checksums import file_checksum
from rpc_server.manifest.parsers import exposures, semantic, sources, unit_tests
from rpc_server.manifest.parsers.base import Parsed, Parser, fqn_prefix
from rpc_server.manifest.parsers.entries import PropertyFile
from rpc_server.manifest.parsers.functions import overload_key
from rpc_server.manifest.parsers.generic_tests import Tested, parse_tests
from rpc_server.manifest.parsers.patches import (
    ANY_NAME,
    SOME_UNREADABLE,
    apply_patch,
    parse_target,
    patch_key,
    patches_in,
    unreadable_key,
)
from rpc_server.manifest.parsers.shapes import Entry
from rpc_server.manifest.scan import SourceFile
from rpc_server.yamlio import load_yaml

_PATCH_SECTIONS = {
    "models": "model",
    "seeds": "seed",
    "snapshots": "snapshot",
    "analyses": "analysis",
    "macros": "macro",
    "data_tests": "test",
}
_NAMED_ITEM = re.compile(r"""\n( {0,4})- +\{? *name: *["']?([\w.-]+)""")
_MOVES_A_NODE = re.compile(r"\b(?:alias|schema|database|materialized|enabled|versions)['\"]?[ \t]*:")
_NAME = re.compile(r"""\b(?:name|defined_in)["']?\s*:\s*["']?([\w.-]+)""")


def parse_properties(parser: Parser, source: SourceFile, text: str) -> Parsed:
    """Return all that a property file defines, with a problem for each bad entry."""
    parsed, path = Parsed(), source.original_file_path
    try:
        contents = load_yaml(text.rstrip(), path) or {}
        if not isinstance(contents, dict):
            raise CompilationError("A property file must be a dictionary, with keys such as `models` or `sources`.")
    except Error as error:
        return unreadable_properties(source, text, error)

    file, lines = PropertyFile(parser, source, text), item_lines(text)
    for section, parse in _SECTIONS.items():
        entries = contents.get(section) or []
        if not isinstance(entries, list):
            message = f"`{section}` must be a list: start each item with '- name:'."
            file.at = (section,)
            parsed.problems.append(problem := ProjectDiagnostic(message, path, file.line()))
            parsed.offers |= _unread(source, problem, _words(entries), repr(entries))
            continue
        for index, raw in enumerate(entries):
            file.at = (section, index)
            for node in _parse_entry(file, parse, raw, parsed):
                node.line = lines.get(raw["name"], 1)
                parsed.nodes.append(node)
    return parsed


def unreadable_properties(source: SourceFile, text: str | None, error: Error) -> Parsed:
    """Return what a file that does not load still gives: its problem, for each node that it may describe."""
    problem = error.at(source.original_file_path, 1).diagnostic()
    names = [ANY_NAME] if text is None else _NAME.findall(text)
    return Parsed(text=text or "", problems=[problem], offers=_unread(source, problem, names, text or ""))


def _unread(source: SourceFile, problem: ProjectDiagnostic, names: Iterable[str], text: str) -> dict[str, Any]:
    # To name a node without the config that moves it would be to give the wrong SQL, so then even a ref fails.
    value = [problem.message, problem.file, problem.line, bool(_MOVES_A_NODE.search(text))]
    return {SOME_UNREADABLE: True, **{unreadable_key(source.package, name): value for name in names}}


def _words(value: object) -> list[str]:
    return re.findall(r"[\w.-]+", repr(value))


def item_lines(text: str) -> dict[str, int]:
    """Return where each top-level item starts, by name. Quick and good enough to point at; it needs no valid YAML."""
    lines: dict[str, int] = {}
    line, position, outermost = 1, 0, 4
    for match in _NAMED_ITEM.finditer(text):
        if len(match[1]) <= outermost:
            line += text.count("\n", position, match.end())
            position, outermost = match.end(), len(match[1])
            lines.setdefault(match[2], line)
    return lines


def _parse_entry(file: PropertyFile, parse: _EntryParser, raw: object, parsed: Parsed) -> list[Node]:
    path, own, failed = file.source.original_file_path, Parsed(), True
    try:
        parse(file, file.read(raw), own)
        failed = False
    except Cancelled:
        raise
    except Error as error:
        line = error.line if error.file == path else None
        own.problems.append(ProjectDiagnostic(error.message_in(path), path, line or file.line()))
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        own.problems.append(
            ProjectDiagnostic(f"This item of `{file.at[0]}` is not as dbt expects: {cause}.", path, file.line())
        )
    unread = {}
    if failed and file.at[0] in _PATCH_SECTIONS:
        named = isinstance(raw, dict) and "name" in raw
        names = _NAME.findall(repr({**raw, "columns": None})) if isinstance(raw, dict) and named else _words(raw)
        unread = _unread(file.source, own.problems[-1], names, repr(raw))
    for key in own.offers.keys() & parsed.offers.keys():
        own.problems.append(ProjectDiagnostic(f"This file gives the {key} twice.", path, file.line()))
    parsed.offers.update(own.offers, **unread)
    parsed.problems += own.problems
    parsed.portable &= own.portable
    return own.nodes


def _parse_patch(kind: str, file: PropertyFile, entry: Entry, parsed: Parsed) -> None:
    package, name = file.source.package, entry["name"]
    for file_names, patch in patches_in(kind, entry, file.raw, file.id):
        if kind == "snapshot" and "relation" in entry:
            _define_snapshot(file, patch, parsed)
        else:
            parsed.offers.update({patch_key(kind, package, each): patch for each in file_names})
        if kind in ("model", "seed", "snapshot"):
            version = patch.get("version") if "latest_version" in patch else None
            tested = Tested(
                name=f"{name}_v{version}" if version else name,
                target=Ref(name, None, version),
                file_key_name=f"{file.at[0]}.{name}",
                unique_id=f"{kind}.{package}.{name}.v{version}" if version else f"{kind}.{package}.{name}",
            )
            parse_tests(file, patch, tested, parsed)
    if kind == "model" and entry.get("semantic_model"):
        semantic.parse_model_semantics(file, entry, parsed)


def _define_snapshot(file: PropertyFile, patch: Entry, parsed: Parsed) -> None:
    source, name, target = file.source, patch["name"], parse_target(patch["relation"])
    node = file.parser.new_node(
        "snapshot",
        name,
        source,
        path=f"{name}.sql",
        fqn=[*fqn_prefix(source.package, source.path), name],
        raw_code=f"select * from {{{{ {patch['relation']} }}}}",
        checksum=file_checksum(file.text),
        **({"refs": (target,)} if isinstance(target, Ref) else {"sources": (target,)}),
    )
    apply_patch(node, patch)
    parsed.nodes.append(file.parser.finish(node, None, patch["unrendered_config"]))


def _parse_function(file: PropertyFile, entry: Entry, parsed: Parsed) -> None:
    _parse_patch("function", file, entry, parsed)
    for overload in entry.get("overloads") or ():
        if overload["defined_in"] == entry["name"]:
            raise CompilationError(f"The function '{entry['name']}' cannot be its own overload.")
        parsed.offers[overload_key(file.source.package, overload["defined_in"])] = entry["name"]


_EntryParser = Callable[[PropertyFile, Entry, Parsed], None]

_SECTIONS: Mapping[str, _EntryParser] = {
    **{section: partial(_parse_patch, kind) for section, kind in _PATCH_SECTIONS.items()},
    "sources": sources.parse_source,
    "exposures": exposures.parse_exposure,
    "groups": exposures.parse_group,
    "unit_tests": unit_tests.parse_unit_test,
    "semantic_models": semantic.parse_semantic_model,
    "metrics": semantic.parse_metric,
    "saved_queries": semantic.parse_saved_query,
    "functions": _parse_function,
}
