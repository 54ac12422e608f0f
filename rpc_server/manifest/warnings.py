"""What dbt warns of once it has parsed a project. Each warning carries dbt's name for it, as `event`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from rpc_server.context.nodes import Macro, Node
from rpc_server.errors import ProjectDiagnostic, suggest
from rpc_server.manifest.config_keys import KINDS
from rpc_server.manifest.linker import located, wanted_by
from rpc_server.manifest.manifest import Manifest
from rpc_server.manifest.parsed_files import ParsedFiles
from rpc_server.manifest.parsers.patches import PATCHED_KINDS, patch_key
from rpc_server.manifest.parsers.properties import item_lines
from rpc_server.manifest.parsers.sources import override_key
from rpc_server.templating import macro_parameters

# A suggestion costs a comparison with every name, so only a project with few stray entries gets them.
_MAX_HINTED = 20
_SIMPLE_TYPE = re.compile(r"\b(?:str|string|bool|int|integer|float|any|relation|column)\b")
_COMPOUND_TYPE = re.compile(r"\b(?:list|optional)\[any\]|\bdict\[any,any\]")


def parse_warnings(manifest: Manifest, files: ParsedFiles) -> Iterator[ProjectDiagnostic]:
    """Yield the warnings about a project's files and nodes."""
    for parsed in files.parsed.values():
        yield from parsed.warnings
    yield from _stray_entries(manifest, files)
    yield from _unused_config_paths(manifest)
    for node in manifest.resources.values():
        if node.unique_id not in manifest.broken:
            for event, message, near in _of_node(manifest, node):
                yield located(message, node, near, event)
    options = manifest.config.flags.get("warn_error_options") or {}
    if any("Deprecation" in name and name != "UpcomingReferenceDeprecation" for name in options.get("error", ())):
        message = "`warn_error_options` names a deprecation, but dbt's deprecations are not looked for here."
        yield ProjectDiagnostic(message, "dbt_project.yml", 1, severity="warning")


def _of_node(manifest: Manifest, node: Node) -> Iterator[tuple[str, str, str]]:
    """Yield each warning's event and message, and a name in the node's code to point at."""
    config, root = node.config, manifest.config.root.name
    if node.resource_type == "test" and not node.enabled:
        for key, package in wanted_by(node):
            off = manifest.is_disabled(key)
            if manifest.find(key, node.package_name, package) is None and not (off and key[0] == "ref"):
                event = "InvalidDisabledTargetInTestNode" if off else "NodeNotFoundOrDisabled"
                why = manifest.not_found(key, package, hints=False)
                yield event, f"The test '{node.name}' is switched off: it depends on {why}", key[1]
    parents = [manifest.resources[parent] for parent in manifest.parents.get(node.unique_id, ())]
    if node.package_name != root and not manifest.config.flags.get("require_ref_searches_node_package_before_root"):
        unqualified = {ref.name for ref in node.refs if ref.package != root}
        for parent in (each for each in parents if each.package_name == root and each.name in unqualified):
            message = f"'{node.name}' of the package {node.package_name} refs the root project's '{parent.name}'."
            yield "PackageNodeDependsOnRootProjectNode", message, parent.name
    if node.resource_type == "metric" and manifest.config.flags["require_nested_cumulative_type_params"]:
        for name in ("window", "grain_to_date"):
            if node.definition and node.definition["type_params"][name]:
                yield "SemanticValidationFailure", f"dbt refuses `{name}` outside `cumulative_type_params`.", ""
    if node.resource_type != "model":
        return
    if node.deprecation_date and _is_past(node.deprecation_date):
        yield "DeprecatedModel", f"The model '{node.name}' passed its deprecation date, {node.deprecation_date}.", ""
    for parent in parents:
        if date := parent.deprecation_date:
            event = "DeprecatedReference" if _is_past(date) else "UpcomingReferenceDeprecation"
            yield event, f"'{node.name}' refs '{parent.unique_id}', whose deprecation date is {date}.", parent.name
    if config["contract"]["enforced"] and node.materialized not in ("table", "incremental"):
        constraints = [*node.constraints, *(c for each in node.columns.values() for c in each.get("constraints") or ())]
        if any(each.get("warn_unsupported", True) for each in constraints):
            message = f"The constraints of '{node.name}' are ignored, since it is materialized as {node.materialized}."
            yield "UnsupportedConstraintMaterialization", message, ""
    microbatch = node.materialized == "incremental" and config["incremental_strategy"] == "microbatch"
    if microbatch and not any(parent.config.get("event_time") for parent in parents):
        message = f"No input of the microbatch model '{node.name}' has `event_time`, so each batch reads all rows."
        yield "MicrobatchModelNoEventTimeInputs", message, ""


def _is_past(date: str) -> bool:
    return datetime.fromisoformat(date) < datetime.now(UTC)


def _stray_entries(manifest: Manifest, files: ParsedFiles) -> Iterator[ProjectDiagnostic]:
    """Yield a warning for each entry of a property file that describes nothing, or describes a macro wrongly."""
    nodes = [*manifest.resources.values(), *manifest.disabled_nodes()]
    applied = {(node.patch_path, node.name, node.version) for node in nodes}
    kinds = {node.name: node.resource_type for node in nodes if node.resource_type in PATCHED_KINDS}
    tables: dict[str, set[str]] = {}
    for node in nodes:
        if node.resource_type == "source":
            tables.setdefault(override_key(node.package_name, node.source_name), set()).add(node.name)
    count = 0
    for file in files.found.get("properties", ()):
        parsed, found = files.parsed[file.absolute], list[tuple[str, str, str]]()
        for key, entry in parsed.offers.items():
            if not isinstance(entry, dict) or manifest.offers[key] is not entry:
                continue
            name, kind = entry["name"], entry.get("patched_kind")
            if kind is None:
                unused = {table["name"] for table in entry.get("tables") or ()} - tables.get(key, set())
                for what in sorted(f"{name}.{table}" for table in unused) if key in tables else [name]:
                    found.append((name, "UnusedTables", f"The package {entry['overrides']} has no source '{what}'."))
            elif kind == "macro" and key == patch_key(kind, file.package, name):
                found += ((name, *each) for each in _of_macro_entry(manifest, file.package, entry))
            elif (entry["patch_path"], name, entry.get("version") if "latest_version" in entry else None) in applied:
                continue
            elif kinds.get(name, kind) != kind:
                found.append((name, "WrongResourceSchemaFile", f"'{name}' is a {kinds[name]}, not a {kind}."))
            else:
                version = f", version {entry['version']}" if "latest_version" in entry else ""
                hint = suggest(name, kinds.keys() - {name}) if (count := count + 1) <= _MAX_HINTED else ""
                found.append((name, "NoNodeForYamlKey", f"There is no {kind} named '{name}'{version}.{hint}"))
        lines = item_lines(parsed.text) if found else {}
        for name, event, message in dict.fromkeys(found):
            yield ProjectDiagnostic(message, file.original_file_path, lines.get(name, 1), None, "warning", event)


def _of_macro_entry(manifest: Manifest, package: str, entry: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    name = entry["name"]
    macro: Macro | None = manifest.macros.packages.get(package, {}).get(name)
    arguments = [each for each in entry.get("arguments") or () if isinstance(each, dict)]
    if macro is None:
        yield "MacroNotFoundForPatch", f"There is no macro named '{name}'."
    elif arguments and manifest.config.flags["validate_macro_args"]:
        listed, real = [each.get("name") for each in arguments], [each for each, _ in macro_parameters(macro.macro_sql)]
        if listed != real:
            yield "InvalidMacroAnnotation", f"The macro '{name}' takes {real}, but its entry lists {listed}."
        for each in arguments:
            if not _is_type(str(each.get("type") or "")):
                yield "InvalidMacroAnnotation", f"The argument '{each.get('name')}' of '{name}' has an invalid type."


def _is_type(text: str) -> bool:
    """Return whether this is blank or one of dbt's types, such as `list[dict[str, int]]`."""
    text, count = _SIMPLE_TYPE.sub("any", "".join(text.split())), 1
    while count:
        text, count = _COMPOUND_TYPE.subn("any", text)
    return text in ("", "any")


def _unused_config_paths(manifest: Manifest) -> Iterator[ProjectDiagnostic]:
    root = manifest.config.root
    for kind, (section, _) in KINDS.items():
        tree = root.configs[section]
        if not tree or (section == "models" and kind != "model"):
            continue
        own = (node for node in manifest.resources.values() if node.resource_type == kind)
        fqns = [node.fqn for node in (*own, *manifest.disabled_nodes())]
        for path in _unused(tree, (), fqns):
            file, line = root.place_of_config(section, path[:-1], path[-1] if path else "")
            message = f"The config path {'.'.join((section, *path))} applies to no resource."
            yield ProjectDiagnostic(message, file, line, None, "warning", "UnusedResourceConfigPath")


def _unused(tree: Mapping[Any, Any], path: tuple[str, ...], fqns: list[list[str]]) -> Iterator[tuple[str, ...]]:
    """Yield the paths in `tree` that set a config and hold no node. `fqns` are those that start with `path`."""
    folders = {key: value for key, value in tree.items() if isinstance(value, dict) and not str(key).startswith("+")}
    if not fqns and len(folders) < len(tree):
        yield path
    below: dict[str, list[list[str]]] = {}
    for fqn in fqns if folders else ():
        if len(fqn) > len(path):
            below.setdefault(fqn[len(path)], []).append(fqn)
    for key, value in folders.items():
        yield from _unused(value, (*path, str(key)), below.get(key, []))
