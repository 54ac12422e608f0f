"""The `alter` statements for tags, properties and clustering. As in dbt-databricks, no tag or property is removed."""

from __future__ import annotations

import json
from collections.abc import Mapping

from rpc_server.adapters.databricks.dialect import pairs
from rpc_server.adapters.databricks.layout import TableLayout
from rpc_server.adapters.databricks.metadata import Metadata
from rpc_server.adapters.databricks.relation import DatabricksRelation, fold
from rpc_server.adapters.relation import Relation


def set_pairs(relation: Relation, what: str, values: Mapping[str, str]) -> list[str]:
    return [f"alter {'view' if relation.is_view else 'table'} {relation} set {what} {pairs(values)}"] if values else []


def set_column_tags(relation: Relation, tags: Mapping[str, Mapping[str, str]]) -> list[str]:
    """`alter table` is the only form, for views too."""
    quote = DatabricksRelation.quoted
    return [f"alter table {relation} alter column {quote(n)} set tags {pairs(own)}" for n, own in tags.items() if own]


def outstanding(layout: TableLayout, metadata: Metadata, relation: Relation, *, cluster: bool = True) -> list[str]:
    """What the relation lacks of `layout`. Tags are read only if some are wanted."""
    held = metadata.properties(relation)
    tags = _lacking(layout.tags, metadata.tags(relation)) if layout.tags else {}
    held_by_column = metadata.column_tags(relation) if layout.column_tags else {}
    column_tags = {name: _lacking(own, held_by_column.get(fold(name), {})) for name, own in layout.column_tags.items()}
    return [
        *(_clustering(layout, held, relation) if cluster else []),
        *set_pairs(relation, "tags", tags),
        *set_column_tags(relation, column_tags),
        *set_pairs(relation, "tblproperties", _lacking(layout.properties, held)),
    ]


def _clustering(layout: TableLayout, held: Mapping[str, str], table: Relation) -> list[str]:
    """Under `auto` the warehouse lists the columns that it chose, and those are no difference."""
    is_auto = held.get("clusterByAuto") == "true"
    columns = [".".join(path).lower() for path in json.loads(held.get("clusteringColumns") or "[]")]
    # Managed Iceberg keeps its partition columns as clustering columns, which `cluster by none` would remove.
    keys = layout.cluster_by or (layout.partition_by if layout.file_format == "iceberg" else [])
    wanted = [name.replace("`", "").lower() for name in keys]
    same = is_auto == layout.auto_cluster and (is_auto or columns == wanted)
    clustering = f"({', '.join(keys)})" if keys else layout.clustering or "none"
    return [] if same else [f"alter table {table} cluster by {clustering}"]


def _lacking(wanted: Mapping[str, str], held: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in wanted.items() if held.get(name) != value}
