"""What can be told about a template's calls and a macro's parameters without running anything."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from jinja2 import TemplateSyntaxError, nodes

from rpc_server.templating.lexer import split
from rpc_server.templating.parser import TagParser
from rpc_server.templating.tokens import BadSource, Literals, lift, scan, slots, tokenize


class Calls(NamedTuple):
    direct: frozenset[str]  # Such as "ref" and "dbt_utils.star".
    dispatched: frozenset[str]  # The macro of each `adapter.dispatch` that names it by a literal.


def calls_in(source: str) -> Calls:
    """What a template calls, as far as its syntax is sound."""
    direct, dispatched = set(), set()
    for tree, literals in _trees(source):
        for call in tree.find_all(nodes.Call):
            if name := _dotted(call.node):
                direct.add(name)
            if name == "adapter.dispatch" and (macro := _dispatched(call, literals)):
                dispatched.add(macro)
    return Calls(frozenset(direct), frozenset(dispatched))


def _trees(source: str) -> Iterator[tuple[nodes.Node, Literals]]:
    with suppress(BadSource, TemplateSyntaxError, RecursionError, ValueError):
        for _, _, tag, _ in split(source):
            if tag and (node := TagParser(tokenize(tag)).parse_tag()[1]):
                yield nodes.Template([node]), lift(tag)[1]


def _dotted(node: nodes.Node) -> str | None:
    if isinstance(node, nodes.Getattr):
        return (owner := _dotted(node.node)) and f"{owner}.{node.attr}"
    return node.name if isinstance(node, nodes.Name) else None


def _dispatched(call: nodes.Call, literals: Literals) -> str | None:
    for value in [*call.args[:1], *(item.value for item in call.kwargs if item.key == "macro_name")]:
        if isinstance(value, nodes.Const) and isinstance(value.value, str):
            return "".join(literals[slot] for slot in slots(value.value))
    return None


def parameters(source: str) -> list[tuple[str, str | None]]:
    """The parameters in a macro's opening tag, each with its default as typed."""
    found: list[tuple[str, str | None]] = []
    with suppress(BadSource):
        depth, name, default_start = 0, "", 0
        for token in scan(source, source.index("{%")):
            text = token[0]
            if depth == 1 and text in (",", ")") and name:
                found.append((name, source[default_start : token.start()].strip() if default_start else None))
                name, default_start = "", 0
            elif depth == 1 and not name:
                name = text
            elif depth == 1 and text == "=":
                default_start = token.end()
            depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
    return found
