"""Compiles one tag into a shape: code that serves every tag that differs from it only in literals and variables."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from typing import Any

import msgspec
from jinja2 import TemplateSyntaxError, nodes
from msgspec.structs import replace

from rpc_server.templating.config_call import config_call_in
from rpc_server.templating.expressions import Expressions
from rpc_server.templating.parser import TagParser
from rpc_server.templating.runtime import Evaluate, Frame, LoopHead, MacroSignature, write
from rpc_server.templating.tokens import SPECIAL_NAMES, BadSource, Literals, Variable, token_offset, tokenize


class TagShape(msgspec.Struct):
    """One tag's compiled code.

    `kind` is the tag's keyword, or "{{" for output, or "{%" for a statement that needs no closing tag.
    """

    kind: str
    code: Any = None  # A closure, or for a block's opening tag the parts that `assembler` expects of that kind.
    reads: tuple[str, ...] = ()
    assigns: tuple[str, ...] = ()
    inner_names: tuple[str, ...] = ()  # What the tag binds or reads in the scope that it opens.
    special: tuple[tuple[str, bool], ...] = ()  # Mentions of `SPECIAL_NAMES`, and whether each reads.
    unknown: tuple[str, int] | None = None
    constant: bool = False
    variables: int = 0  # How many of the tag's lifted names the code takes from its literals.
    config_call: nodes.Call | None = None

    def named(self, literals: Literals) -> TagShape:
        """Return the shape with one tag's own variables among the names that it mentions."""
        reads, assigns, inner = self.reads, self.assigns, self.inner_names
        return replace(
            self,
            reads=reads and _named(reads, literals),
            assigns=assigns and _named(assigns, literals),
            inner_names=inner and _named(inner, literals),
        )


def _named(names: tuple[str, ...], literals: Literals) -> tuple[str, ...]:
    return tuple([literals[name.slot] if type(name) is Variable else name for name in names])


def compile_tag(tag: str, known: Mapping[str, Container[str]]) -> TagShape:
    """Return a tag's shape. `known` holds the names of filters and of tests. Errors have offsets within the tag."""
    try:
        return _Builder(known).shape(*TagParser(tokenize(tag)).parse_tag())
    except TemplateSyntaxError as error:
        raise BadSource(error.message or "", token_offset(tag, 0, error.lineno)) from None
    except RecursionError:
        raise BadSource("This expression is nested or chained too deeply.", 0) from None
    except ValueError as error:
        raise BadSource(str(error), 0) from None


class _Builder:
    def __init__(self, known: Mapping[str, Container[str]]) -> None:
        self._outer = Expressions(known)
        self._inner = Expressions(known)
        self._aside = Expressions(known)  # For a loop's condition, which has a scope to itself.

    def shape(self, keyword: str, node: Any) -> TagShape:
        if node is None:
            return TagShape(keyword)
        kind, code = _BUILDERS[keyword](self, keyword, node)
        outer, inner, aside = self._outer, self._inner, self._aside
        mentions = inner.mentions + outer.mentions + aside.mentions
        return TagShape(
            kind,
            code,
            tuple([name for name, read in outer.mentions if read]),
            tuple([name for name, read in outer.mentions if not read]),
            tuple([name for name, _ in inner.mentions]),
            tuple([item for item in mentions if item[0] in SPECIAL_NAMES]),
            outer.unknown or inner.unknown or aside.unknown,
            outer.constant,
            sum([type(name) is Variable for name, _ in mentions]),
            config_call_in(node) if ("config", True) in mentions else None,
        )

    def _expression(self, keyword: str, node: nodes.Expr) -> tuple[str, Any]:
        return "{{" if keyword == "print" else keyword, self._outer.compile(node)

    def _do(self, keyword: str, node: nodes.Expr) -> tuple[str, Any]:
        value = self._outer.compile(node)

        def discard(frame: Frame, literals: Literals) -> None:
            value(frame, literals)

        return "{%", discard

    def _set(self, keyword: str, node: nodes.Assign | nodes.AssignBlock) -> tuple[str, Any]:
        assign = self._outer.target(node.target)
        if isinstance(node, nodes.AssignBlock):
            return keyword, (node.filter and self._aside.compile(node.filter), assign)
        value = self._outer.compile(node.node)
        return "{%", lambda frame, literals: assign(frame, literals, value(frame, literals))

    def _filter(self, keyword: str, node: nodes.FilterBlock) -> tuple[str, Any]:
        return keyword, (self._outer.compile(node.filter), lambda frame, literals, text: write(frame, text))

    def _for(self, keyword: str, node: nodes.For) -> tuple[str, Any]:
        test = None if node.test is None else self._aside.compile(node.test)
        return keyword, LoopHead(self._inner.target(node.target), self._outer.compile(node.iter), test, node.recursive)

    def _with(self, keyword: str, node: nodes.With) -> tuple[str, Any]:
        pairs = zip(node.targets, node.values, strict=True)
        return keyword, [(self._inner.target(target), self._outer.compile(value)) for target, value in pairs]

    def _signature(self, name: str | None, node: nodes.Macro | nodes.CallBlock) -> MacroSignature:
        names = [str(parameter.name) for parameter in node.args]
        if len(set(names)) < len(names):
            raise TemplateSyntaxError("Two parameters have the same name.", node.args[0].lineno)
        self._inner.mentions += [(parameter, False) for parameter in names]
        defaults: list[Evaluate | None] = [None] * (len(node.args) - len(node.defaults))
        defaults += map(self._inner.compile, node.defaults)
        return MacroSignature(name, dict(zip(names, defaults, strict=True)))

    def _macro(self, keyword: str, node: nodes.Macro) -> tuple[str, Any]:
        name = str(node.name) if keyword == "macro" else f"{keyword}_{node.name}"
        self._outer.mentions.append((name, False))
        return keyword, self._signature(name, node)

    def _call(self, keyword: str, node: nodes.CallBlock) -> tuple[str, Any]:
        return keyword, (self._outer.call(node.call, with_caller=True), self._signature(None, node))


_BUILDERS: Mapping[str, Callable[[_Builder, str, Any], tuple[str, Any]]] = {
    **dict.fromkeys(("{{", "print", "if", "elif"), _Builder._expression),
    "do": _Builder._do,
    "set": _Builder._set,
    "filter": _Builder._filter,
    "for": _Builder._for,
    "with": _Builder._with,
    "snapshot": lambda builder, keyword, node: (keyword, []),
    "call": _Builder._call,
    **dict.fromkeys(("macro", "test", "materialization", "docs"), _Builder._macro),
}
