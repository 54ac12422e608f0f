"""Nests a template's pieces into steps, and works out the parts of Jinja's scoping that are decided before running."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

import msgspec

from rpc_server.templating import runtime
from rpc_server.templating.context import MISSING
from rpc_server.templating.lexer import Piece
from rpc_server.templating.runtime import ACTION, BRANCH, OUTPUT, Body, Step
from rpc_server.templating.shapes import TagShape
from rpc_server.templating.tokens import BadSource, Literals, refuse_deep, token_offset

_MACRO_KINDS = ("macro", "test", "materialization", "docs")


class _Scope(msgspec.Struct):
    body: Body
    parent: _Scope | None
    mentioned: set[str]
    assigned_first: list[str]  # Names whose first mention here is an assignment that is not under an `if`.
    special_seen: set[str]


class _Block(msgspec.Struct):
    kind: str
    offset: int
    steps: list[Step]
    scope: _Scope
    node: object = None  # What `elif` and `else` add to. None once there has been an `else`.


class Assembler:
    """Assembles one template."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._scopes: list[_Scope] = []
        self._root = self._scope(None, ())
        self._block = _Block("", 0, self._root.body.steps, self._root)
        self._outer: list[_Block] = []

    def assemble(self, pieces: Iterable[Piece]) -> Body:
        """Return the body that a template's pieces make."""
        text = ""
        for more, _, shape, literals, offset in pieces:
            text += more
            kind = shape.kind
            if kind == "{#":
                continue
            if shape.code is not None:
                self._note_names(shape, offset)
            if kind == "{{":
                self._block.steps.append((text, OUTPUT, shape.code, literals, offset))
            elif kind == "{%":
                self._block.steps.append((text, ACTION, shape.code, literals, offset))
            else:
                _HANDLERS.get(kind, Assembler._close)(self, text, shape, literals, offset)
            text = ""
        self._hide_names()
        return self._root.body

    def _note_names(self, shape: TagShape, offset: int) -> None:
        scope, conditional = self._block.scope, self._block.kind == "if"
        scope.mentioned.update(shape.reads)
        for name in shape.assigns:
            if not conditional and name not in scope.mentioned:
                scope.assigned_first.append(name)
            scope.mentioned.add(name)
        for name, reads in shape.special:
            self._note_special(name, reads, shape.kind, offset)
        if shape.unknown is not None and not conditional and shape.kind != "if":
            message, position = shape.unknown
            raise BadSource(message, token_offset(self._source, offset, position))

    def _note_special(self, name: str, reads: bool, kind: str, offset: int) -> None:
        """Note a mention of `loop`, `caller`, `varargs` or `kwargs`, which a body gets if its first mention reads
        them.
        """
        assigns_loop = name == "loop" and not reads and kind in ("for", "set", "{%")
        if assigns_loop and "for" in (kind, self._block.kind, *(block.kind for block in self._outer)):
            raise BadSource("Can't assign to special loop variable in for-loop target", offset)
        scope: _Scope | None = self._block.scope
        while scope is not None:
            if reads and name not in scope.special_seen:
                scope.body.special.add(name)
            scope.special_seen.add(name)
            scope = scope.parent

    def _hide_names(self) -> None:
        """Hide each name that a scope begins by assigning. In Jinja it is never the context's, even before that."""
        for scope in self._scopes if len(self._scopes) > 1 else ():
            hidden, outer = set(scope.assigned_first), scope.parent
            while hidden and outer is not None:
                hidden, outer = hidden - outer.mentioned, outer.parent
            scope.body.hidden.update(dict.fromkeys(hidden, MISSING))

    def _scope(self, parent: _Scope | None, names: Iterable[str]) -> _Scope:
        scope = _Scope(Body([], {}, set()), parent, set(names), [], set())
        self._scopes.append(scope)
        return scope

    def _push(self, block: _Block) -> None:
        self._outer.append(self._block)
        self._block = block
        refuse_deep(len(self._outer), block.offset)

    def _flush(self, text: str, offset: int) -> None:
        if text:
            self._block.steps.append((text, ACTION, None, None, offset))

    def _if(self, text: str, shape: TagShape, literals: Literals, offset: int) -> None:
        steps: list[Step] = []
        branches = [(shape.code, literals, steps, offset)]
        self._block.steps.append((text, BRANCH, None, branches, offset))
        self._push(_Block("if", offset, steps, self._block.scope, branches))

    def _alternative(self, text: str, shape: TagShape, literals: Literals, offset: int) -> None:
        self._flush(text, offset)
        block = self._block
        if isinstance(block.node, list):
            block.steps = []
            block.node.append((shape.code, literals, block.steps, offset))
        elif isinstance(block.node, runtime.Loop) and shape.kind == "else":
            block.scope = self._scope(block.scope.parent, ())
            block.node.otherwise = block.scope.body
            block.steps = block.scope.body.steps
        else:
            raise self._unexpected(shape.kind, offset)
        if shape.kind == "else":
            block.node = None

    def _open(self, text: str, shape: TagShape, literals: Literals, offset: int) -> None:
        scope = self._scope(self._block.scope, shape.inner_names)
        function, node = _block_step(shape, literals, scope.body)
        self._block.steps.append((text, ACTION, function, node, offset))
        self._push(_Block(shape.kind, offset, scope.body.steps, scope, node))

    def _leave_loop(self, text: str, shape: TagShape, literals: Literals, offset: int) -> None:
        for block in reversed([*self._outer, self._block]):
            if block.kind in (*_MACRO_KINDS, "call"):
                break
            if isinstance(block.node, runtime.Loop):
                self._block.steps.append((text, ACTION, lambda frame, keyword: keyword, shape.kind, offset))
                return
        raise BadSource(f"'{shape.kind}' outside loop", offset)

    def _close(self, text: str, shape: TagShape, literals: Literals, offset: int) -> None:
        if not self._outer or shape.kind != "end" + self._block.kind:
            raise self._unexpected(shape.kind, offset)
        self._flush(text, offset)
        self._block = self._outer.pop()

    def _end(self, text: str, shape: TagShape, literals: Literals, offset: int) -> None:
        if self._outer:
            kind = self._block.kind
            raise BadSource(f"Unexpected end of template. This '{kind}' block has no 'end{kind}'.", self._block.offset)
        self._flush(text, offset)

    def _unexpected(self, keyword: str, offset: int) -> BadSource:
        message = f"Encountered unknown tag {keyword!r}."
        if self._outer:
            message += f" The innermost open block is '{self._block.kind}', which needs 'end{self._block.kind}'."
        return BadSource(message, token_offset(self._source, offset, 0))


def _block_step(shape: TagShape, literals: Literals, body: Body) -> tuple[Callable[..., runtime.Signal], object]:
    """Return the function that runs a block with a scope of its own, and its argument."""
    if shape.kind == "for":
        return runtime.run_loop, runtime.Loop(shape.code, literals, body)
    if shape.kind in ("set", "filter"):
        filters, deliver = shape.code
        return runtime.run_capture, runtime.Capture(filters, deliver, literals, body)
    if shape.kind == "call":
        call, signature = shape.code
        return runtime.run_call, (call, runtime.MacroDefinition(signature, literals, body))
    if shape.kind in _MACRO_KINDS:
        return runtime.define, runtime.MacroDefinition(shape.code, literals, body)
    return runtime.run_scoped, runtime.Scoped(shape.code, literals, body)


_HANDLERS: Mapping[str, Callable[[Assembler, str, TagShape, Literals, int], None]] = {
    "": Assembler._end,
    "if": Assembler._if,
    **dict.fromkeys(("elif", "else"), Assembler._alternative),
    **dict.fromkeys(("break", "continue"), Assembler._leave_loop),
    **dict.fromkeys(("for", "set", "filter", "with", "snapshot", "call", *_MACRO_KINDS), Assembler._open),
}
