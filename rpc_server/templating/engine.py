"""Renders templates and calls macros."""

from __future__ import annotations

import ast
import re
from functools import lru_cache
from typing import Any, NamedTuple

import jinja2
from jinja2 import nodes
from jinja2.nativetypes import NativeCodeGenerator
from jinja2.sandbox import SandboxedEnvironment

from rpc_server.errors import CompilationError, Error
from rpc_server.templating.context import MISSING, Absorbing, Context, Return

_MARKS = re.compile(r"\{[{%#]|[#}%]\}")


class Span(NamedTuple):
    output_start: int
    output_end: int
    source_offset: int
    verbatim: bool


class Names(NamedTuple):
    free: frozenset[str]
    calls: frozenset[str]
    dispatched: frozenset[tuple[str, str | None]]


def has_jinja(text: str) -> bool:
    return _MARKS.search(text) is not None


class _Lazy(jinja2.runtime.Context):
    def resolve_or_missing(self, key: str) -> Any:
        value = self.parent["_context"].resolve(key)
        return self.environment.globals.get(key, MISSING) if value is MISSING else value


class _Native(str):
    pass


@lru_cache(4096)
def _compile(source: str, lenient: bool, native: bool) -> Any:
    env = SandboxedEnvironment(
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], undefined=Absorbing if lenient else jinja2.Undefined
    )
    env.context_class = _Lazy
    for name in ("as_bool", "as_number", "as_native"):
        env.filters[name] = _Native if native else lambda x: x
    env.filters.update(as_text=str if native else lambda x: x, is_list=lambda x: isinstance(x, list))
    if native:
        env.code_generator_class = NativeCodeGenerator
    return env.from_string(source)


def _run(function: Any, file: str | None, line: int) -> Any:
    try:
        return function()
    except Error as error:
        raise error.at(file, line, 1) from None
    except Exception as error:
        line += getattr(error, "lineno", 1) - 1
        raise CompilationError(str(error), file=file, line=line, column=1) from error


class MacroCode:
    def __init__(self, source: str, file: str, line: int) -> None:
        source = re.sub(r"^\s*\{%-?\s*materialization.*?(-?%\})", r"{% macro m__() \1", source, count=1, flags=re.S)
        source = re.sub(r"^\s*\{%-?\s*(?:macro|test)\s+\w+", "{% macro m__", source, count=1)
        self.source = re.sub(r"end(?:test|materialization)(\s*-?%\}\s*)$", r"endmacro\1", source)
        self.file, self.line = file, line

    @property
    def parameters(self) -> list[tuple[str, str | None]]:
        macro = next(_compile("", False, False).environment.parse(self.source).find_all(nodes.Macro))
        return [(arg.name, None) for arg in macro.args]

    def call(self, context: Context, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        def run() -> Any:
            try:
                return _compile(self.source, False, False).make_module({"_context": context}).m__(*args, **kwargs)
            except Return as result:
                return result.args[0]

        return _run(run, self.file, self.line)


class Engine:
    def render(self, source: str, context: Context, *, file: str | None = None, line: int = 1) -> str:
        if not has_jinja(source):
            return source
        return _run(lambda: _compile(source, context.lenient, False).render(_context=context), file, line)

    def render_mapped(
        self, source: str, context: Context, *, file: str | None = None, line: int = 1
    ) -> tuple[str, list[Span]]:
        text = self.render(source, context, file=file, line=line)
        return text, [Span(0, len(text), 0, text == source)]

    def render_native(self, source: str, context: Context, *, file: str | None = None, line: int = 1) -> Any:
        def run() -> Any:
            template = _compile(source, context.lenient, True)
            parts = list(template.root_render_func(template.new_context({"_context": context})))
            if len(parts) != 1:
                return "".join(map(str, parts))
            try:
                return ast.literal_eval(parts[0]) if isinstance(parts[0], _Native) else parts[0]
            except (ValueError, SyntaxError):
                return str(parts[0])

        return _run(run, file, line)

    def macro(self, source: str, *, file: str, line: int = 1) -> MacroCode:
        return MacroCode(source, file, line)

    def names_used(self, source: str) -> Names:
        calls = frozenset(re.findall(r"([A-Za-z_][\w.]*)\s*\(", source))
        return Names(frozenset(call.split(".")[0] for call in calls), calls, frozenset())
