"""What a node's properties and config say about its columns, beyond its SQL."""

from __future__ import annotations

import re

from msgspec.structs import replace

from rpc_server.editor.dialects import Rules
from rpc_server.editor.shapes import ColumnOrigin, InferredColumn, Shape
from rpc_server.manifest.nodes import Node

_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")
# Any other materialization is a project's own, and may add columns.
_FAITHFUL = frozenset(
    {"table", "view", "incremental", "ephemeral", "materialized_view", "snapshot", "seed", "external"}
)
_MAY_ALTER = re.compile(r"\balter\b|\{\{[^}]*\(", re.IGNORECASE)


def as_node(shape: Shape, node: Node, rules: Rules) -> Shape:
    """The shape that a node's readers see, given that of its SQL, file or table. It refers to no syntax tree."""
    complete = shape.complete and (node.resource_type == "source" or _is_faithful(node))
    columns = {key: column for key, column in shape.columns.items() if column.name or complete}
    for name in _added(node):
        columns.setdefault(rules.key(name), InferredColumn(name, sure=False))
    spelled = {key.lower(): key for key in columns}
    for name, entry in node.columns.items():
        detail = str(entry.get("data_type") or "")
        if (key := spelled.get(name.lower())) is not None:
            columns[key] = replace(columns[key], detail=columns[key].detail or detail)
        elif not complete:
            columns[rules.key(name)] = InferredColumn(name, detail, sure=False)
    own = {key: replace(column, inputs=(ColumnOrigin(node.unique_id, column.name),)) for key, column in columns.items()}
    return Shape(own, complete, () if complete else (node.unique_id,))


def _is_faithful(node: Node) -> bool:
    hooks = node.config.get("post-hook") or ()
    return node.materialized in _FAITHFUL and not any(_MAY_ALTER.search(hook["sql"]) for hook in hooks)


def _added(node: Node) -> list[str]:
    if node.resource_type != "snapshot":
        return []
    names = node.config.get("snapshot_meta_column_names") or {}
    count = None if node.config.get("hard_deletes") == "new_record" else -1
    return [names.get(name) or name for name in _SNAPSHOT_COLUMNS[:count]]
