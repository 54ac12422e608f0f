"""Properties that a YAML file gives to a node which another file defines."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from rpc_server.context.nodes import Node, Ref
from rpc_server.errors import CompilationError, ProjectDiagnostic
from rpc_server.manifest.configs import deep_merge, plain
from rpc_server.manifest.parsers.base import Parser
from rpc_server.manifest.parsers.shapes import Entry

PATCHED_KINDS = ("model", "seed", "snapshot", "analysis", "test")
# In the place of a name, for a file that cannot be read at all.
ANY_NAME = "*"
# Offered beside each `unreadable_key`, so that a sound project need not look for any of them.
SOME_UNREADABLE = "unreadable properties"

# Written beside `config` or inside it, to the same effect.
_ALSO_CONFIG = ("meta", "docs", "group", "contract", "access")
_CONSTRAINT_TYPES = ("check", "not_null", "unique", "primary_key", "foreign_key", "custom")


def patch_key(kind: str, package: str, name: str) -> str:
    return f"properties of {kind} {package}.{name}"


def unreadable_key(package: str, name: str) -> str:
    """Return the key that a YAML file which does not load offers for each name that it may describe."""
    return f"unreadable properties of {package}.{name}"


def claim_key(kind: str, package: str, name: str) -> str:
    """Return the key that a node described in its own package offers, so that no namesake takes its properties."""
    return f"claim to the properties of {kind} {package}.{name}"


def find_patch(parser: Parser, node: Node) -> Entry | None:
    """Return a node's properties, from its own package or else from any other that has no such node switched on."""
    kind, own, name = node.resource_type, node.package_name, node.name
    for package in (own, *parser.config.packages):
        patch = parser.look_up(patch_key(kind, package, name))
        if patch and (package == own or not parser.look_up(claim_key(kind, package, name))):
            return patch
    for package in (own, *parser.config.packages) if parser.look_up(SOME_UNREADABLE) else ():
        for each in (name, re.sub(r"_v[^_]+$", "", name), *[ANY_NAME] * (package == own)):
            if unread := parser.look_up(unreadable_key(package, each)):
                message, file, line, may_move = unread
                if may_move:
                    raise CompilationError(f"This node's config may be in {file}, which does not load.")
                node.unread_properties = ProjectDiagnostic(
                    f"The properties of '{name}' cannot be read: {message}", file, line
                )
    return None


def patches_in(kind: str, entry: Entry, raw: Entry, patch_path: str) -> Iterator[tuple[list[str], Entry]]:
    """Yield the patches of one entry, one for each version, with the file names that each may be for.

    `raw` is the entry before its Jinja was rendered.
    """
    name, config = entry["name"], dict(entry.get("config") or {})
    for key in _ALSO_CONFIG:
        if key in entry and entry[key] is not None:
            if key in config:
                raise CompilationError(f"'{key}' is given both in `config` and beside it. Keep the one in `config`.")
            config[key] = entry[key]
    patch = {**entry, "config": config, "patch_path": patch_path, "patched_kind": kind}
    patch["unrendered_config"] = _unrendered_config(raw)
    versions = entry.get("versions") if kind == "model" else None
    if not versions:
        yield [name], patch
        return
    numbers = [version["v"] for version in versions]
    latest = entry["latest_version"] if entry.get("latest_version") is not None else max(numbers, key=_version_order)
    if str(latest) not in map(str, numbers) or len(set(map(str, numbers))) < len(numbers):
        raise CompilationError(f"The versions {numbers} must differ, and include the latest_version, {latest}.")
    for version, raw_version in zip(versions, raw["versions"], strict=True):
        files = [version.get("defined_in") or f"{name}_v{version['v']}"]
        if str(version["v"]) == str(latest):
            files.append(name)
        yield (
            files,
            {
                **_version_patch(patch, version),
                "latest_version": latest,
                "unrendered_config": _unrendered_config(raw_version),
            },
        )


def _unrendered_config(raw: Any) -> Entry | None:
    config = raw.get("config") if isinstance(raw, dict) else None
    return plain(config) if isinstance(config, dict) else None


def _version_order(version: Any) -> tuple[float, str]:
    try:
        return float(version), ""
    except ValueError:
        return float("inf"), version


def _version_patch(patch: Entry, version: Entry) -> Entry:
    own_columns = [column for column in version.get("columns") or () if "name" in column]
    rule: Entry = next((column for column in version.get("columns") or () if "name" not in column), {})
    include, exclude = rule.get("include", "*"), rule.get("exclude") or ()
    inherited = [
        column
        for column in patch.get("columns") or ()
        if (include in ("*", "all") or column["name"] in include) and column["name"] not in exclude
    ]
    merged = {**patch, "version": version["v"], "deprecation_date": version.get("deprecation_date")}
    merged["columns"] = inherited + own_columns
    merged["config"] = deep_merge(patch["config"], version.get("config") or {})
    merged.update((key, version[key]) for key in ("description", "constraints") if version.get(key))
    if (tests := version.get("data_tests", version.get("tests"))) is not None:
        merged["data_tests"], merged["tests"] = tests, None
    return merged


def apply_patch(node: Node, patch: Entry) -> None:
    """Set a node's description, columns, config and version from its properties."""
    node.patch_path = patch["patch_path"]
    node.config_patch = {**node.config_patch, **patch["config"]} if node.config_patch else patch["config"]
    node.description = patch.get("description") or ""
    node.columns = columns_of(patch)
    node.doc_blocks = tuple(patch.get("doc_blocks", ()))
    if node.resource_type != "model":
        return
    if (version := patch.get("version")) is not None and "latest_version" in patch:
        node.name = patch["name"]
        node.unique_id = f"model.{node.package_name}.{node.name}.v{version}"
        node.fqn = [*node.fqn[:-1], node.name, f"v{version}"]
        node.version, node.latest_version = version, patch["latest_version"]
    if deprecated := patch.get("deprecation_date"):
        node.deprecation_date = _instant(deprecated)
    if spine := patch.get("time_spine"):
        node.time_spine = {"custom_granularities": [], **spine}
    _apply_constraints(node, patch.get("constraints") or [])


def columns_of(entry: Entry) -> dict[str, Entry]:
    return {column["name"]: column for column in entry.get("columns") or ()}


def _instant(value: Any) -> str:
    try:
        return datetime.fromisoformat(str(value)).astimezone().isoformat()
    except ValueError:
        raise CompilationError(f"The deprecation_date must be an ISO date, but is {value!r}.") from None


def _apply_constraints(node: Node, constraints: list[Entry]) -> None:
    node.constraints = tuple(constraints)
    everything = [*constraints, *(each for column in node.columns.values() for each in column.get("constraints") or ())]
    for constraint in everything:
        if constraint.get("type") not in _CONSTRAINT_TYPES:
            raise CompilationError(f"A constraint's type must be one of {', '.join(_CONSTRAINT_TYPES)}: {constraint}.")
        if constraint["type"] == "foreign_key" and constraint.get("to"):
            _depend_on(node, constraint["to"])
    if sum(constraint["type"] == "primary_key" for constraint in everything) > 1:
        raise CompilationError(
            "A model has one primary key. For several columns, give it as a constraint of the model."
        )


def _depend_on(node: Node, expression: str) -> None:
    target = parse_target(expression)
    if isinstance(target, Ref):
        node.refs += (target,)
    else:
        node.sources += (target,)


def parse_target(expression: str) -> Ref | tuple[str, str]:
    """Read `ref(...)` or `source(...)` where YAML gives one as bare text."""
    try:
        match ast.parse(expression.strip(), mode="eval").body:
            case ast.Call(ast.Name("source"), [ast.Constant(str(source)), ast.Constant(str(table))]):
                return source, table
            case ast.Call(ast.Name("ref"), [*package, ast.Constant(str(name))], keywords) if len(package) < 2:
                options = {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
                owner = ast.literal_eval(package[0]) if package else None
                return Ref(name, owner, options.get("version") or options.get("v"))
    except (SyntaxError, ValueError):
        pass
    raise CompilationError(f"Expected a ref() or a source() with literal arguments, but got: {expression}")
