"""What can be told about the names in a template and a macro's parameters without running anything."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from jinja2 import TemplateSyntaxError, nodes

from rpc_server.templating.lexer import split
from rpc_server.templating.parser import TagParser
from rpc_server.templating.tokens import BadSource, Literals, lift, scan, slots, tokenize


class Names(NamedTuple):
    """The names that a template reads, and the macros that it dispatches."""

    read: frozenset[str]  # Such as "ref" and "dbt_utils.star", whether called or passed as a value.
    dispatched: frozenset[str]  # The macro of each `adapter.dispatch` that names it by a literal.


def names_in(source: str) -> Names:
    """Return the names that a template takes from its context, as far as its syntax is sound."""
    read, called, own, dispatched = set(), set(), set[str](), set()
    for tree, literals in _trees(source):
        for node in tree.find_all((nodes.Name, nodes.Getattr, nodes.Getitem, nodes.Call, nodes.Macro, nodes.CallBlock)):
            if isinstance(node, nodes.Macro | nodes.CallBlock):
                own.update(parameter.name for parameter in node.args)
            elif isinstance(node, nodes.Name) and node.ctx != "load":
                own.add(node.name)
            elif isinstance(node, nodes.Call):
                called.add(name := _dotted(node.node, literals))
                if name == "adapter.dispatch" and (macro := _dispatched(node, literals)):
                    dispatched.add(macro)
            elif name := _dotted(node, literals):
                read.add(name)
    return Names(frozenset(name.removeprefix("context.") for name in read - (own - called)), frozenset(dispatched))


def _trees(source: str) -> Iterator[tuple[nodes.Node, Literals]]:
    with suppress(BadSource, TemplateSyntaxError, RecursionError, ValueError):
        for _, _, tag, _ in split(source):
            if tag and (node := TagParser(tokenize(tag)).parse_tag()[1]):
                yield nodes.Template([node]), lift(tag)[1]


def _dotted(node: nodes.Node, literals: Literals) -> str | None:
    if isinstance(node, nodes.Getattr | nodes.Getitem):
        member = node.attr if isinstance(node, nodes.Getattr) else _text(node.arg, literals)
        return member and (owner := _dotted(node.node, literals)) and f"{owner}.{member}"
    return str(node.name) if isinstance(node, nodes.Name) else None


def _dispatched(call: nodes.Call, literals: Literals) -> str | None:
    given = [*call.args[:1], *(item.value for item in call.kwargs if item.key == "macro_name")]
    return _text(given[0], literals) if given else None


def _text(node: nodes.Node, literals: Literals) -> str | None:
    is_text = isinstance(node, nodes.Const) and isinstance(node.value, str)
    return "".join(literals[slot] for slot in slots(node.value)) if is_text else None  # type: ignore[attr-defined]


def macro_parameters(source: str) -> list[tuple[str, str | None]]:
    """Return the parameters in a macro's opening tag, each with its default as typed."""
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
