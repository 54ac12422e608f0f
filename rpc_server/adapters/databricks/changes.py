"""The `alter` statements for columns, tags, properties, clustering and row filters. Only columns are removed."""

from __future__ import annotations

import json
from collections.abc import Mapping

from rpc_server.adapters.databricks.dialect import DATABRICKS, pairs
from rpc_server.adapters.databricks.layout import TableLayout
from rpc_server.adapters.databricks.metadata import Metadata
from rpc_server.adapters.databricks.relation import DatabricksRelation, RowFilter, fold
from rpc_server.adapters.databricks.structs import new_fields
from rpc_server.adapters.relation import Relation, kind_of
from rpc_server.adapters.statements import ColumnChange


def set_pairs(relation: Relation, what: str, values: Mapping[str, str]) -> list[str]:
    return [f"alter {kind_of(relation)} {relation} set {what} {pairs(values)}"] if values else []


def set_column_tags(relation: Relation, tags: Mapping[str, Mapping[str, str]]) -> list[str]:
    """Return what tags the columns. A view has no `alter` of its own for this."""
    alter = f"alter {'table' if relation.is_view else kind_of(relation)} {relation} alter column"
    return [f"{alter} {DatabricksRelation.quoted(name)} set tags {pairs(own)}" for name, own in tags.items() if own]


def set_row_filter(relation: Relation, row_filter: RowFilter | None) -> list[str]:
    return [f"alter {kind_of(relation)} {relation} set row filter {row_filter}"] if row_filter else []


def outstanding(layout: TableLayout, metadata: Metadata, relation: Relation, *, cluster: bool = True) -> list[str]:
    """Return the statements that give the relation what it lacks of `layout`."""
    held = metadata.properties(relation)
    return [
        *(clustering(layout, held, relation) if cluster else []),
        *governance(layout, metadata, relation),
        *set_pairs(relation, "tblproperties", _lacking(layout.properties, held)),
    ]


def governance(layout: TableLayout, metadata: Metadata, relation: Relation) -> list[str]:
    """Return what sets the tags and the row filter that the relation lacks. Each is read only if some are wanted."""
    tags = _lacking(layout.tags, metadata.tags(relation)) if layout.tags else {}
    held_by_column = metadata.column_tags(relation) if layout.column_tags else {}
    column_tags = {name: _lacking(own, held_by_column.get(fold(name), {})) for name, own in layout.column_tags.items()}
    has_filter = not layout.row_filter or layout.row_filter == metadata.row_filter(relation)
    return [
        *set_pairs(relation, "tags", tags),
        *set_column_tags(relation, column_tags),
        *set_row_filter(relation, None if has_filter else layout.row_filter),
    ]


def clustering(layout: TableLayout, held: Mapping[str, str], table: Relation) -> list[str]:
    """Return what changes the table's clustering, if it differs.

    Under `auto` the warehouse lists the columns that it chose, and those are no difference.
    """
    is_auto = held.get("clusterByAuto") == "true"
    columns = [".".join(path).lower() for path in json.loads(held.get("clusteringColumns") or "[]")]
    # Managed Iceberg keeps its partition columns as clustering columns, which `cluster by none` would remove.
    keys = layout.cluster_by or (layout.partition_by if layout.file_format == "iceberg" else [])
    wanted = [name.replace("`", "").lower() for name in keys]
    same = is_auto == layout.auto_cluster and (is_auto or columns == wanted)
    by = f"({', '.join(keys)})" if keys else layout.clustering or "none"
    return [] if same else [f"alter table {table} cluster by {by}"]


def _lacking(wanted: Mapping[str, str], held: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in wanted.items() if held.get(name) != value}


def alter_columns(table: Relation, change: ColumnChange, stored: Mapping[str, str]) -> list[str]:
    """Return what adds, drops and retypes columns. `stored` has their types now, as a struct only gains fields."""
    add, drop, retype = change
    quote = DATABRICKS.quote
    statements, added = [], [f"{quote(name)} {type_}" for name, type_ in add]
    for name, type_ in retype:
        if fields := new_fields(name, stored.get(name, type_), type_):
            added += fields
        else:
            statements.append(f"alter table {table} alter column {quote(name)} type {type_}")
    if added:
        statements.append(f"alter table {table} add columns ({', '.join(added)})")
    if drop:
        statements.append(f"alter table {table} drop columns ({', '.join(quote(name) for name, _ in drop)})")
    return statements
