"""manifest.json, version 12, written a node at a time so that a large project needs no large buffer."""

from __future__ import annotations

import hashlib
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from rpc_server.artifacts.dbt_macros import installed_macros
from rpc_server.artifacts.encoding import compiled_fields, to_json
from rpc_server.artifacts.metadata import artifact_metadata
from rpc_server.compiler import Compiled
from rpc_server.context.invocation import Invocation
from rpc_server.manifest.manifest import SECTIONS
from rpc_server.manifest.nodes import Macro, Node
from rpc_server.manifest.parsers.patches import patch_key
from rpc_server.manifest.project import Project
from rpc_server.templating import macro_parameters

_DOCS = {"show": True, "node_color": None}
_LANGUAGES = re.compile(r"supported_languages\s*=\s*\[(.*?)\]", re.S)


def compiled_path(node: Node) -> str:
    """Where a node's SQL goes, under the target folder. A file that makes several nodes becomes a folder."""
    path = node.original_file_path
    snapshot = node.resource_type == "snapshot"
    if snapshot or posixpath.basename(node.path) != posixpath.basename(path):
        # A name from YAML may hold anything, and must not lead out of the folder.
        path = posixpath.join(path, posixpath.normpath(f"/{node.name}.sql" if snapshot else f"/{node.path}")[1:])
    parts = [part for part in posixpath.normpath(path).split("/") if part not in ("..", "")]
    return "/".join(["compiled", node.package_name, *parts])


def manifest_chunks(project: Project, compiled: Mapping[str, Compiled], invocation: Invocation) -> Iterator[bytes]:
    manifest = project.manifest

    def section(name: str, items: Iterable[tuple[str, Any]]) -> Iterator[bytes]:
        yield b',"%s":{' % name.encode()
        for count, (key, value) in enumerate(items):
            yield b"%s%s:%s" % (b"," if count else b"", to_json(key), to_json(value))
        yield b"}"

    yield b'{"metadata":' + to_json(_metadata(project, invocation))
    for name in SECTIONS:
        nodes = getattr(manifest, name).items()
        yield from section(name, ((key, _node(project, node, compiled.get(key))) for key, node in nodes))
    macros = {macro.unique_id: macro for macro in (*manifest.macros, *installed_macros(project))}
    yield from section("macros", ((key, _macro(project, macro)) for key, macro in macros.items()))
    docs = manifest.docs.items()
    yield from section(
        "docs", ((key, {**msgspec.structs.asdict(doc), "unique_id": key, "resource_type": "doc"}) for key, doc in docs)
    )
    yield from section("disabled", ((key, list(map(manifest.describe, off))) for key, off in manifest.disabled.items()))
    yield from section("selectors", project.config.selectors.items())
    yield from section("parent_map", ((key, sorted(ids)) for key, ids in manifest.parents.items()))
    yield from section("child_map", ((key, sorted(ids)) for key, ids in manifest.children.items()))
    yield from section("group_map", _group_map(project).items())
    yield b"}"


def _node(project: Project, node: Node, compiled: Compiled | None) -> dict[str, Any]:
    fields = project.manifest.describe(node)
    if compiled and "compiled_path" in fields:
        fields |= compiled_fields(compiled)
        fields["depends_on"]["macros"] = list(dict.fromkeys(node.macros + compiled.macros))
        if compiled.sql:
            fields["compiled_path"] = f"{project.config.target_path.name}/{compiled_path(node)}"
    return fields


def _metadata(project: Project, invocation: Invocation) -> dict[str, Any]:
    name, quoting = project.config.root.name, project.config.root.quoting
    return {
        **artifact_metadata("manifest/v12", project, invocation),
        "project_name": name,
        "project_id": hashlib.md5(name.encode(), usedforsecurity=False).hexdigest(),
        "user_id": None,
        "send_anonymous_usage_stats": False,
        "adapter_type": project.adapter.type,
        "quoting": {"column": None, **project.adapter.default_quoting, **quoting},
        "run_started_at": invocation.started_at.isoformat(),
    }


def _macro(project: Project, macro: Macro) -> dict[str, Any]:
    patch = project.manifest.offers.get(patch_key("macro", macro.package_name, macro.name), {})
    config, arguments = patch.get("config", {}), patch.get("arguments")
    if not arguments and project.config.flags["validate_macro_args"] and "/generic/" not in macro.original_file_path:
        arguments = [{"name": name} for name, _ in macro_parameters(macro.macro_sql)]
    languages = _LANGUAGES.search(macro.macro_sql) if (builds := macro.name.startswith("materialization_")) else None

    if builds and project.config.flags["validate_macro_args"]:
        arguments = [{"name": "supported_languages"}]

    def dispatch(name: str, namespace: str) -> Macro | None:
        macros, candidates = project.macros, project.dispatch_candidates(name, namespace)
        found = (macros.find(each) if "." in each else macros.find_anywhere(each, macros.root) for each in candidates)
        return next(filter(None, found), None)

    shown = {"meta": config.get("meta") or {}, "docs": {**_DOCS, **(config.get("docs") or {})}}
    return {
        "name": macro.name,
        "resource_type": "macro",
        "package_name": macro.package_name,
        "path": macro.original_file_path,
        "original_file_path": macro.original_file_path,
        "unique_id": macro.unique_id,
        "macro_sql": macro.macro_sql,
        "depends_on": {"macros": project.macros.calls(macro, dispatch)},
        "description": patch.get("description") or "",
        **shown,
        "config": shown,
        "patch_path": patch.get("patch_path"),
        "arguments": [
            {"name": each.get("name", ""), "type": each.get("type"), "description": each.get("description") or ""}
            for each in arguments or ()
            if isinstance(each, dict)
        ],
        "created_at": 0.0,
        "supported_languages": re.findall(r"\w+", languages[1]) if languages else ["sql"] if builds else None,
    }


def _group_map(project: Project) -> dict[str, list[str]]:
    members: dict[str, list[str]] = {group.name: [] for group in project.manifest.groups.values()}
    for unique_id, node in project.manifest.resources.items() if members else ():
        if node.group in members:
            members[node.group].append(unique_id)
    return members
