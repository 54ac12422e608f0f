"""Runs assembled templates: output, branches, loops, scoped blocks and macro calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from io import StringIO
from typing import Any

import msgspec
from jinja2.runtime import LoopContext

from rpc_server.templating.context import MISSING, Context, Origin, Return
from rpc_server.templating.limits import MAX_TEXT, check_text, checked, enter, to_text, uncounted
from rpc_server.templating.places import note_tag, take_token
from rpc_server.templating.sandbox import Sandbox
from rpc_server.templating.tokens import Literals

# Names that no template can spell: a block's text on its way to its filters, and a call block's body to its callee.
CAPTURED = "<captured>"
CALLER = "<caller>"

OUTPUT, BRANCH, ACTION = range(3)


class Frame(msgspec.Struct):
    """The state of one template or macro call. An inner scope works on a copy of `names`."""

    names: dict[str, Any]
    out: StringIO
    context: Context
    sandbox: Sandbox
    origin: Origin

    def inner(self, names: dict[str, Any], out: StringIO) -> Frame:
        return Frame(names, out, self.context, self.sandbox, self.origin)


Evaluate = Callable[..., Any]  # Takes a frame and a tag's literals.
Assign = Callable[[Frame, Literals, Any], None]
# "break" or "continue", on its way to the loop.
Signal = str | None
# Text to write, then an operation: its kind, its function, that function's second argument, and its tag's offset.
Step = tuple[str, int, Any, Any, int]


class Body(msgspec.Struct):
    """The steps of one scope, and the names that start out undefined in it whatever the context holds."""

    steps: list[Step]
    hidden: dict[str, Any]
    special: set[str]  # Which of `loop`, `caller`, `varargs` and `kwargs` it reads.


def run(steps: list[Step], frame: Frame) -> Signal:
    """Write the steps' output to the frame. Return "break" or "continue" if one of them ended the steps early."""
    out = frame.out
    try:
        for text, kind, function, data, offset in steps:
            if text:
                out.write(text)
            if kind == OUTPUT:
                value = function(frame, data)
                if out.write(value if type(value) is str else to_text(value)) and out.tell() > MAX_TEXT:
                    check_text(out.tell())
            elif kind == BRANCH:
                for test, literals, branch, offset in data:  # noqa: B007
                    if test is None or test(frame, literals):
                        if signal := run(branch, frame):
                            return signal
                        break
            elif function is not None and (signal := function(frame, data)):
                return signal
    except Exception as raised:
        note_tag(raised, frame.origin, offset)
        raise
    return None


class Scoped(msgspec.Struct):
    """A `with` block, which begins with assignments."""

    bindings: list[tuple[Assign, Evaluate]]
    literals: Literals
    body: Body


def run_scoped(frame: Frame, block: Scoped) -> Signal:
    inner = frame.inner(frame.names | block.body.hidden, frame.out)
    for assign, value in block.bindings:
        assign(inner, block.literals, value(frame, block.literals))
    return run(block.body.steps, inner)


class Capture(msgspec.Struct):
    """A `set` or `filter` block: its text goes through any filters, and then to a name or to the output."""

    filters: Evaluate | None
    deliver: Assign
    literals: Literals
    body: Body


def run_capture(frame: Frame, block: Capture) -> Signal:
    inner = frame.inner(frame.names | block.body.hidden, StringIO())
    if signal := run(block.body.steps, inner):
        return signal
    text = inner.names[CAPTURED] = checked(inner.out.getvalue())
    block.deliver(frame, block.literals, text if block.filters is None else block.filters(inner, block.literals))
    return None


def write(frame: Frame, value: Any) -> None:
    frame.out.write(to_text(value))
    check_text(frame.out.tell())


class LoopHead(msgspec.Struct):
    """The opening tag of a `for` loop."""

    assign: Assign
    items: Evaluate
    test: Evaluate | None
    recursive: bool


class Loop(msgspec.Struct):
    """A `for` loop, with its `else`."""

    head: LoopHead
    literals: Literals
    body: Body
    otherwise: Body | None = None


def run_loop(frame: Frame, loop: Loop, items: Any = MISSING, depth: int = 0) -> Signal:
    """Run a loop over its tag's items, or in a recursive call, over the given ones."""
    if items is MISSING:
        items = loop.head.items(frame, loop.literals)
    head, steps, out, check = loop.head, loop.body.steps, frame.out, frame.context.scope.check
    names = frame.names | loop.body.hidden
    counts = "loop" in loop.body.special
    if not counts:
        items = uncounted(items)
    if head.test is not None:
        items = _passing(frame.inner(frame.names.copy(), out), loop, head.test, items)
    if counts:
        recurse = _recursion(frame, loop) if head.recursive else None
        items = names["loop"] = LoopContext(items, frame.sandbox.undefined, recurse, depth)
    inner, finished_one = frame.inner(names, out), False
    for item in items:
        check()
        inner.names = names.copy()
        head.assign(inner, loop.literals, item[0] if counts else item)
        signal = run(steps, inner)
        if out.tell() > MAX_TEXT:
            check_text(out.tell())
        if signal is None:
            finished_one = True
        elif signal == "break":
            break
    if loop.otherwise is None or finished_one:
        return None
    return run(loop.otherwise.steps, frame.inner(frame.names | loop.otherwise.hidden, out))


def _passing(frame: Frame, loop: Loop, test: Evaluate, items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        frame.context.scope.check()
        loop.head.assign(frame, loop.literals, item)
        if test(frame, loop.literals):
            yield item


def _recursion(frame: Frame, loop: Loop) -> Any:
    def recurse(items: Iterable[Any], _: object, depth: int = 0) -> str:
        inner = frame.inner(frame.names, StringIO())
        scopes = enter(frame.context.scope)
        try:
            run_loop(inner, loop, items, depth)
        finally:
            scopes.pop()
        return inner.out.getvalue()

    return recurse


class MacroSignature(msgspec.Struct):
    """A macro's name and parameters."""

    name: str | None  # None for the body of a call block.
    parameters: dict[str, Evaluate | None]  # Each one's default.


class MacroDefinition(msgspec.Struct):
    """A macro's signature and body."""

    signature: MacroSignature
    literals: Literals
    body: Body


def invoke(macro: MacroDefinition, frame: Frame, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call a macro in a frame of its own. A call block's body leaves `return()` to the macro that called it."""
    scopes = enter(frame.context.scope)
    try:
        _bind(macro, frame, args, kwargs)
        run(macro.body.steps, frame)
        return checked(frame.out.getvalue())
    except Return as result:
        if macro.signature.name is None:
            raise
        return result.args[0]
    except Exception as raised:
        take_token(raised)  # One in a parameter's default is no token of the caller's tag.
        raise
    finally:
        scopes.pop()


def _bind(macro: MacroDefinition, frame: Frame, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    parameters, names = macro.signature.parameters, frame.names
    rest = kwargs.copy()
    given, omitted = len(args), []
    for index, name in enumerate(parameters):
        names[name] = value = args[index] if index < given else rest.pop(name, MISSING)
        if value is MISSING:
            omitted.append(name)
    if rest or macro.body.special or given > len(parameters):
        _bind_surplus(macro, frame, args[len(parameters) :], rest)
    for name in omitted:
        if (default := parameters[name]) is None:
            names[name] = frame.sandbox.undefined(f"parameter {name!r} was not provided", name=name)
        else:
            names[name] = default(frame, macro.literals)


def _bind_surplus(macro: MacroDefinition, frame: Frame, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Bind `caller` and any further arguments, which a macro takes only if its body mentions them."""
    name, parameters = macro.signature.name, macro.signature.parameters
    special = macro.body.special.difference(parameters)
    label = name and f"dbt_macro__{name}"
    if "caller" in special:
        caller = kwargs.pop("caller", None)
        frame.names["caller"] = (
            frame.sandbox.undefined("No caller defined", name="caller") if caller is None else caller
        )
    if "kwargs" in special:
        frame.names["kwargs"] = kwargs
    elif kwargs:
        raise TypeError(f"macro {label!r} takes no keyword argument {next(iter(kwargs))!r}")
    if "varargs" in special:
        frame.names["varargs"] = args
    elif args:
        raise TypeError(f"macro {label!r} takes not more than {len(parameters)} argument(s)")


class LocalMacro:
    """A macro that a template defines for itself, or a call block's body. It sees the scope that it stands in."""

    def __init__(self, definition: MacroDefinition, frame: Frame) -> None:
        self._definition = definition
        self._frame = frame.inner(frame.names, frame.out)
        self.name = definition.signature.name
        self.arguments = tuple(definition.signature.parameters)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        frame = self._frame.inner(self._frame.names | self._definition.body.hidden, StringIO())
        return invoke(self._definition, frame, args, kwargs)

    def __repr__(self) -> str:
        return f"<Macro {'anonymous' if self.name is None else repr(self.name)}>"


def define(frame: Frame, definition: MacroDefinition) -> None:
    frame.names[definition.signature.name or ""] = LocalMacro(definition, frame)


def run_call(frame: Frame, block: tuple[Evaluate, MacroDefinition]) -> None:
    call, body = block
    write(frame, call(frame.inner(frame.names | {CALLER: LocalMacro(body, frame)}, frame.out), body.literals))
