"""Jinja's sandbox, filters and tests, with dbt's additions and our limits."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial
from types import BuiltinMethodType, MappingProxyType, MethodType
from typing import Any

from jinja2 import Undefined
from jinja2.defaults import DEFAULT_NAMESPACE
from jinja2.runtime import new_context
from jinja2.sandbox import SandboxedEnvironment, SandboxedEscapeFormatter, SandboxedFormatter
from jinja2.utils import generate_lorem_ipsum
from markupsafe import Markup

from rpc_server.templating.context import Absorbing
from rpc_server.templating.guards import GUARDED_FILTERS, GUARDED_METHODS, Function, bounded_range, guard_method
from rpc_server.templating.limits import check_items, check_text, checked, current_scope, printed_size, to_text

# Attributes that need the sandbox's judgement, besides those that start with "_". Any other is safe to read directly.
WATCHED_ATTRIBUTES = GUARDED_METHODS.union(
    ("format", "format_map", "mro", "re", "gi_frame", "gi_code", "cr_frame", "cr_code", "ag_frame", "ag_code")
)
_DIGITS = re.compile(r"\d{1,20}")


def _lipsum(n: int = 5, html: bool = True, min: int = 20, max: int = 100) -> str:
    check_items(10 * n * (abs(max) + 1))
    return generate_lorem_ipsum(n, html, min, max)


GLOBALS: Mapping[str, Any] = MappingProxyType({**DEFAULT_NAMESPACE, "range": bounded_range, "lipsum": _lipsum})


class Marked(str):
    """Text on which `as_bool` or a sibling was used. If it is a native rendering's whole output, it is converted."""

    _conversion: str


def _mark(conversion: str, value: Any = "") -> Marked:
    marked = Marked(to_text(value))
    marked._conversion = conversion
    return marked


class _Formatter(SandboxedFormatter):
    """Formats one string, keeping count of its length."""

    _size = 0

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        self._size += printed_size(value)
        return super().convert_field(value, conversion)

    def format_field(self, value: Any, format_spec: str) -> Any:
        self._size += sum(map(int, _DIGITS.findall(format_spec)))
        check_text(self._size)
        return super().format_field(value, format_spec)


class _EscapeFormatter(_Formatter, SandboxedEscapeFormatter):
    pass


class Sandbox(SandboxedEnvironment):
    """The rules for attributes, and what Jinja's filters call back into. It never compiles a template."""

    def __init__(self, lenient: bool = False, native: bool = False) -> None:
        super().__init__(undefined=Absorbing if lenient else Undefined, cache_size=0)
        self.filters.update(GUARDED_FILTERS, is_list=lambda value: isinstance(value, list))
        for conversion in "text", "bool", "number", "native":
            self.filters[f"as_{conversion}"] = partial(_mark, conversion) if native else lambda value: value
        self.ready: dict[str, dict[str, Function]] = {
            "filter": self._bind(self.filters),
            "test": self._bind(self.tests),
        }

    def _bind(self, functions: Mapping[str, Any]) -> dict[str, Function]:
        """Return the functions, with the first argument that some ask Jinja for filled in."""
        context = new_context(self, None, {})
        first = {"context": context, "eval_context": context.eval_ctx, "environment": self}
        return {
            name: partial(function, first[wish.name])
            if (wish := getattr(function, "jinja_pass_arg", None))
            else function
            for name, function in functions.items()
        }

    def call_filter(self, name: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        # `map` comes here for each item, which lets a deadline stop a lazy chain.
        current_scope().check()
        return checked(super().call_filter(name, value, *args, **kwargs))

    def call_test(self, name: str, value: Any, args: Any = None, kwargs: Any = None, *more: Any, **named: Any) -> Any:
        current_scope().check()
        if test := self.ready["test"].get(name):
            return test(value, *args or (), **kwargs or {})
        return super().call_test(name, value, args, kwargs, *more, **named)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # The methods of plain lists and strings are safe, and macros use them all the time.
        if type(obj) in (list, str) and attribute in GUARDED_METHODS and (method := getattr(obj, attribute, None)):
            return guard_method(attribute, method, obj) or method
        return super().getattr(obj, attribute)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        # A match's pattern object would run with no time limit.
        return type(value).__module__ != "_regex" and super().is_safe_attribute(obj, attr, value)

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        # Jinja asks this about every attribute, so it is the place to guard other methods too.
        if not isinstance(value, (BuiltinMethodType, MethodType)):
            return None
        name, subject = value.__name__, value.__self__
        if name in GUARDED_METHODS:
            return guard_method(name, value, subject)
        if name == "format" and isinstance(subject, str):
            return lambda *args, **kwargs: self._format(subject, args, kwargs)
        if name == "format_map" and isinstance(subject, str):
            return lambda mapping: self._format(subject, (), mapping)
        return None

    def _format(self, template: str, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> str:
        if isinstance(template, Markup):
            return checked(Markup(_EscapeFormatter(self, escape=template.escape).vformat(template, args, kwargs)))
        return checked(_Formatter(self).vformat(template, args, kwargs))
