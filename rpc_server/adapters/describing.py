"""Asking an engine which columns a query gives, or why it is invalid, without running it."""

from __future__ import annotations

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

from rpc_server.adapters.base import Adapter

T = TypeVar("T")


class Fault(enum.Enum):
    """Why an engine refused a query. Each kind depends on other knowledge of the query's tables."""

    SYNTAX = enum.auto()
    #: A column or an alias is unknown or ambiguous.
    COLUMN = enum.auto()
    #: The warehouse has no table, function or type of that name.
    TABLE = enum.auto()
    FUNCTION = enum.auto()
    TYPE_NAME = enum.auto()
    #: A value has the wrong type for its place.
    TYPES = enum.auto()
    #: A column is neither grouped by nor aggregated.
    GROUPING = enum.auto()
    #: Wrong whatever the types are, such as an aggregate in WHERE.
    STRUCTURE = enum.auto()
    #: The syntax is right, and the engine cannot tell more.
    OTHER = enum.auto()


class Description(NamedTuple):
    """The columns that a query would give."""

    #: Each column's name, and its type as SQL.
    columns: list[tuple[str, str]]


class Refusal(NamedTuple):
    """An engine's reason for not binding a query."""

    fault: Fault
    message: str
    #: In characters, from the start of the statement.
    offset: int | None = None
    #: The word that is at fault, if it is known.
    name: str = ""


class SqlFunction(NamedTuple):
    """A function that the engine has."""

    name: str
    #: One of its signatures, such as `round(x DOUBLE, precision INTEGER)`.
    label: str
    description: str


class Ask(Protocol):
    """How a describer reaches the warehouse."""

    def __call__(self, question: Callable[[Any], T], /) -> T | None:
        """Call `question` with a read-only session. Return its answer, or None if that fails or takes too long."""


class Describer(ABC):
    """Binds statements for the editor. It must run nothing, write nothing and cost nothing. Threads share one."""

    #: Whether it asks the warehouse itself, and so sees its tables.
    sees_tables: ClassVar[bool]

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter

    def stand_in(self, columns: Sequence[tuple[str, str]]) -> str:
        """Return what to write after FROM for a relation with these columns. An empty type is one that is not known."""
        quote = self.adapter.dialect.quote
        listed = ", ".join(f"null{type_ and '::'}{type_} as {quote(name)}" for name, type_ in columns)
        return f"(select {listed or 'null'})"

    @abstractmethod
    def describe(self, sql: str, ask: Ask) -> Description | Refusal | None:
        """Return the columns of one statement, or why it is refused. None if the engine could not be reached."""

    def defined_names(self, ask: Ask) -> set[str] | None:
        """Return the lower-case names of the warehouse's functions and types that `describe` may not see.

        None if the warehouse could not be reached.
        """
        return set()

    def functions(self, ask: Ask) -> list[SqlFunction]:
        """Return each signature of the engine's functions, or none if it cannot list them."""
        return []
