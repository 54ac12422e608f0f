"""Exposures and groups: the resources that say who uses and who owns the rest."""

from __future__ import annotations

from rpc_server.context.nodes import Node
from rpc_server.errors import CompilationError
from rpc_server.manifest.configs import listed
from rpc_server.manifest.parsers.base import Parsed
from rpc_server.manifest.parsers.entries import PropertyFile
from rpc_server.manifest.parsers.shapes import Entry

_TYPES = ("dashboard", "notebook", "analysis", "ml", "application")


def new_resource(kind: str, file: PropertyFile, entry: Entry, parsed: Parsed) -> Node:
    """Add a node that one YAML entry defines, with what all such nodes have."""
    node = file.parser.new_node(kind, entry["name"], file.source, config_patch=entry.get("config") or {})
    node.description = entry.get("description") or ""
    node.tags = tuple(sorted({*listed(entry.get("tags") or []), *listed(node.config.get("tags") or [])}))
    parsed.nodes.append(node)
    return node


def record_calls(file: PropertyFile, node: Node, calls: list[str]) -> None:
    """Note what `ref(...)`, `source(...)` and `metric(...)`, written as bare text, depend on."""
    context, _ = file.parser.context(node)
    context.names.update({name: context.builtin(name) for name in ("ref", "source", "metric")})
    for call in calls:
        context.render(f"{{{{ {call} }}}}", lenient=True)


def parse_exposure(file: PropertyFile, entry: Entry, parsed: Parsed) -> None:
    if entry["type"] not in _TYPES:
        raise CompilationError(f"An exposure's type must be one of {', '.join(_TYPES)}, but is '{entry['type']}'.")
    definition = {"owner": _owner(entry), **{key: entry.get(key) for key in ("type", "label", "maturity", "url")}}
    node = new_resource("exposure", file, entry, parsed)
    meta = {**(entry.get("meta") or {}), **node.config["meta"]}
    node.config = {**node.config, "tags": list(node.tags), "meta": meta}
    node.definition = {**definition, "meta": meta}
    record_calls(file, node, entry.get("depends_on") or [])


def parse_group(file: PropertyFile, entry: Entry, parsed: Parsed) -> None:
    definition = {"owner": _owner(entry)}
    new_resource("group", file, entry, parsed).definition = definition


def _owner(entry: Entry) -> Entry:
    owner = {"email": None, "name": None, **entry["owner"]}
    if not owner["email"] and not owner["name"]:
        raise CompilationError("An owner needs a name or an email.")
    return owner
