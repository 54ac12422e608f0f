"""The docs site: one HTML page that holds its script, its styles and the project's data.

The shape of the data is `Site` in web/src/docs/site.ts.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from rpc_server.artifacts.catalog import Catalog
from rpc_server.artifacts.encoding import to_json
from rpc_server.bundle import STATIC
from rpc_server.context.namespace import BUILT_IN

TEMPLATE = STATIC / "docs.html"

_DATA_MARK = b"<!--data-->"
_SECTIONS = ("nodes", "sources", "exposures", "metrics", "semantic_models", "saved_queries", "functions", "macros")
_NO_PAGE = ("test", "operation")
# What a page lists under its title, from the node or else from its config.
_FACTS = (
    *("materialized", "incremental_strategy", "unique_key", "strategy", "access", "group", "deprecation_date"),
    *("loader", "loaded_at_field", "label", "type", "maturity", "owner", "url", "tags", "meta"),
)

Json = dict[str, Any]


def site_page(manifest_json: bytes, catalog: Catalog, traced: Mapping[str, Sequence[Json]]) -> bytes:
    """Return the page for this manifest and catalog. `traced` has the fields of each node's `TracedColumn`s."""
    manifest = msgspec.json.decode(manifest_json)
    metadata, relations = manifest["metadata"], catalog.nodes | catalog.sources
    overview = manifest["docs"].get(f"doc.{metadata['project_name']}.__overview__", {})
    site = {
        "project": metadata["project_name"],
        "adapter": metadata["adapter_type"],
        "generated_at": metadata["generated_at"],
        "overview": overview.get("block_contents", ""),
        "nodes": [
            _node(node, manifest["parent_map"].get(key, ()), relations.get(key, {}), traced.get(key, ()))
            for section in _SECTIONS
            for key, node in manifest[section].items()
            if node["resource_type"] not in _NO_PAGE and node["package_name"] != BUILT_IN
        ],
        "tests": list(_tests(manifest)),
    }
    # With no `<` in it, the data cannot end its script element, whatever a description says.
    return TEMPLATE.read_bytes().replace(_DATA_MARK, to_json(site).replace(b"<", rb"\u003c"), 1)


def _node(node: Json, parents: Sequence[str], relation: Json, traced: Sequence[Json]) -> Json:
    config = node.get("config") or {}
    version = node.get("version") if node["resource_type"] == "model" else None
    label = (node.get("source_name"), node["name"], None if version is None else f"v{version}")
    description = node.get("description") or relation.get("metadata", {}).get("comment")
    return _filled(
        unique_id=node["unique_id"],
        resource_type=node["resource_type"],
        label=".".join(filter(None, label)),
        package=node["package_name"],
        file=node["original_file_path"],
        hidden=(node.get("docs") or {}).get("show") is False or _is_variant(node),
        description="\n\n".join(filter(None, (description, node.get("source_description")))),
        relation=node.get("relation_name"),
        facts=_filled(**{name: node.get(name) or config.get(name) for name in _FACTS}),
        parents=parents,
        columns=_columns(node.get("columns") or {}, relation.get("columns", {}), traced),
        arguments=node.get("arguments"),
        language=node.get("language"),
        code=node.get("raw_code") or node.get("macro_sql"),
        compiled=(node.get("compiled_code") or "").strip(),
    )


def _is_variant(node: Json) -> bool:
    """Whether this is a macro such as `default__name`, which is called only by dispatch and has no description."""
    return node["resource_type"] == "macro" and "__" in node["name"] and not node.get("description")


def _columns(documented: Json, built: Json, traced: Sequence[Json]) -> list[Json]:
    """Return the warehouse's columns in its order, then those that only the SQL or only the property file has."""
    found = [
        *(_filled(name=each["name"], type=each["type"], description=each["comment"]) for each in built.values()),
        *(_filled(**each | {"untraced": bool(each["untraced"])}) for each in traced),
        *(_filled(name=name, type=each.get("data_type")) for name, each in documented.items()),
    ]
    exact = {each["name"] for each in built.values()} or {each["name"] for each in traced}
    spelling = {name.lower(): name for name in exact}

    def key(name: str) -> str:
        return name if name in exact else spelling.get(name.strip('"`').lower(), name)

    columns: dict[str, Json] = {}
    for column in found:
        name = key(column.get("name", ""))
        columns[name] = column | columns.get(name, {})
    for name, each in documented.items():
        columns[key(name)] |= _filled(description=each.get("description"), tags=each.get("tags"))
    return [column for name, column in columns.items() if name]


def _tests(manifest: Json) -> Iterator[Json]:
    data_tests = (node for node in manifest["nodes"].values() if node["resource_type"] == "test")
    for test in (*data_tests, *manifest["unit_tests"].values()):
        generic = test.get("test_metadata") or {}
        given = generic.get("kwargs", {})
        yield _filled(
            name=test["name"],
            kind=generic.get("name") or ("unit test" if test["resource_type"] == "unit_test" else "singular"),
            tested=_tested(test, given.get("model"), manifest),
            column=test.get("column_name"),
            arguments={key: value for key, value in given.items() if key not in ("model", "column_name")},
            warns=str(test["config"].get("severity")).lower() == "warn",
            description=test.get("description"),
            compiled=(test.get("compiled_code") or "").strip(),
        )


def _tested(test: Json, model_argument: str | None, manifest: Json) -> list[str]:
    """Return the nodes that a test is about. A generic test reads others too, as `relationships` does."""
    if attached := test.get("attached_node"):
        return [attached]
    parents: list[str] = manifest["parent_map"].get(test["unique_id"], [])
    sources = (manifest["sources"][key] for key in parents if key in manifest["sources"])
    named = (each for each in sources if f"source('{each['source_name']}', '{each['name']}')" in str(model_argument))
    return [each["unique_id"] for each in named] or parents


def _filled(**fields: Any) -> Json:
    """Return the members that have a value. Leaving out the rest keeps a large project's page small."""
    return {name: value for name, value in fields.items() if value}
