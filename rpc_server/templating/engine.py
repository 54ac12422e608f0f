"""Renders templates and calls macros."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from io import StringIO
from itertools import product
from typing import Any, TypeVar

from rpc_server.errors import Cancelled, CompilationError, Error
from rpc_server.templating import names
from rpc_server.templating.assembler import Assembler
from rpc_server.templating.cache import Cache
from rpc_server.templating.config_call import arguments_of
from rpc_server.templating.context import Context, Origin, Return
from rpc_server.templating.lexer import Lexer, Piece, split
from rpc_server.templating.limits import ACTIVITY, enter
from rpc_server.templating.native import NativeOutput, keeping_values
from rpc_server.templating.places import located, unplace
from rpc_server.templating.runtime import Body, Frame, MacroDefinition, invoke, run
from rpc_server.templating.sandbox import Sandbox
from rpc_server.templating.source_map import Mapped, Span, with_marks
from rpc_server.templating.tokens import BadSource

TEMPLATE_CACHE_BYTES = 6_000_000
MACRO_CACHE_BYTES = 32_000_000
# Requests can bring new macros without end. Kept apart, those neither fill the large cache nor push a project's out.
REQUEST_MACRO_CACHE_BYTES = 1_000_000

_DELIMITER = re.compile(r"\{[{%#]|[#}%]\}")

Rewrite = Callable[[list[Piece]], Iterable[Piece]] | None
MacroKey = tuple[str, str | None, int]
Out = TypeVar("Out", bound=StringIO)
T = TypeVar("T")


def has_jinja(text: str) -> bool:
    """Return whether dbt would hand this text to Jinja. If not, it keeps even its last line break."""
    return ("{" in text or "}" in text) and _DELIMITER.search(text) is not None


class Engine:
    """Renders templates, on any thread. It remembers nothing but compiled text, so it can outlive a project."""

    def __init__(self) -> None:
        self._sandboxes = {modes: Sandbox(*modes) for modes in product((False, True), repeat=2)}
        self._lexer = Lexer(self._sandboxes[False, False].ready)
        self._templates: Cache[tuple[str, Rewrite], Body] = Cache(TEMPLATE_CACHE_BYTES, _weigh_template)
        self._macros: Cache[MacroKey, MacroCode] = Cache(MACRO_CACHE_BYTES, _weigh_macro)
        self._request_macros: Cache[MacroKey, MacroCode] = Cache(REQUEST_MACRO_CACHE_BYTES, _weigh_macro)

    def render(self, source: str, context: Context, *, file: str | None = None, line: int = 1) -> str:
        if not has_jinja(source):
            return source
        return self._render(Origin(source, file, line), context, None, StringIO(), StringIO.getvalue)

    def render_native(self, source: str, context: Context, *, file: str | None = None, line: int = 1) -> Any:
        """Return the value of a template that writes just one, converted if `as_bool` or a sibling was used on it."""
        if not has_jinja(source) and "\r" not in source:
            return source.removesuffix("\n")
        return self._render(Origin(source, file, line), context, keeping_values, NativeOutput(), NativeOutput.result)

    def render_mapped(
        self, source: str, context: Context, *, file: str | None = None, line: int = 1
    ) -> tuple[str, list[Span]]:
        """Return what `render` gives, and spans that cover it in order."""
        if not has_jinja(source):
            return source, [Span(0, len(source), 0, True)] if source else []
        out = Mapped()
        return self._render(Origin(source, file, line), context, with_marks, out, StringIO.getvalue), out.spans

    def check_tag(self, tag: str) -> None:
        """Raise the syntax error of one tag, if it has one. The tag may open or close a block."""
        self._compile(Origin(tag, None, 1), lambda pieces: ())

    def config_call(self, source: str) -> dict[str, Any]:
        """Return the keyword arguments of a template's first `config(...)`, as they are written."""
        with suppress(BadSource, RecursionError, ValueError, TypeError):
            for _, _, tag, offset in split(source) if "config(" in source else ():
                if "config" in tag:
                    shape, literals = self._lexer.tag(tag, offset)
                    if shape.config_call:
                        return arguments_of(shape.config_call, literals)
        return {}

    def macro(self, source: str, *, file: str | None, line: int = 1) -> MacroCode:
        """Return a macro's code.

        `source` is one whole block, and `line` that of its opening tag. Nothing is compiled until it is needed.
        """
        key, cache = (source, file, line), self._macros if file else self._request_macros
        return cache.get(key) or cache.put(key, MacroCode(self._compile, self._sandboxes[False, False], *key))

    def _compile(self, origin: Origin, rewrite: Rewrite = None) -> Body:
        try:
            pieces = self._lexer.pieces(origin.source)
            return Assembler(origin.source).assemble(rewrite(pieces) if rewrite else pieces)
        except BadSource as bad:
            raise bad.error.at(*origin.place(bad.offset)) from None

    def _render(self, origin: Origin, context: Context, rewrite: Rewrite, out: Out, finish: Callable[[Out], T]) -> T:
        sandbox = self._sandboxes[bool(context.lenient), rewrite is keeping_values]
        key = (origin.source, rewrite)
        scopes = enter(context.scope)
        outer_depth, ACTIVITY.template_depth = ACTIVITY.template_depth, len(scopes)
        try:
            body = self._templates.get(key) or self._templates.put(key, self._compile(origin, rewrite))
            run(body.steps, Frame(body.hidden.copy(), out, context, sandbox, origin))
            return finish(out)
        except Cancelled:
            raise
        except (Exception, Return) as raised:
            error = located(raised, origin).at(*origin.place(0))
            if error.file is origin.file is None and len(scopes) > 1:
                # A place in text that no file holds, such as a var's value, is of less use than its user's place.
                unplace(error)
            raise error from None
        finally:
            ACTIVITY.template_depth = outer_depth
            scopes.pop()


class MacroCode:
    """One macro, test or materialization. As in dbt, it finds other macros, and itself, through the context."""

    __slots__ = ("_compile", "_definition", "_origin", "_sandbox")

    def __init__(
        self, compile: Callable[[Origin], Body], sandbox: Sandbox, source: str, file: str | None, line: int
    ) -> None:
        self._compile = compile
        self._sandbox = sandbox
        self._origin = Origin(source, file, line - source.count("\n", 0, max(source.find("{%"), 0)))
        self._definition: MacroDefinition | None = None

    @property
    def parameters(self) -> list[tuple[str, str | None]]:
        """Each parameter's name, and its default as typed."""
        return names.macro_parameters(self._origin.source)

    def check(self) -> None:
        """Raise any syntax error now, rather than at the first call."""
        self._load()

    def call(self, context: Context, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Call the macro and return its value. An error is raised at its place in the macro's file."""
        macro = self._definition or self._load()
        frame = Frame(macro.body.hidden.copy(), StringIO(), context, self._sandbox, self._origin)
        try:
            return invoke(macro, frame, args, kwargs)
        except Exception as raised:
            nested = bool(ACTIVITY.scopes)
            if isinstance(raised, Cancelled) or (nested and isinstance(raised, Error) and raised.line is not None):
                raise
            error = located(raised, self._origin)
            # Wrong arguments are the caller's mistake, so a calling template gets to give its own place.
            raise (error if nested else error.at(*self._origin.place(self._origin.source.find("{%")))) from None

    def _load(self) -> MacroDefinition:
        for step in self._compile(self._origin).steps:
            if isinstance(step[3], MacroDefinition):
                self._definition = step[3]
                return step[3]
        raise CompilationError("Expected a macro, test or materialization block.").at(*self._origin.place(0))


def _weigh_template(key: tuple[str, Rewrite]) -> int:
    source = key[0]
    return 600 + 2 * len(source) + 130 * source.count("{") * (1 if key[1] is None else 5)


def _weigh_macro(key: MacroKey) -> int:
    return _weigh_template((key[0], None))
