"""`definition`: where the ref, source or macro at a position comes from."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from rpc_server.editor.macros import defined_in, signature
from rpc_server.editor.tags import OpenCall, calls, tags
from rpc_server.errors import Error
from rpc_server.files import read_text
from rpc_server.manifest.nodes import Macro, Node, Ref
from rpc_server.manifest.parsers.patches import patch_key
from rpc_server.manifest.project import Project
from rpc_server.yamlio import line_of, load_yaml


class Definition(Struct):
    file: str | None = None
    line: int | None = None
    description: str | None = None
    unique_id: str | None = None
    detail: str | None = None


def define(project: Project, text: str, offset: int, package: str) -> Definition:
    """The innermost call around the position that has a definition or, on a tag's braces, the tag's first call."""
    tag = next((tag for tag in tags(text) if tag.start <= offset < tag.end + (not tag.closed)), None)
    if tag is None or tag.kind == "#":
        return Definition()
    closed, opened, _ = calls(text, tag.start + 2, tag.end - 2 * tag.closed)
    for call in opened:
        call.end_argument()
    named = [call for call in (*closed, *reversed(opened)) if call.name]
    around = [call for call in named if call.start <= offset <= call.end]
    for call in around or sorted(named, key=lambda call: call.start)[:1]:
        if call.name in ("ref", "source"):
            node = _target(project, call, package)
            return _of_node(project, node) if node else Definition()
        if macro := project.macros.with_macros(defined_in(text, package)).find(call.name, package):
            return _of_macro(project, macro)
    return Definition()


def shown_path(project: Project, item: Node | Macro) -> str | None:
    """Relative to the root project, as an editor would open it."""
    if item.package_name == project.config.root.name:
        return item.original_file_path or None
    path = project.file_path(item)
    return Path(os.path.relpath(path, project.config.root.root)).as_posix() if path else None


def _target(project: Project, call: OpenCall, package: str) -> Node | None:
    names = [name for name in call.arguments if name is not None]
    if len(names) != len(call.arguments):
        return None
    with suppress(Error):
        if call.name == "source" and len(names) == 2:
            return project.manifest.find_source(names[0], names[1], package)
        if call.name == "ref" and len(names) in (1, 2):
            version = call.keywords.get("version") or call.keywords.get("v")
            return project.manifest.find_ref(Ref(names[-1], names[0] if names[1:] else None, version), package)
    return None


def _of_node(project: Project, node: Node) -> Definition:
    description, line = node.description, node.line if node.resource_type == "snapshot" else 1
    if node.original_file_path.endswith((".yml", ".yaml")):
        line = _line_in_yaml(project, node) or 1
    if node.resource_type == "source":
        description = description or node.source_description
    detail = "ephemeral" if node.is_ephemeral else str(project.relation(node))
    return Definition(shown_path(project, node), line, description, node.unique_id, detail)


def _line_in_yaml(project: Project, node: Node) -> int | None:
    """The line of a source's table or of a snapshot. A name that Jinja makes is not found, and its parent's line is."""
    steps = [("snapshots", node.name)]
    if node.resource_type == "source":
        steps = [("sources", node.source_name), ("tables", node.name)]
    path: list[str | int] = []
    try:
        text = read_text(project.file_path(node) or Path())
        entry = load_yaml(text, node.original_file_path)
    except (Error, OSError):
        return None
    with suppress(LookupError, TypeError, ValueError):
        for key, name in steps:
            path.append(key)
            path.append(index := [str(each["name"]) for each in entry[key]].index(name))
            entry = entry[key][index]
        path.append("name")
    return line_of(text, *path)


def _of_macro(project: Project, macro: Macro) -> Definition:
    properties = project.manifest.offers.get(patch_key("macro", macro.package_name, macro.name)) or {}
    file = shown_path(project, macro)
    # A macro that the text itself defines has a line but no file.
    line = macro.line if file or not macro.original_file_path else None
    return Definition(file, line, properties.get("description") or "", macro.unique_id, signature(macro))
