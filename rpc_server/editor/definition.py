"""`definition`: where the ref, source or macro at a position comes from."""

from __future__ import annotations

from msgspec import Struct

from rpc_server.context.nodes import Macro, Node
from rpc_server.editor.description import macro_description
from rpc_server.editor.locations import Locator, shown_path
from rpc_server.editor.macros import called_macro, signature
from rpc_server.editor.tags import calls, tags, target_of
from rpc_server.editor.yaml_tree import is_yaml
from rpc_server.manifest.project import Project


class Definition(Struct):
    """The answer of `definition`."""

    file: str | None = None
    line: int | None = None
    description: str | None = None
    unique_id: str | None = None
    detail: str | None = None


def define(project: Project, text: str, offset: int, package: str) -> Definition:
    """Return the definition of the innermost call around a position or, on a tag's braces, of its first call."""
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
            node = target_of(project.manifest, call, package)
            return _of_node(project, node) if node else Definition()
        if macro := called_macro(project, call.name, text, package):
            return _of_macro(project, macro)
    return Definition()


def _of_node(project: Project, node: Node) -> Definition:
    description, line = node.description, node.line if node.resource_type == "snapshot" else 1
    if is_yaml(node.original_file_path):
        line = Locator(project).entry(node).line
    if node.resource_type == "source":
        description = description or node.source_description
    detail = "ephemeral" if node.is_ephemeral else str(project.relation(node))
    return Definition(shown_path(project, node), line, description, node.unique_id, detail)


def _of_macro(project: Project, macro: Macro) -> Definition:
    file = shown_path(project, macro)
    # A macro that the text itself defines has a line but no file.
    line = macro.line if file or not macro.original_file_path else None
    return Definition(file, line, macro_description(project, macro), macro.unique_id, signature(macro))
