"""Reads a template's first `config(...)` as it is written, which is what `state:modified` compares."""

from __future__ import annotations

from typing import Any

from jinja2 import nodes

from rpc_server.templating.tokens import Literals, Variable, slots

_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "lteq": "<=", "gt": ">", "gteq": ">=", "in": "in", "notin": "not in"}


def config_call_in(tree: nodes.Node) -> nodes.Call | None:
    calls = nodes.Template([tree]).find_all(nodes.Call)
    return next((call for call in calls if isinstance(call.node, nodes.Name) and call.node.name == "config"), None)


def arguments_of(call: nodes.Call, literals: Literals) -> dict[str, Any]:
    """Return the call's keyword arguments: a literal as its value, and any other expression as dbt spells it."""
    return {each.key: _value(each.value, literals) for each in call.kwargs}


def _value(node: nodes.Node, literals: Literals) -> Any:
    match node:
        case nodes.Const(value=value):
            parts = [literals[slot] for slot in slots(value)]
            return "".join(parts) if len(parts) > 1 else parts[0] if parts else value
        case nodes.List(items=items) | nodes.Tuple(items=items):
            return [_value(item, literals) for item in items]
        case nodes.Dict(items=pairs):
            return {_value(pair.key, literals): _value(pair.value, literals) for pair in pairs}
        case nodes.Neg(node=inner) if isinstance(number := _value(inner, literals), int | float):
            return -number
    return _source(node, literals)


def _source(node: Any, literals: Literals) -> str:
    """Return the expression as source code, for the kinds of expression that dbt writes so."""

    def text(*parts: Any, between: str = ", ") -> str:
        return between.join(_source(part, literals) for part in parts)

    match node:
        case nodes.Const():
            return repr(_value(node, literals))
        case nodes.Name():
            return literals[node.name.slot] if isinstance(node.name, Variable) else node.name
        case nodes.Call():
            arguments = [*map(text, node.args), *(f"{each.key}={text(each.value)}" for each in node.kwargs)]
            arguments += [stars + text(each) for stars, each in (("*", node.dyn_args), ("**", node.dyn_kwargs)) if each]
            return f"{text(node.node)}({', '.join(arguments)})"
        case nodes.List():
            return f"[{text(*node.items)}]"
        case nodes.Tuple():
            return f"({text(*node.items)}{',' * (len(node.items) == 1)})"
        case nodes.Dict():
            return f"{{{', '.join(text(pair.key, pair.value, between=': ') for pair in node.items)}}}"
        case nodes.Getattr():
            return f"{text(node.node)}.{node.attr}"
        case nodes.Getitem():
            return f"{text(node.node)}[{text(node.arg)}]"
        case nodes.Concat():
            return text(*node.nodes, between=" ~ ")
        case nodes.Compare():
            return " ".join([text(node.expr), *(f"{_COMPARISONS[each.op]} {text(each.expr)}" for each in node.ops)])
        case nodes.Not() | nodes.Neg():
            return f"{'not ' if isinstance(node, nodes.Not) else '-'}{text(node.node)}"
        case nodes.And() | nodes.Or():
            return text(node.left, node.right, between=f" {node.operator} ")
    return _tree(node, literals)


def _tree(node: Any, literals: Literals) -> str:
    """Return what `repr` would give for Jinja's node, were its literals in place."""
    if isinstance(node, Variable):
        return repr(literals[node.slot])
    if isinstance(node, nodes.Const):
        return f"Const(value={_value(node, literals)!r})"
    if isinstance(node, nodes.Node):
        return f"{type(node).__name__}({', '.join(f'{k}={_tree(v, literals)}' for k, v in node.iter_fields())})"
    return f"[{', '.join(_tree(each, literals) for each in node)}]" if isinstance(node, list) else repr(node)
