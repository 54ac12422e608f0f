"""Nodes in the form of dbt's manifest.json (v12), which is also what templates see as `model` and `graph`."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import asdict

from rpc_server.context.isolation import copied, without_nulls
from rpc_server.context.settings import template_value
from rpc_server.manifest.config_keys import HOOKS
from rpc_server.manifest.configs import listed
from rpc_server.manifest.nodes import Node

Json = dict[str, Any]

_DOCS = {"show": True, "node_color": None}
_NO_CONTRACT = {"enforced": False, "alias_types": True, "checksum": None}
_NO_QUOTING = dict.fromkeys(("database", "schema", "identifier", "column"))
_CONSTRAINT: Json = {
    "name": None,
    "expression": None,
    "warn_unenforced": True,
    "warn_unsupported": True,
    "to": None,
    "to_columns": [],
}
_NOT_COLUMN_FIELDS = ("tests", "data_tests", "docs")
_LISTS_OF_RECORDS = frozenset({"refs", "constraints", *HOOKS})

_REFS = ("refs", "sources", "metrics")
_UNTAGGED = frozenset({"semantic_model", "unit_test", "group"})
# The fields, beyond a resource's outline and those of its own kind, of the resources that have no code.
_FIELDS: Mapping[str, tuple[str, ...]] = {
    "source": (
        "database",
        "schema",
        "description",
        "columns",
        "patch_path",
        "relation_name",
        "created_at",
        "doc_blocks",
    ),
    "exposure": ("description", "created_at", *_REFS),
    "metric": ("description", "created_at", "group", *_REFS),
    "semantic_model": ("description", "created_at", "group", "refs"),
    "saved_query": ("description", "created_at", "group", "refs"),
    "unit_test": ("description", "created_at", "checksum", "schema"),
    "group": ("description",),
}


def outline(node: Node, parents: Sequence[str]) -> Json:
    """The part of `describe` that `list` gives by default."""
    kind = node.resource_type
    fields: Json = {
        "name": node.name,
        "resource_type": kind,
        "package_name": node.package_name,
        "original_file_path": node.original_file_path,
        "unique_id": node.unique_id,
        "config": node.config,
    }
    if kind not in _FIELDS:
        fields["alias"] = node.alias
    if kind not in _UNTAGGED:
        fields["tags"] = list(node.tags)
    if kind == "source":
        fields["source_name"] = node.source_name
    elif kind == "seed":
        fields["depends_on"] = {"macros": list(node.macros)}
    elif kind != "group":
        fields["depends_on"] = {"macros": list(node.macros), "nodes": list(parents)}
    return fields


def describe(node: Node, parents: Sequence[str] = ()) -> Json:
    """The result shares values with the node: copy it before anything may change it."""
    config, kind = node.config, node.resource_type
    fields = outline(node, parents)
    fields["path"] = node.path
    details: Json = {
        "database": node.database,
        "schema": node.schema,
        "checksum": {"name": "sha256" if node.checksum else "none", "checksum": node.checksum},
        "description": node.description,
        "columns": {name: _column(column) for name, column in node.columns.items()},
        "meta": config.get("meta", {}),
        "group": node.group,
        "docs": config.get("docs", _DOCS),
        "patch_path": node.patch_path,
        "build_path": None,
        "created_at": 0.0,
        "relation_name": node.relation_name,
        "raw_code": node.raw_code,
        "doc_blocks": list(node.doc_blocks),
        "language": node.language,
        "refs": [{"name": ref.name, "package": ref.package, "version": ref.version} for ref in node.refs],
        "sources": [list(source) for source in node.sources],
        "metrics": [list(metric) for metric in node.metrics],
        "functions": [],
        "compiled_path": None,
        "contract": {**_NO_CONTRACT, **config.get("contract", {})},
    }
    if kind != "group":
        fields["fqn"] = node.fqn
    if kind not in ("group", "unit_test"):
        fields["unrendered_config"] = node.unrendered_config
    if kind in _FIELDS:
        details["checksum"] = node.checksum
        if kind in ("group", "semantic_model", "saved_query"):
            details["description"] = node.description or None
        details = {name: details[name] for name in _FIELDS[kind]}
    elif kind == "seed":
        for name in (*_REFS, "language", "functions", "compiled_path", "contract"):
            del details[name]
    return fields | details | _of_its_kind(node)


def _of_its_kind(node: Node) -> Json:
    """The fields that only the node's own resource type has."""
    config, kind = node.config, node.resource_type
    if kind == "model":
        return {
            "constraints": [{**_CONSTRAINT, "columns": [], **constraint} for constraint in node.constraints],
            "version": node.version,
            "latest_version": node.latest_version,
            "deprecation_date": node.deprecation_date,
            "primary_key": [],
            "time_spine": node.time_spine,
            "access": config["access"],
            "contract": {**config["contract"], "checksum": _contract_checksum(node)},
        }
    if test := node.generic_test:
        return {
            "test_metadata": {"name": test.name, "kwargs": test.kwargs, "namespace": test.namespace},
            "column_name": test.column_name,
            "file_key_name": test.file_key_name,
            "attached_node": node.attached_node,
        }
    if kind == "source":
        return {
            "source_description": node.source_description,
            "loader": node.loader,
            "identifier": node.alias,
            "quoting": {**_NO_QUOTING, **(node.quoting or {})},
            "external": node.external,
            "source_meta": node.source_meta or {},
            **{key: config[key] for key in ("loaded_at_field", "loaded_at_query", "freshness", "meta")},
        }
    if unit := node.unit_test:
        expect = asdict(unit.expect)
        del expect["input"]
        return {**asdict(unit), "given": list(map(asdict, unit.given)), "expect": expect, "version": node.version}
    if kind == "seed":
        return {"root_path": node.root_path}
    return {"index": node.index} if kind == "operation" else node.definition or {}


def _contract_checksum(model: Node) -> str | None:
    if not model.config["contract"]["enforced"]:
        return None
    shape = sorted(
        (name, str(each.get("data_type")), str(each.get("constraints"))) for name, each in model.columns.items()
    )
    return hashlib.sha256(repr((shape, model.constraints)).encode()).hexdigest()


def column_tags(column: Json) -> list[str]:
    configured = (column.get("config") or {}).get("tags") or []
    return list(dict.fromkeys([*listed(column.get("tags") or []), *listed(configured)]))


def _column(column: Json) -> Json:
    meta = {**(column.get("meta") or {}), **((column.get("config") or {}).get("meta") or {})}
    tags = column_tags(column)
    fields = {"data_type": None, "quote": None, "granularity": None, "doc_blocks": [], **column}
    for name in _NOT_COLUMN_FIELDS:
        fields.pop(name, None)
    fields["description"] = column.get("description") or ""
    fields["constraints"] = [{**_CONSTRAINT, **constraint} for constraint in column.get("constraints") or ()]
    fields["meta"], fields["tags"], fields["config"] = meta, tags, {"meta": meta, "tags": tags}
    return fields


def model_of(node: Node, fields: Json) -> Json:
    """A private copy of a node's fields as `model`, which leaves out what is not set so that `get` gives defaults."""
    model = without_nulls(copied({**fields, "config_call_dict": node.config_call}))
    config = model["config"] = without_nulls(model["config"])
    if "begin" in config:
        config["begin"] = template_value(config, "begin")
    for owner, names in ((model, ("docs", "contract", "test_metadata")), (config, ("docs",))):
        owner.update({name: without_nulls(owner[name]) for name in names if isinstance(owner.get(name), dict)})
    if "columns" in model:
        model["columns"] = {name: without_nulls(column) for name, column in model["columns"].items()}
    for owner in (model, config, *model.get("columns", {}).values()):
        for name in _LISTS_OF_RECORDS.intersection(owner):
            owner[name] = [without_nulls(each) if isinstance(each, dict) else each for each in listed(owner[name])]
    return model


class ResourceType(str):
    """An enum where dbt passes the node itself, and not a dictionary of it: to naming macros and the query comment."""

    @property
    def value(self) -> str:
        return str(self)

    @property
    def name(self) -> str:
        return self.title().replace("_", "")
