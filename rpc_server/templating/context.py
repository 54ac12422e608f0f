"""What surrounds a template: its file, its names, and what stands in for a name that is not there."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import msgspec
from jinja2 import Undefined
from jinja2.utils import missing

from rpc_server.cancellation import Scope
from rpc_server.errors import CompilationError

MISSING: Any = missing
STRAY_RETURN = "return() can only be used inside a macro."


class Context:
    """One rendering's names. `resolve` gives a value or `MISSING`, and is asked each time that a name is used.

    `lenient` is how dbt reads a model while parsing: unknown names absorb calls and attribute access. It covers the
    rendered text alone, and not the project's macros that the text calls.
    """

    def __init__(self, resolve: Callable[[str], Any] | None, scope: Scope, *, lenient: bool = False) -> None:
        if resolve is not None:
            self.resolve = resolve  # type: ignore[method-assign,assignment]
        self.scope = scope
        self.lenient = lenient

    def resolve(self, name: str) -> Any:
        """Return a name's value or `MISSING`. A subclass may override this in place of passing a function."""
        return MISSING


class Origin(msgspec.Struct, gc=False):
    """A template's text, and the file and line where that text begins."""

    source: str
    file: str | None
    line: int

    def place(self, offset: int) -> tuple[str | None, int, int]:
        """Return the file, line and column of an offset in the text."""
        return self.file, self.line + self.source.count("\n", 0, offset), offset - self.source.rfind("\n", 0, offset)


class Absorbing(Undefined):
    """The undefined value of a lenient rendering."""

    def __init__(self, hint: str | None = None, obj: Any = None, name: str | None = None, exc: Any = None) -> None:
        super().__init__(hint=hint, name=name)
        self.name = name

    def __getitem__(self, key: Any) -> Absorbing:  # type: ignore[override]
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> Absorbing:  # type: ignore[override]
        return self

    def __getattr__(self, name: str) -> Absorbing:
        if name.startswith("__") and name.endswith("__"):
            raise AttributeError(name)
        self.name = name
        return Absorbing(self._undefined_hint, name=name)

    def __reduce__(self) -> NoReturn:
        """Refuse to be copied: the value is about to be kept, as in a config, which dbt refuses."""
        raise CompilationError(f"{self.name or 'unknown'} is undefined")


class Return(BaseException):
    """Carries the argument of `return()` to the macro's caller, past any code that handles errors on the way."""
