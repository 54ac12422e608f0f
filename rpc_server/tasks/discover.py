"""`rpc.discover`: the OpenRPC document, assembled from `schemas/`."""

from __future__ import annotations

from typing import Any

from rpc_server import __version__, schema
from rpc_server.tasks.management import ManagementTask
from rpc_server.tasks.methods import METHODS, schema_name


class DiscoverTask(ManagementTask):
    """Describes every method."""

    METHOD_NAME = "rpc.discover"

    def run(self) -> dict[str, Any]:
        return {
            "openrpc": "1.3.2",
            "info": {"title": "rpc-server", "version": __version__},
            "methods": [_describe(method) for method in METHODS],
        }


def _describe(method: str) -> dict[str, Any]:
    document = schema.method_schema(schema_name(method))
    params = document["params"]
    required = params.get("required", ())
    described = [
        {"name": name, "description": shape.get("description", ""), "required": name in required, "schema": shape}
        for name, shape in params["properties"].items()
    ]
    return {
        "name": method,
        "summary": document["description"],
        "paramStructure": "by-name",
        # OpenRPC wants the required params first.
        "params": sorted(described, key=lambda param: not param["required"]),
        "result": {"name": "result", "schema": document["result"]},
        "errors": [{"code": error["code"], "message": error["message"]} for error in document["errors"]],
    }
