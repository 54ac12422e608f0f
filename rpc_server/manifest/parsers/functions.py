"""User-defined functions: their signatures, and the overloads whose bodies are in other files."""

from __future__ import annotations

from typing import Any

from rpc_server.context.node import NodeContext
from rpc_server.context.nodes import Node
from rpc_server.errors import CompilationError
from rpc_server.manifest.parsers.base import Parser
from rpc_server.manifest.parsers.shapes import Entry

LANGUAGES = {".py": "python", ".js": "javascript"}


def overload_key(package: str, name: str) -> str:
    """Return the key that a property file offers when it takes this file for an overload, and not a function."""
    return f"use as an overload of {package}.{name}"


def body_key(package: str, name: str) -> str:
    """Return the key that the file of an overload offers."""
    return f"body of the overload {package}.{name}"


def define_function(parser: Parser, node: Node, patch: Entry, context: NodeContext | None) -> None:
    """Give the node its signatures. Each overload's body is rendered, so that the node depends on what that reads."""
    overloads: list[dict[str, Any]] = []
    # dbt, too, loads a function that states no return type, and fails only when it is built.
    node.definition = {"returns": {"data_type": "INVALID_TYPE", "description": None}, "overloads": overloads}
    node.definition |= {"arguments": _arguments(patch), **({"returns": _returns(patch)} if patch else {})}
    for overload in patch.get("overloads") or ():
        name = overload["defined_in"]
        if (body := parser.look_up(body_key(node.package_name, name))) is None:
            raise CompilationError(f"The overload '{name}' of the function '{node.name}' has no file of that name.")
        (context or parser.context(node)[0]).render(body["code"], file=body["file"], lenient=True)
        signature = {"defined_in": name, "arguments": _arguments(overload), "returns": _returns(overload)}
        overloads.append({**signature, "description": overload.get("description"), "raw_body": body["code"]})


def _arguments(entry: Entry) -> list[Entry]:
    keys = ("name", "data_type", "description", "default_value")
    return [{key: argument.get(key) for key in keys} for argument in entry.get("arguments") or ()]


def _returns(entry: Entry) -> Entry | None:
    returns = entry.get("returns")
    return {"data_type": returns["data_type"], "description": returns.get("description")} if returns else None
