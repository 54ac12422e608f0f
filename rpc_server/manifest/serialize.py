"""Nodes in the form of dbt's manifest.json (v12), which is also what templates see as `model` and `graph`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from rpc_server.context.isolation import copied, without_nulls
from rpc_server.context.nodes import Fixture, Node
from rpc_server.context.settings import template_value
from rpc_server.manifest.checksums import contract_checksum, unit_test_checksum
from rpc_server.manifest.config_keys import HOOKS
from rpc_server.manifest.configs import listed

Json = dict[str, Any]

DEFAULT_DOCS = {"show": True, "node_color": None}
_NO_CONTRACT = {"enforced": False, "alias_types": True, "checksum": None}
_NO_QUOTING = dict.fromkeys(("database", "schema", "identifier", "column"))
_CONSTRAINT: Json = {
    "type": None,
    "name": None,
    "expression": None,
    "warn_unenforced": True,
    "warn_unsupported": True,
    "to": None,
    "to_columns": [],
}
_PLAIN_COLUMN_FIELDS = {"name", "description", "data_type", "doc_blocks", "tests", "data_tests"}
_NOT_COLUMN_FIELDS = ("tests", "data_tests", "docs")
_LISTS_OF_RECORDS = frozenset({"refs", "constraints", *HOOKS})

_UNTAGGED = frozenset({"semantic_model", "unit_test", "group"})


def outline(node: Node, parents: Sequence[str]) -> Json:
    """Return the part of `describe` that `list` gives by default."""
    kind = node.resource_type
    fields: Json = {
        "name": node.name,
        "resource_type": kind,
        "package_name": node.package_name,
        "original_file_path": node.original_file_path,
        "unique_id": node.unique_id,
        "config": node.config,
    }
    if kind not in _WITHOUT_CODE:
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


def describe(node: Node, parents: Sequence[str] = (), *, for_templates: bool = False) -> Json:
    """Return the node's fields in dbt's order, sharing values with the node: copy them before anything may change them.

    Templates see a few fields that manifest.json leaves out.
    """
    head = {
        "name": node.name,
        "resource_type": node.resource_type,
        "package_name": node.package_name,
        "path": node.path,
        "original_file_path": node.original_file_path,
        "unique_id": node.unique_id,
        "fqn": node.fqn,
    }
    depends_on = {"macros": list(node.macros), "nodes": list(parents)}
    if of_its_kind := _WITHOUT_CODE.get(node.resource_type):
        return of_its_kind(node, head, depends_on)
    config, kind = node.config, node.resource_type
    hashed = "none" if not node.checksum else "path" if node.checksum == node.original_file_path else "sha256"
    fields: Json = {
        "database": node.database,
        "schema": node.schema,
        **head,
        "alias": node.alias,
        "checksum": {"name": hashed, "checksum": node.checksum},
        "config": config,
        "tags": list(node.tags),
        "description": node.description,
        "columns": _columns(node),
        "meta": config.get("meta", {}),
        "group": node.group,
        "docs": config.get("docs", DEFAULT_DOCS),
        "patch_path": node.patch_path,
        "build_path": None,
        "unrendered_config": node.unrendered_config,
        "created_at": 0.0,
    }
    if for_templates:
        fields |= {"config_call_dict": node.config_call, "unrendered_config_call_dict": node.unrendered_call or {}}
    fields["relation_name"] = node.relation_name
    fields["raw_code"] = node.preamble + node.raw_code
    fields["doc_blocks"] = list(node.doc_blocks)
    if kind == "seed":
        fields |= {"root_path": node.root_path, "depends_on": {"macros": depends_on["macros"]}}
    else:
        fields |= {"language": node.language, **_calls(node)}
        fields |= {"functions": [list(function) for function in node.functions], "depends_on": depends_on}
        fields["compiled_path"] = None
        fields["contract"] = {**_NO_CONTRACT, **config["contract"]} if "contract" in config else _NO_CONTRACT
    if test := node.generic_test:
        fields["column_name"], fields["file_key_name"] = test.column_name, test.file_key_name
        fields["attached_node"] = node.attached_node
        fields["test_metadata"] = {"name": test.name, "kwargs": test.kwargs, "namespace": test.namespace}
    elif kind == "model":
        _add_model_fields(fields, node, for_templates)
    elif kind == "function":
        fields |= node.definition or {}
    elif kind == "operation":
        fields["index"] = node.index
    elif for_templates and kind in ("seed", "snapshot"):
        fields["defer_relation"] = None
    return fields


def _add_model_fields(fields: Json, model: Node, for_templates: bool) -> None:
    fields["access"] = model.config["access"]
    fields["constraints"] = [{**_constraint(each), "columns": each.get("columns") or []} for each in model.constraints]
    fields["version"], fields["latest_version"] = model.version, model.latest_version
    fields["deprecation_date"] = model.deprecation_date
    if for_templates:
        fields["defer_relation"] = None
    fields["primary_key"], fields["time_spine"] = [], model.time_spine
    if for_templates:
        fields["batch"] = None
    if model.patch_path and fields["contract"]["enforced"]:
        fields["contract"]["checksum"] = contract_checksum(fields)


def _calls(node: Node) -> Json:
    return {
        "refs": [{"name": ref.name, "package": ref.package, "version": ref.version} for ref in node.refs],
        "sources": [list(source) for source in node.sources],
        "metrics": [list(metric) for metric in node.metrics],
    }


def _source(node: Node, head: Json, depends_on: Json) -> Json:
    config = node.config
    return {
        "database": node.database,
        "schema": node.schema,
        **head,
        "source_name": node.source_name,
        "source_description": node.source_description,
        "loader": node.loader,
        "identifier": node.alias,
        "quoting": {**_NO_QUOTING, **node.quoting} if node.quoting else _NO_QUOTING,
        "loaded_at_field": config["loaded_at_field"],
        "loaded_at_query": config["loaded_at_query"],
        "freshness": config["freshness"],
        "external": node.external,
        "description": node.description,
        "columns": _columns(node),
        "meta": config["meta"],
        "source_meta": node.source_meta or {},
        "tags": list(node.tags),
        "config": config,
        "patch_path": node.patch_path,
        "unrendered_config": node.unrendered_config,
        "relation_name": node.relation_name,
        "created_at": 0.0,
        "unrendered_database": node.unrendered_database,
        "unrendered_schema": node.unrendered_schema,
        "doc_blocks": list(node.doc_blocks),
    }


def _unit_test(node: Node, head: Json, depends_on: Json) -> Json:
    assert node.unit_test
    test = node.unit_test
    test = replace(test, given=[replace(each, rows=each.seed_cells or each.rows) for each in test.given])

    def shown(fixture: Fixture) -> Json:
        return {"rows": fixture.rows, "format": fixture.format, "fixture": fixture.fixture}

    return {
        "model": test.model,
        "given": [{"input": each.input, **shown(each)} for each in test.given],
        "expect": shown(test.expect),
        **head,
        "description": node.description,
        "overrides": test.overrides,
        "depends_on": depends_on,
        "config": node.config,
        "checksum": unit_test_checksum(test),
        "schema": node.schema,
        "created_at": 0.0,
        "versions": test.versions,
        "version": node.version,
    }


def _defined(order: str) -> Callable[[Node, Json, Json], Json]:
    """Return the describer of a resource that has a `definition`. `order` lists its fields after `unique_id`."""

    def describe_defined(node: Node, head: Json, depends_on: Json) -> Json:
        optional = node.resource_type in ("group", "semantic_model", "saved_query")
        fields = {
            "fqn": head.pop("fqn"),
            "description": node.description or (None if optional else ""),
            "config": node.config,
            "unrendered_config": node.unrendered_config,
            "depends_on": depends_on,
            "created_at": 0.0,
            "group": node.group,
            "tags": list(node.tags),
            **_calls(node),
            **(node.definition or {}),
        }
        return head | {name: fields.get(name) for name in order.split()}

    return describe_defined


_WITHOUT_CODE: Mapping[str, Callable[[Node, Json, Json], Json]] = {
    "source": _source,
    "unit_test": _unit_test,
    "group": _defined("owner description config"),
    "exposure": _defined(
        "fqn type owner description label maturity meta tags config unrendered_config url depends_on refs sources "
        "metrics created_at"
    ),
    "metric": _defined(
        "fqn description label type type_params filter metadata time_granularity config unrendered_config sources "
        "depends_on refs metrics created_at group meta tags"
    ),
    "semantic_model": _defined(
        "fqn model node_relation description label defaults entities measures dimensions metadata depends_on refs "
        "created_at config unrendered_config primary_entity group"
    ),
    "saved_query": _defined(
        "fqn query_params exports description label metadata config unrendered_config group depends_on created_at "
        "refs tags"
    ),
}


def column_tags(column: Json) -> list[str]:
    configured = (column.get("config") or {}).get("tags") or []
    return list(dict.fromkeys([*listed(column.get("tags") or []), *listed(configured)]))


def column_meta(column: Json) -> Json:
    return {**(column.get("meta") or {}), **((column.get("config") or {}).get("meta") or {})}


def _columns(node: Node) -> Json:
    return {name: _column(column) for name, column in node.columns.items()}


def _column(column: Json) -> Json:
    is_plain = column.keys() <= _PLAIN_COLUMN_FIELDS
    meta, tags = ({}, []) if is_plain else (column_meta(column), column_tags(column))
    fields = {
        "name": column["name"],
        "description": column.get("description") or "",
        "meta": meta,
        "data_type": column.get("data_type"),
        "constraints": list(map(_constraint, column.get("constraints") or ())),
        "quote": column.get("quote"),
        "config": {"meta": meta, "tags": tags},
        "tags": tags,
        "granularity": column.get("granularity"),
        "dimension": column.get("dimension"),
        "entity": column.get("entity"),
        "doc_blocks": column.get("doc_blocks", []),
    }
    if is_plain:
        return fields
    for role, rest in (("dimension", {"is_partition": False, "validity_params": None}), ("entity", {})):
        if isinstance(given := fields[role], dict):
            inherited = {name: given.get(name) or fields[name] for name in ("name", "description")}
            fields[role] = {"label": None, "config": {}, **rest, **given, **inherited}
    return fields | {
        name: value for name, value in column.items() if name not in fields and name not in _NOT_COLUMN_FIELDS
    }


def _constraint(given: Json) -> Json:
    return {name: given.get(name, default) for name, default in _CONSTRAINT.items()}


def model_of(fields: Json) -> Json:
    """Return a private copy of a node's fields as `model`. Nulls are left out, so that `get` gives defaults."""
    model = without_nulls(copied(fields))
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
    """A resource type that acts as dbt's enum, for naming macros and the query comment, which get the node itself."""

    @property
    def value(self) -> str:
        return str(self)

    @property
    def name(self) -> str:
        return self.title().replace("_", "")
