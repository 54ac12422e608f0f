"""`list`: what a selection holds."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import msgspec

from rpc_server.context.nodes import Node
from rpc_server.errors import InvalidParams
from rpc_server.manifest.serialize import outline
from rpc_server.tasks import dbt_rpc, wire
from rpc_server.tasks.base import Lane, RemoteCallableTask
from rpc_server.tasks.project_request import ProjectRequest

# The types whose selector is `type:package.name`. For the others it is the fully qualified name.
_PREFIXED = ("source", "exposure", "metric", "saved_query", "semantic_model", "unit_test")
_DEFAULT_TYPES = ("model", "snapshot", "seed", "test", "function", *_PREFIXED)


class ListTask(RemoteCallableTask):
    """Lists the selected resources."""

    METHOD_NAME = "list"
    lane = Lane.IMMEDIATE

    def run(self) -> Any:
        fields = {**self.listing(), "logs": dbt_rpc.task_logs(self.record, 0)}
        if self.params.get("wait"):
            return msgspec.Raw(wire.envelope(self.record.id, False, wire.encode(fields)))
        return fields

    def listing(self) -> dict[str, Any]:
        """Return the selected resources in the form that `output` names."""
        request = ProjectRequest(self)
        if not request.words("models"):
            selected = request.select(_DEFAULT_TYPES, extra_types=("analysis",))
        elif request.words("select") or request.words("resource_types"):
            raise InvalidParams("`models` cannot be given with `select` or `resource_types`.", param="models")
        else:
            selected = request.select(("model",))
        manifest = request.project.manifest
        nodes = [manifest.resources[unique_id] for unique_id in sorted(selected)]
        output: list[Any]
        match request.params.get("output", "json"):
            case "name":
                output = [_name(node) for node in nodes]
            case "path":
                output = [node.original_file_path for node in nodes]
            case "selector":
                output = [_selector(node) for node in nodes]
            case _ if keys := request.words("output_keys"):
                output = [_pick({"line": node.line, **manifest.describe(node)}, keys) for node in nodes]
            case _:
                output = [outline(node, manifest.parents[node.unique_id]) for node in nodes]
        return {"output": output, "generated_at": wire.timestamp(time.time())}


def _name(node: Node) -> str:
    if node.resource_type == "source":
        return f"{node.source_name}.{node.name}"
    return f"{node.name}.v{node.version}" if node.resource_type == "model" and node.version is not None else node.name


def _selector(node: Node) -> str:
    if node.resource_type not in _PREFIXED:
        return ".".join(node.fqn)
    version = node.version if node.resource_type == "unit_test" else None
    return f"{node.resource_type}:{node.package_name}.{_name(node)}{'' if version is None else f'_v{version}'}"


def _pick(fields: dict[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    """Return the members that the node has. A key with dots reaches into them, as `config.materialized` does."""
    picked = {}
    for key in keys:
        value: Any = fields
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        if value is not None or key in fields:
            picked[key] = value
    return picked
