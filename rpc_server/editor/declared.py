"""What a node's properties and config say about its columns, beyond its SQL."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from rpc_server.adapters.column import SNAPSHOT_META_COLUMNS
from rpc_server.context.nodes import Node
from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.shapes import ColumnOrigin, InferredColumn, Shape


def readers_shape(shape: Shape, node: Node, grammar: Grammar, *, altered: bool = False) -> Shape:
    """Return the columns that a node's readers see, given those of its SQL, file or table.

    Each has itself as its origin. `altered` says that a hook or a custom materialization may change them.
    """
    complete = shape.complete and not altered
    columns = {key: column for key, column in shape.columns.items() if column.name or complete}
    for column in _snapshot_columns(shape, node, grammar):
        columns.setdefault(grammar.key(column.name), column)
    spelled = {key.lower(): key for key in columns}
    for name, entry in node.columns.items():
        documented = str(entry.get("data_type") or "")
        if (key := spelled.get(name.lower())) is not None:
            columns[key] = replace(columns[key], documented_type=documented)
        elif not complete and "." not in name:
            stored = grammar.dialect.stored(name, bool(entry.get("quote")))
            columns[grammar.key(stored)] = InferredColumn(stored, sure=False, documented_type=documented)
    own = {key: replace(column, inputs=(ColumnOrigin(node.unique_id, column.name),)) for key, column in columns.items()}
    return Shape(own, complete, () if complete else (node.unique_id,), in_warehouse=shape.in_warehouse)


def _snapshot_columns(shape: Shape, node: Node, grammar: Grammar) -> Iterator[InferredColumn]:
    if node.resource_type != "snapshot":
        return
    config, types = node.config, grammar.dialect.value_types
    names = config.get("snapshot_meta_column_names") or {}
    time = (
        shape.column(grammar.key_of_text(config["updated_at"])).type if config.get("updated_at") else types["datetime"]
    )
    for name in SNAPSHOT_META_COLUMNS[: None if config.get("hard_deletes") == "new_record" else -1]:
        type_ = types["text"] if name in ("dbt_scd_id", "dbt_is_deleted") else time
        yield InferredColumn(grammar.dialect.fold(names.get(name) or name), type_)
