"""Turns Jinja's expression nodes into closures, which is far quicker than generating and compiling Python.

A closure takes the frame and its tag's literals. One that can fail notes the position of its token on the exception.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Container, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from jinja2 import TemplateRuntimeError, TemplateSyntaxError, Undefined, nodes
from jinja2.utils import Namespace

from rpc_server.templating import guards
from rpc_server.templating.context import MISSING
from rpc_server.templating.limits import checked
from rpc_server.templating.places import note_token
from rpc_server.templating.runtime import CALLER, CAPTURED, Assign, Evaluate, Frame
from rpc_server.templating.sandbox import GLOBALS, WATCHED_ATTRIBUTES
from rpc_server.templating.tokens import Literals, Variable, slots

_UNBOUND = object()
_NEVER_FOLDED = frozenset({"map", "random", "reject", "rejectattr", "select", "selectattr"})
_OPERATORS: Mapping[str, Callable[[Any, Any], Any]] = {
    "+": guards.add,
    "-": operator.sub,
    "*": guards.multiply,
    "/": operator.truediv,
    "//": operator.floordiv,
    "**": guards.power,
    "%": guards.modulo,
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "gteq": operator.ge,
    "lt": operator.lt,
    "lteq": operator.le,
    "in": lambda item, items: item in items,
    "notin": lambda item, items: item not in items,
}
_UNARY: Mapping[str, Callable[[Any], Any]] = {"+": operator.pos, "-": operator.neg, "not": operator.not_}


class Expressions:
    """Compiles the expressions of one tag, and notes what the tag's surroundings need to know about them."""

    def __init__(self, known: Mapping[str, Container[str]]) -> None:
        self._known = known
        self._conditional = 0
        self.mentions: list[tuple[str, bool]] = []  # Each name in order, and whether it is read or assigned.
        self.unknown: tuple[str, int] | None = None  # The message and position for a filter or test that is not there.
        self.constant = True  # Whether Jinja would work the value out while compiling.

    def compile(self, node: nodes.Node) -> Evaluate:
        return _COMPILERS[type(node)](self, node)

    def target(self, node: Any) -> Assign:
        """Return the closure that assigns to the left side of an assignment."""
        if isinstance(node, nodes.Tuple):
            return _unpack([self.target(item) for item in node.items])
        if isinstance(node, nodes.NSRef):
            return _set_attribute(self._name(node), node.attr)
        self.mentions.append((node.name, False))
        fixed, index = _name_or_slot(node.name)

        def assign(frame: Frame, literals: Literals, value: Any) -> None:
            frame.names[fixed or literals[index]] = value

        return assign

    def _const(self, node: nodes.Const) -> Evaluate:
        value, indexes = node.value, slots(node.value)
        if not indexes:
            return lambda frame, literals: value
        first, end = indexes[0], indexes[-1] + 1
        if len(indexes) == 1:
            return _literal(first)
        return lambda frame, literals: "".join(literals[first:end])

    def _name(self, node: nodes.Name | nodes.NSRef) -> Evaluate:
        self.mentions.append((node.name, True))
        self.constant = False
        return _loader(*_name_or_slot(node.name))

    def _values(self, items: Sequence[nodes.Node]) -> Evaluate:
        """Return a closure that gives a new list of the items' values."""
        indexes = [slots(item.value) if isinstance(item, nodes.Const) else [] for item in items]
        if indexes and all(len(index) == 1 for index in indexes):
            start, end = indexes[0][0], indexes[-1][0] + 1
            if end - start == len(indexes):
                return lambda frame, literals: list(literals[start:end])
        if not (parts := [self.compile(item) for item in items]):
            return _no_values
        first, last = parts[0], parts[-1]
        if len(parts) == 1:
            return lambda frame, literals: [first(frame, literals)]
        if len(parts) == 2:
            return lambda frame, literals: [first(frame, literals), last(frame, literals)]
        return lambda frame, literals: [part(frame, literals) for part in parts]

    def _tuple(self, node: nodes.Tuple) -> Evaluate:
        values = self._values(node.items)
        return lambda frame, literals: tuple(values(frame, literals))

    def _dict(self, node: nodes.Dict) -> Evaluate:
        pairs = [(self.compile(pair.key), self.compile(pair.value)) for pair in node.items]
        return lambda frame, literals: {key(frame, literals): value(frame, literals) for key, value in pairs}

    def _concat(self, node: nodes.Concat) -> Evaluate:
        values = self._values(node.nodes)
        return lambda frame, literals: guards.concatenate(values(frame, literals))

    def _slice(self, node: nodes.Slice) -> Evaluate:
        start, stop, step = (self.compile(part or nodes.Const(None)) for part in (node.start, node.stop, node.step))
        return lambda frame, literals: slice(start(frame, literals), stop(frame, literals), step(frame, literals))

    def _unary(self, node: nodes.UnaryExpr) -> Evaluate:
        apply, operand = _UNARY[node.operator], self.compile(node.node)
        return _placed(node.lineno, lambda frame, literals: apply(operand(frame, literals)))

    def _binary(self, node: nodes.BinExpr) -> Evaluate:
        left = self.compile(node.left)
        right = self._operand(
            node.right, skipped=_truth(node.left) is {"and": False, "or": True}.get(node.operator, ...)
        )
        if node.operator == "and":
            return lambda frame, literals: left(frame, literals) and right(frame, literals)
        if node.operator == "or":
            return lambda frame, literals: left(frame, literals) or right(frame, literals)
        return _apply(_OPERATORS[node.operator], left, right, _start(node))

    def _operand(self, node: nodes.Node, *, skipped: bool) -> Evaluate:
        """Return an operand's closure. One that a constant skips does not stop Jinja from folding the expression."""
        constant, code = self.constant, self.compile(node)
        self.constant |= skipped and constant
        return code

    def _compare(self, node: nodes.Compare) -> Evaluate:
        first = self.compile(node.expr)
        links = [(_OPERATORS[link.op], self.compile(link.expr)) for link in node.ops]
        if len(links) == 1:
            return _apply(links[0][0], first, links[0][1], _start(node))

        def chain(frame: Frame, literals: Literals) -> Any:
            left = first(frame, literals)
            for compare, operand in links:
                if not (result := compare(left, left := operand(frame, literals))):
                    break
            return result

        return _placed(_start(node), chain)

    def _choice(self, node: nodes.CondExpr) -> Evaluate:
        self._conditional += 1
        test, truth = self.compile(node.test), _truth(node.test)
        then = self._operand(node.expr1, skipped=truth is False)
        otherwise = _no_else if node.expr2 is None else self._operand(node.expr2, skipped=truth is True)
        self._conditional -= 1
        return lambda frame, literals: then(frame, literals) if test(frame, literals) else otherwise(frame, literals)

    def _getattr(self, node: nodes.Getattr) -> Evaluate:
        subject, name, start = self.compile(node.node), node.attr, _start(node)
        if name.startswith("_") or name in WATCHED_ATTRIBUTES:
            return _placed(start, lambda frame, literals: frame.sandbox.getattr(subject(frame, literals), name))
        is_key = not hasattr(dict, name)

        def attribute(frame: Frame, literals: Literals) -> Any:
            try:
                owner = subject(frame, literals)
                if (is_key and type(owner) is dict) or (value := getattr(owner, name, MISSING)) is MISSING:
                    try:
                        return owner[name]
                    except (TypeError, LookupError):
                        return frame.sandbox.undefined(obj=owner, name=name)
                return value
            except Exception as raised:
                note_token(raised, start)
                raise

        return attribute

    def _getitem(self, node: nodes.Getitem) -> Evaluate:
        subject, key, start = self.compile(node.node), self.compile(node.arg), _start(node)
        if isinstance(node.arg, nodes.Slice):
            return _apply(lambda items, part: checked(items[part]), subject, key, start)
        return _placed(
            start, lambda frame, literals: frame.sandbox.getitem(subject(frame, literals), key(frame, literals))
        )

    def _arguments(self, node: nodes.Call | nodes.Filter | nodes.Test) -> tuple[Evaluate, Evaluate | None]:
        """Return closures for the positional arguments and, if there are any, the keyword arguments."""
        args = plain = self._values(node.args)
        if node.dyn_args is not None:
            more = self.compile(node.dyn_args)
            args = lambda frame, literals: [*plain(frame, literals), *more(frame, literals)]  # noqa: E731
        if not node.kwargs and node.dyn_kwargs is None:
            return args, None
        keys = _distinct_keys(node.kwargs)
        values = self._values([keyword.value for keyword in node.kwargs])
        if node.dyn_kwargs is None:
            return args, lambda frame, literals: dict(zip(keys, values(frame, literals)))  # noqa: B905
        rest = self.compile(node.dyn_kwargs)
        return args, lambda frame, literals: dict(
            **dict(zip(keys, values(frame, literals), strict=True)), **rest(frame, literals)
        )

    def call(self, node: nodes.Call, *, with_caller: bool = False) -> Evaluate:
        """Return the closure of a call, with a quick path for one plain argument or none."""
        callee, start = self.compile(node.node), _start(node)
        self.constant = False
        if with_caller:
            node.kwargs.append(nodes.Keyword("caller", nodes.Name(CALLER, "load"), lineno=start))
        few = not node.kwargs and node.dyn_args is node.dyn_kwargs is None and len(node.args) < 2
        only = self.compile(node.args[0]) if few and node.args else None
        args, kwargs = (_no_values, None) if few else self._arguments(node)

        def call(frame: Frame, literals: Literals) -> Any:
            try:
                function = callee(frame, literals)
                if few:
                    return checked(function()) if only is None else function(only(frame, literals))
                if kwargs is None:
                    return function(*args(frame, literals))
                return function(*args(frame, literals), **kwargs(frame, literals))
            except Exception as raised:
                note_token(raised, start)
                raise

        return call

    def _filter_or_test(self, node: nodes.Filter | nodes.Test) -> Evaluate:
        kind, name = "filter" if isinstance(node, nodes.Filter) else "test", node.name
        position = node.lineno
        subject = self.compile(node.node or nodes.Name(CAPTURED, "load"))
        args, kwargs = self._arguments(node)
        self.constant &= name not in _NEVER_FOLDED
        if name not in self._known[kind]:
            return self._unknown(f"No {kind} named {name!r}.", position)

        def apply(frame: Frame, literals: Literals) -> Any:
            function = frame.sandbox.ready[kind][name]
            try:
                if kwargs is None:
                    return checked(function(subject(frame, literals), *args(frame, literals)))
                return checked(function(subject(frame, literals), *args(frame, literals), **kwargs(frame, literals)))
            except Exception as raised:
                note_token(raised, position)
                raise

        return apply

    def _unknown(self, message: str, position: int) -> Evaluate:
        """Return a closure that fails.

        Under a condition, Jinja reports an unknown filter or test only if it is reached.
        """
        if not self._conditional:
            self.unknown = (message, position)

        def fail(frame: Frame, literals: Literals) -> None:
            raise note_token(TemplateRuntimeError(message), position)

        return fail


def _name_or_slot(name: str) -> tuple[str, int]:
    """Return a name, or if it was lifted, no name and its index in the literals."""
    return ("", name.slot) if isinstance(name, Variable) else (name, 0)


@lru_cache(maxsize=2048)
def _loader(fixed: str, index: int) -> Evaluate:
    def load(frame: Frame, literals: Literals) -> Any:
        name = fixed or literals[index]
        value = frame.names.get(name, _UNBOUND)
        if value is _UNBOUND and (value := frame.context.resolve(name)) is MISSING:
            value = GLOBALS.get(name, MISSING)
        return frame.sandbox.undefined(name=name) if value is MISSING else value

    return load


@lru_cache(maxsize=512)
def _literal(index: int) -> Evaluate:
    return lambda frame, literals: literals[index]


def _no_values(frame: Frame, literals: Literals) -> list[Any]:
    return []


def _truth(node: nodes.Node) -> bool | None:
    """Return whether a literal is true. None for any other node, and for text, since tags share code across texts."""
    if not isinstance(node, nodes.Const) or isinstance(node.value, str):
        return None
    return bool(slots(node.value) or node.value)


def _start(node: Any) -> int:
    """Return the position of an expression's first token."""
    while inner := getattr(node, "node", None) or getattr(node, "left", None) or getattr(node, "expr", None):
        node = inner
    return node.lineno


def _apply(function: Callable[[Any, Any], Any], left: Evaluate, right: Evaluate, start: int) -> Evaluate:
    def apply(frame: Frame, literals: Literals) -> Any:
        try:
            return function(left(frame, literals), right(frame, literals))
        except Exception as raised:
            note_token(raised, start)
            raise

    return apply


def _placed(start: int, evaluate: Evaluate) -> Evaluate:
    """Return `evaluate` with its token noted on failure. The commonest closures do that themselves, to save a call."""

    def placed(frame: Frame, literals: Literals) -> Any:
        try:
            return evaluate(frame, literals)
        except Exception as raised:
            note_token(raised, start)
            raise

    return placed


def _no_else(frame: Frame, literals: Literals) -> Undefined:
    return Undefined("the inline if-expression evaluated to false and no else section was defined.")


def _distinct_keys(keywords: Sequence[Any]) -> tuple[str, ...]:
    keys: dict[str, None] = {}
    for keyword in keywords:
        if keyword.key in keys:
            raise TemplateSyntaxError(f"keyword argument repeated: {keyword.key}", keyword.lineno)
        keys[keyword.key] = None
    return tuple(keys)


def _unpack(targets: list[Assign]) -> Assign:
    count = len(targets)

    def assign(frame: Frame, literals: Literals, value: Any) -> None:
        items = tuple(islice(value, count + 1))
        if len(items) > count:
            raise ValueError(f"too many values to unpack (expected {count})")
        if len(items) < count:
            raise ValueError(f"not enough values to unpack (expected {count}, got {len(items)})")
        for target, item in zip(targets, items, strict=True):
            target(frame, literals, item)

    return assign


def _set_attribute(load: Evaluate, attribute: str) -> Assign:
    def assign(frame: Frame, literals: Literals, value: Any) -> None:
        namespace = load(frame, literals)
        if not isinstance(namespace, Namespace):
            raise TemplateRuntimeError("cannot assign attribute on non-namespace object")
        namespace[attribute] = value

    return assign


_COMPILERS: Mapping[type, Callable[[Expressions, Any], Evaluate]] = {
    **dict.fromkeys(nodes.BinExpr.__subclasses__(), Expressions._binary),
    **dict.fromkeys(nodes.UnaryExpr.__subclasses__(), Expressions._unary),
    nodes.Const: Expressions._const,
    nodes.Name: Expressions._name,
    nodes.List: lambda expressions, node: expressions._values(node.items),
    nodes.Tuple: Expressions._tuple,
    nodes.Dict: Expressions._dict,
    nodes.Concat: Expressions._concat,
    nodes.Slice: Expressions._slice,
    nodes.Compare: Expressions._compare,
    nodes.CondExpr: Expressions._choice,
    nodes.Getattr: Expressions._getattr,
    nodes.Getitem: Expressions._getitem,
    nodes.Call: Expressions.call,
    nodes.Filter: Expressions._filter_or_test,
    nodes.Test: Expressions._filter_or_test,
}
