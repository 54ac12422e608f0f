"""Property files: hands each entry to the parser for its section, so that one bad entry spoils no other."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial

from rpc_server.errors import Cancelled, CompilationError, Diagnostic, Error
from rpc_server.manifest.nodes import Node, Ref
from rpc_server.manifest.parsers import exposures, semantic, sources, unit_tests
from rpc_server.manifest.parsers.base import Parsed, Parser, checksum, fqn_prefix
from rpc_server.manifest.parsers.entries import PropertyFile
from rpc_server.manifest.parsers.generic_tests import Tested, parse_tests
from rpc_server.manifest.parsers.patches import apply_patch, parse_target, patch_key, patches_in, unreadable_key
from rpc_server.manifest.parsers.shapes import Entry
from rpc_server.manifest.scan import SourceFile
from rpc_server.yamlio import load_yaml

_NAMED_ITEM = re.compile(r"""\n( {0,4})- +\{? *name: *["']?([\w.-]+)""")
_MOVES_A_NODE = re.compile(r"\b(?:alias|schema|database|materialized|enabled|versions)[ \t]*:")


def parse_properties(parser: Parser, source: SourceFile, text: str) -> Parsed:
    parsed, path = Parsed(), source.original_file_path
    try:
        contents = load_yaml(text.rstrip(), path) or {}
        if not isinstance(contents, dict):
            raise CompilationError("A property file must be a dictionary, with keys such as `models` or `sources`.")
    except Error as error:
        # To name a node without the config that this file may give it would be to give the wrong SQL.
        names = _item_lines(text) if _MOVES_A_NODE.search(text) else ()
        parsed.offers = {unreadable_key(source.package, name): path for name in names}
        parsed.problems.append(error.at(path, 1).diagnostic())
        return parsed

    file, lines = PropertyFile(parser, source, text), _item_lines(text)
    for section, parse in _SECTIONS.items():
        entries = contents.get(section) or []
        if not isinstance(entries, list):
            message = f"`{section}` must be a list: start each item with '- name:'."
            file.at = (section,)
            parsed.problems.append(Diagnostic(message, path, file.line()))
            continue
        for index, raw in enumerate(entries):
            file.at = (section, index)
            for node in _parse_entry(file, parse, raw, parsed):
                node.line = lines.get(raw["name"], 1)
                parsed.nodes.append(node)
    return parsed


def _item_lines(text: str) -> dict[str, int]:
    """Where each top-level item starts, by name. Quick and good enough to point at; it needs no valid YAML."""
    lines: dict[str, int] = {}
    line, position, outermost = 1, 0, 4
    for match in _NAMED_ITEM.finditer(text):
        if len(match[1]) <= outermost:
            line += text.count("\n", position, match.end())
            position, outermost = match.end(), len(match[1])
            lines.setdefault(match[2], line)
    return lines


def _parse_entry(file: PropertyFile, parse: _EntryParser, raw: object, parsed: Parsed) -> list[Node]:
    path, own = file.source.original_file_path, Parsed()
    try:
        parse(file, file.read(raw), own)
    except Cancelled:
        raise
    except Error as error:
        line = error.line if error.file == path else None
        own.problems.append(Diagnostic(error.message_in(path), path, line or file.line()))
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        own.problems.append(
            Diagnostic(f"This item of `{file.at[0]}` is not as dbt expects: {cause}.", path, file.line())
        )
    if own.problems and isinstance(raw, dict) and (raw.get("config") or raw.get("versions")):
        own.offers[unreadable_key(file.source.package, str(raw.get("name")))] = path
    for key in own.offers.keys() & parsed.offers.keys():
        own.problems.append(Diagnostic(f"This file gives the {key} twice.", path, file.line()))
    parsed.offers.update(own.offers)
    parsed.problems += own.problems
    parsed.portable &= own.portable
    return own.nodes


def _parse_patch(kind: str, file: PropertyFile, entry: Entry, parsed: Parsed) -> None:
    package, name = file.source.package, entry["name"]
    for file_names, patch in patches_in(kind, entry, file.id):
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


def _define_snapshot(file: PropertyFile, patch: Entry, parsed: Parsed) -> None:
    source, name, target = file.source, patch["name"], parse_target(patch["relation"])
    node = file.parser.new_node(
        "snapshot",
        name,
        source,
        path=f"{source.path}/{name}.sql",
        fqn=[*fqn_prefix(source.package, source.path), name],
        raw_code=f"select * from {{{{ {patch['relation']} }}}}",
        checksum=checksum(patch["relation"]),
        **({"refs": (target,)} if isinstance(target, Ref) else {"sources": (target,)}),
    )
    apply_patch(node, patch)
    parsed.nodes.append(file.parser.finish(node, None))


def _refuse_function(file: PropertyFile, entry: Entry, parsed: Parsed) -> None:
    raise CompilationError("User-defined functions are not supported.")


_EntryParser = Callable[[PropertyFile, Entry, Parsed], None]

_SECTIONS: Mapping[str, _EntryParser] = {
    "models": partial(_parse_patch, "model"),
    "seeds": partial(_parse_patch, "seed"),
    "snapshots": partial(_parse_patch, "snapshot"),
    "analyses": partial(_parse_patch, "analysis"),
    "macros": partial(_parse_patch, "macro"),
    "data_tests": partial(_parse_patch, "test"),
    "sources": sources.parse_source,
    "exposures": exposures.parse_exposure,
    "groups": exposures.parse_group,
    "unit_tests": unit_tests.parse_unit_test,
    "semantic_models": semantic.parse_semantic_model,
    "metrics": semantic.parse_metric,
    "saved_queries": semantic.parse_saved_query,
    "functions": _refuse_function,
}
