"""What a model says of the columns that tell its rows apart."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rpc_server.context.nodes import Node
from rpc_server.manifest.manifest import Manifest


def declared_keys(model: Node, manifest: Manifest) -> Iterator[list[str]]:
    """Yield each key, the surest first: `unique_key`, the primary key, and then those that tests hold unique."""
    if unique_key := model.config.get("unique_key"):
        yield unique_key.split(",") if isinstance(unique_key, str) else list(unique_key)
    yield from (each["columns"] for each in model.constraints or () if _is_primary(each) and each.get("columns"))
    yield from (
        [name] for name, column in model.columns.items() if any(map(_is_primary, column.get("constraints") or ()))
    )
    for child in map(manifest.resources.__getitem__, manifest.children.get(model.unique_id, ())):
        test = child.generic_test
        if test is None or child.attached_node != model.unique_id or not child.enabled or child.config.get("where"):
            continue
        if test.name == "unique" and (column := test.kwargs.get("column_name") or test.column_name):
            yield [column]
        elif test.name == "unique_combination_of_columns" and (columns := test.kwargs.get("combination_of_columns")):
            yield list(columns)


def _is_primary(constraint: dict[str, Any]) -> bool:
    return constraint.get("type") == "primary_key"
