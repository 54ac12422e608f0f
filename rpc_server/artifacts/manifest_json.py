"""manifest.json, version 12, written a node at a time so that a large project needs no large buffer."""

from __future__ import annotations

import hashlib
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from rpc_server.artifacts.dbt_macros import installed_macros
from rpc_server.artifacts.encoding import compiled_fields, to_json
from rpc_server.artifacts.metadata import artifact_metadata
from rpc_server.compiler import Compiled
from rpc_server.context.invocation import Invocation
from rpc_server.context.nodes import Macro, Node
from rpc_server.manifest.manifest import SECTIONS
from rpc_server.manifest.parsers.patches import patch_key
from rpc_server.manifest.project import Project
from rpc_server.manifest.serialize import DEFAULT_DOCS
from rpc_server.templating import macro_parameters

_LANGUAGES = re.compile(r"supported_languages\s*=\s*\[(.*?)\]", re.S)


def compiled_path(node: Node) -> str:
    """Return where a node's SQL goes, under the target folder. A file that makes several nodes becomes a folder."""
    path, name = node.original_file_path, f"{node.name}.sql" if node.resource_type == "snapshot" else node.path
    if node.resource_type == "snapshot" or name.rpartition("/")[2] != path.rpartition("/")[2]:
        path = f"{path}/{without_parents(name)}"
    return f"compiled/{node.package_name}/{without_parents(path)}"


def without_parents(path: str) -> str:
    """Return a path that cannot lead out of the target folder. A name from YAML, or a folder's, may hold anything."""
    return posixpath.normpath(f"/{path}").lstrip("/") if "./" in path or "//" in path or path[:1] == "/" else path


class Piece(Struct, gc=False):
    """A stretch of the file: punctuation, and then text that depends on `inputs` alone, if it has any."""

    before: bytes
    key: str
    inputs: tuple[object, ...]
    # Given the key, it returns the text.
    encoder: Callable[[str], bytes]
    # Whether the inputs all come from the parse, and none from a compile.
    only_parsed: bool = False

    def encode(self) -> bytes:
        return self.encoder(self.key)


def manifest_head(project: Project, invocation: Invocation) -> bytes:
    return b'{"metadata":' + to_json(_metadata(project, invocation))


def manifest_pieces(project: Project, compiled: Mapping[str, Compiled]) -> Iterator[Piece]:
    """Yield all that follows the head. Nothing is encoded until it is asked for."""
    manifest = project.manifest
    encode_node, before = partial(_node, project, compiled), b""
    for name in SECTIONS:
        before += b',"%s":{' % name.encode()
        for key, node in getattr(manifest, name).items():
            sql = compiled.get(key)
            # The semantic layer takes fields from its parents.
            inputs = (
                () if node.definition else (node, manifest.parents[key], manifest.derived.tests_of(node), *_shown(sql))
            )
            yield Piece(before, key, inputs, encode_node, bool(inputs) and not sql)
            before = b","
        before = before.removesuffix(b",") + b"}"
    described = [manifest.offers.get(patch_key("macro", macro.package_name, macro.name)) for macro in manifest.macros]
    yield Piece(before + b',"macros":', "macros", (manifest.macros, described), lambda _: _macros(project))
    yield Piece(b",", "", (), lambda _: _rest(project))


def _shown(compiled: Compiled | None) -> tuple[object, ...]:
    return (compiled.sql, compiled.ctes, compiled.macros) if compiled else ()


def _macros(project: Project) -> bytes:
    macros = {macro.unique_id: macro for macro in (*project.macros, *installed_macros(project))}
    return to_json({key: _macro(project, macro) for key, macro in macros.items()})


def _rest(project: Project) -> bytes:
    manifest = project.manifest
    sections = {
        "docs": {key: {**asdict(doc), "unique_id": key, "resource_type": "doc"} for key, doc in manifest.docs.items()},
        "disabled": {key: list(map(manifest.describe, nodes)) for key, nodes in manifest.disabled.items()},
        "selectors": project.config.selectors,
        "parent_map": {key: sorted(ids) for key, ids in manifest.parents.items()},
        "child_map": {key: sorted(ids) for key, ids in manifest.children.items()},
        "group_map": _group_map(project),
    }
    return to_json(sections)[1:]


def _node(project: Project, compiled: Mapping[str, Compiled], key: str) -> bytes:
    """Return a node's key and value."""
    manifest = project.manifest
    fields = manifest.describe(node := manifest.resources.get(key) or manifest.groups[key])
    if (sql := compiled.get(key)) and "compiled_path" in fields:
        fields |= compiled_fields(sql)
        fields["depends_on"]["macros"] = list(dict.fromkeys(node.macros + sql.macros))
        if sql.sql:
            fields["compiled_path"] = f"{project.config.target_path.name}/{compiled_path(node)}"
    return to_json({key: fields})[1:-1]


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
        "run_started_at": invocation.started_at.isoformat(timespec="microseconds"),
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

    shown = {"meta": config.get("meta") or {}, "docs": {**DEFAULT_DOCS, **(config.get("docs") or {})}}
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
