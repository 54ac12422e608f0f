"""What a Python model depends on and configures, read from its syntax without running it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from rpc_server.context.node import NodeContext
from rpc_server.context.nodes import Node, RPCNode
from rpc_server.errors import CompilationError

_READS = {"dbt.config.get": "config", "dbt.config.meta_get": "meta"}


def record_python_model(node: Node, context: NodeContext) -> None:
    """Note a Python model's refs, sources and configs, or raise if its code is not a model's."""

    def error(message: str, line: int | None) -> CompilationError:
        return CompilationError(message, file=node.original_file_path, line=node.line + (line or 1) - 1)

    # A request may be any fragment. Only what is saved, or stands in for what is saved, has to be a model.
    is_fragment = isinstance(node, RPCNode) and node.model is None
    try:
        tree = ast.parse(node.raw_code)
    except SyntaxError as failure:
        if is_fragment:
            return
        raise error(f"This is not valid Python: {failure.msg}.", failure.lineno) from None
    except (RecursionError, MemoryError):
        raise error("This code is nested or chained too deeply for Python to read.", 1) from None
    models = [each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef) and each.name == "model"]
    parameters = models[0].args.args if len(models) == 1 else []
    is_model = len(parameters) == 2 and parameters[0].arg == "dbt"
    if tree.body and not is_model and not is_fragment:
        raise error("A Python model must define model(dbt, session), once.", models[0].lineno if models else 1)

    used: dict[str, list[Any]] = {
        f"{kind}_keys_{part}": [] for kind in _READS.values() for part in ("used", "defaults")
    }
    for name, call in _dbt_calls(tree):
        try:
            values = [ast.literal_eval(argument) for argument in call.args]
            keywords = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
        except (ValueError, TypeError):
            raise error(f"The arguments of {name}() must be literal values.", call.lineno) from None
        if name not in _READS:
            context.call_macro(name.removeprefix("dbt."), *values, **keywords)
        elif len(values) in (1, 2):
            used[f"{_READS[name]}_keys_used"].append(values[0])
            used[f"{_READS[name]}_keys_defaults"].append(values[1] if len(values) == 2 else None)
        else:
            raise error(f"{name}() takes a key and, if you wish, a default.", call.lineno)
    if any(used.values()):
        context.call_macro("config", **used)


def _dbt_calls(tree: ast.AST) -> Iterator[tuple[str, ast.Call]]:
    calls = [each for each in ast.walk(tree) if isinstance(each, ast.Call)]
    for call in sorted(calls, key=lambda each: (each.lineno, each.col_offset)):
        match call.func:
            case ast.Attribute(ast.Name("dbt"), "ref" | "source" | "config" as function):
                yield f"dbt.{function}", call
            case ast.Attribute(ast.Attribute(ast.Name("dbt"), "config"), "get" | "meta_get" as method):
                yield f"dbt.config.{method}", call
