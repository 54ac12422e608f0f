"""Sources, with the overrides that other packages give them."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rpc_server.errors import CompilationError
from rpc_server.manifest.config_keys import NO_FRESHNESS, NO_THRESHOLD
from rpc_server.manifest.configs import listed
from rpc_server.manifest.parsers.base import Parsed, fqn_prefix
from rpc_server.manifest.parsers.entries import PropertyFile
from rpc_server.manifest.parsers.generic_tests import Tested, parse_tests
from rpc_server.manifest.parsers.patches import columns_of
from rpc_server.manifest.parsers.shapes import Entry
from rpc_server.manifest.validation import refuse_spaces

_NO_EXTERNAL = dict.fromkeys(("location", "file_format", "row_format", "tbl_properties", "partitions"))
_THRESHOLDS = ("warn_after", "error_after")


def parse_source(file: PropertyFile, source: Entry, parsed: Parsed) -> None:
    """Add a node to `parsed` for each table of a source, or offer the entry as an override."""
    source = file.parser.environment.adapter.Relation.unaliased(source)
    if "overrides" in source:
        parsed.offers[override_key(source["overrides"], source["name"])] = {**source, "patch_path": file.id}
        return
    refuse_spaces(source["name"], file.parser.config.flags)
    tables = source.get("tables") or ()
    if override := file.parser.look_up(override_key(file.source.package, source["name"])):
        replacements = {table["name"]: table for table in override.get("tables") or ()}
        source = _overridden(source, {"config": {}, **override})
        tables = [_overridden(table, replacements.get(table["name"])) for table in tables]
    for table in tables:
        _parse_table(file, source, table, parsed)


def override_key(package: str, source: str) -> str:
    return f"overrides of the source {package}.{source}"


def _overridden(entry: Entry, override: Entry | None) -> Entry:
    """Return the entry under an override, which replaces whole keys, and freshness even when it says nothing of it."""
    if override is None:
        return entry
    given = {key: value for key, value in override.items() if value is not None}
    return {**entry, **given, "freshness": override.get("freshness", {})}


def _parse_table(file: PropertyFile, source: Entry, table: Entry, parsed: Parsed) -> None:
    parser, package, name = file.parser, file.source.package, table["name"]
    # From the weakest to the strongest.
    levels = (source, source.get("config") or {}, table, table.get("config") or {})
    loaded_at_field, loaded_at_query = _loaded_at(*levels)
    patch = {
        **levels[1],
        **levels[3],
        "loaded_at_field": loaded_at_field,
        "loaded_at_query": loaded_at_query,
        "meta": {key: value for level in levels for key, value in (level.get("meta") or {}).items()},
        "tags": sorted({tag for level in levels for tag in listed(level.get("tags") or [])}),
    }
    freshness = _freshness(levels)
    if freshness is None or _has_threshold(freshness):
        patch["freshness"] = freshness
    node = parser.new_node(
        "source",
        name,
        file.source,
        unique_id=f"source.{package}.{source['name']}.{name}",
        path=file.source.original_file_path,
        fqn=[*fqn_prefix(package, file.source.path), source["name"], name],
        config_patch=patch,
        description=table.get("description") or "",
        columns=columns_of(table),
    )
    if (configured := node.config["freshness"]) and configured.keys() != NO_FRESHNESS.keys():
        node.config = {**node.config, "freshness": _freshness([{"freshness": configured}])}
    node.database = source.get("database") or node.database
    node.schema = source.get("schema") or source["name"]
    node.alias = table.get("identifier") or name
    node.tags = tuple(listed(node.config["tags"]))
    unaliased = parser.environment.adapter.Relation.unaliased
    quoting = {**unaliased(source.get("quoting") or {}), **unaliased(table.get("quoting") or {})}
    node.quoting = quoting or None
    node.source_name, node.source_description = source["name"], source.get("description") or ""
    node.source_meta = {**(source.get("meta") or {}), **(levels[1].get("meta") or {})} or None
    node.unrendered_database, node.unrendered_schema = (file.raw.get(key) or None for key in ("database", "schema"))
    node.loader = str(source.get("loader") or "")
    node.external = {**_NO_EXTERNAL, **table["external"]} if table.get("external") else None
    node.doc_blocks = tuple(table.get("doc_blocks", ()))
    relation = parser.environment.relation(node, project_quoting=True)
    with suppress(CompilationError):  # What reads the source reports this.
        relation = parser.environment.redirected(node, relation)
    node.relation_name = str(relation)
    parsed.nodes.append(node)
    tags = (*listed(source.get("tags") or []), *listed(table.get("tags") or []))
    tested = Tested(f"{source['name']}_{name}", (source["name"], name), f"sources.{source['name']}", None, tags)
    parse_tests(file, {**table, "quote_columns": quoting.get("column")}, tested, parsed)


def _loaded_at(source: Entry, source_config: Entry, table: Entry, table_config: Entry) -> tuple[Any, Any]:
    def both(entry: Entry, config: Entry) -> tuple[Any, Any]:
        field, query = (entry.get(key) or config.get(key) for key in ("loaded_at_field", "loaded_at_query"))
        if field and query:
            raise CompilationError(f"'{entry['name']}' has both loaded_at_field and loaded_at_query. Keep one.")
        return field, query

    (source_field, source_query), (field, query) = both(source, source_config), both(table, table_config)
    if field or "loaded_at_field" in table:
        return field, query
    return source_field, query or source_query


def _freshness(levels: Iterable[Entry]) -> Entry | None:
    """Return the merged freshness.

    Later levels replace earlier ones threshold by threshold, and a null switches off what came before.
    """
    merged: Entry | None = NO_FRESHNESS
    for level in levels:
        if (given := level.get("freshness", {})) is None or (merged is None and not _has_threshold(given)):
            merged = None
        elif given:
            merged = dict(merged or NO_FRESHNESS)
            merged["filter"] = given.get("filter") or merged["filter"]
            for key in _THRESHOLDS:
                if key in given:
                    merged[key] = given[key] and {**NO_THRESHOLD, **given[key]}
    return merged


def _has_threshold(freshness: Entry) -> bool:
    return any((freshness.get(key) or {}).get("count") is not None for key in _THRESHOLDS)
