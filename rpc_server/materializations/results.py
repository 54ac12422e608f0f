"""A run's results as on-run-end hooks see them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rpc_server.artifacts.results import NodeRun
from rpc_server.context.isolation import copied
from rpc_server.manifest.manifest import Manifest


class _Record(dict[str, Any]):
    """A dict that stands in for one of dbt's objects. Jinja reads a key as an attribute, so only `to_dict` is new."""

    def to_dict(self, omit_none: bool = False) -> dict[str, Any]:
        return dict(self)


class _Result(_Record):
    """A node's result. Its attributes hold times as datetimes, and `to_dict` holds them as text."""

    def __init__(self, result: NodeRun, manifest: Manifest) -> None:
        node = _Record(copied(result.node_fields(manifest)))
        node.update({key: _Record(node[key]) for key in ("config", "depends_on") if key in node})
        self._plain = {**result.fields(), **result.freshness_fields(), "node": node}
        super().__init__(self._plain, status=result.outcome.status, timing=list(result.timing))
        if found := result.outcome.freshness:
            self.update(max_loaded_at=found.max_loaded_at, snapshotted_at=found.snapshotted_at)

    def to_dict(self, omit_none: bool = False) -> dict[str, Any]:
        return dict(self._plain)


def end_hook_names(
    results: Sequence[NodeRun], schemas: Sequence[tuple[str | None, str]], manifest: Manifest
) -> dict[str, Any]:
    """Return `results`, `schemas` and `database_schemas`."""
    return {
        "results": [_Result(result, manifest) for result in results],
        "schemas": list(dict.fromkeys(schema for _, schema in schemas)),
        "database_schemas": list(dict.fromkeys(schemas)),
    }
