"""Moving whole tables into and out of a warehouse, for outside data sources.

Between systems, types are spelled as in DuckDB, and values travel as text wherever a Python value could lose a digit.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec import Struct

from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.session import Session

#: The most digits of a decimal that every warehouse can hold. A wider one travels as text.
MAX_DECIMAL_DIGITS = 38
INTEGERS = frozenset(sign + size for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT"))

Row = Sequence[Any]
Constant = bool | int | Decimal | str | date

_NESTED = re.compile(r"(?:STRUCT|MAP|UNION)\b|.*\]$", re.DOTALL)


class Field(Struct, frozen=True):
    """A column of a table on its way between systems."""

    name: str
    type: str
    #: The engine's own type, for a column that stays within one kind of engine and travels in that engine's text.
    native: str | None = None
    #: For text that its source compares by another rule: "caseless", "padded", or an enum's labels in their order.
    compares_as: str | tuple[str, ...] | None = None

    @property
    def kind(self) -> str:
        """The type without its sizes. Lists, structs and maps are "NESTED"."""
        return "NESTED" if _NESTED.match(self.type) else self.type.partition("(")[0]


class Filter(Struct, frozen=True):
    """A condition on one column. `operator` is one of < <= > >= <> `in`, `is null` and `is not null`."""

    column: str
    operator: str
    values: tuple[Constant, ...] = ()

    def sql(self, column: str, literal: Callable[[str], str]) -> str:
        """Return the condition, given the SQL for its column and a way to write text as a constant."""
        listed = ", ".join(literal(str(each)) if isinstance(each, str | date) else str(each) for each in self.values)
        return f"{column} {self.operator} ({listed})" if self.values else f"{column} {self.operator}"


class Feed(Struct):
    """Rows on their way. The receiver reads one of the two forms, once."""

    fields: Sequence[Field]
    rows: Iterable[Row] = ()
    #: The same rows as PostgreSQL's CSV with no header, in pieces of whole rows. It spares making Python values.
    csv: Iterable[bytes] | None = None

    def close(self) -> None:
        """Stop a reading that was left unfinished."""
        for stream in (self.rows, self.csv):
            if isinstance(stream, Generator):
                stream.close()


class Transfer:
    """One session's part in moving tables. What it stages, only that session sees."""

    #: The warehouse's name for each kind of field. Sizes in brackets are kept for a decimal.
    types: ClassVar[Mapping[str, str]] = {}
    #: The warehouse's type for every other kind.
    text_type: ClassVar[str] = "text"
    #: Whether a Python model runs in the session, and so sees what is staged.
    reaches_python: ClassVar[bool] = False

    def __init__(self, session: Session) -> None:
        self.session = session
        self.quote = session.adapter.quote
        self._marks: dict[str, str] = {}

    @staticmethod
    def of(session: Session) -> Transfer:
        return resolve_name(session.adapter.transfer_class)(session)

    # Into the warehouse.

    def stage(self, name: str, fields: Sequence[Field], feed: Feed) -> None:
        """Make `name` a temporary relation of `fields`, replacing any. Those that the feed lacks are null."""
        raise CompilationError(f"The {self.session.adapter.type} adapter cannot read outside data sources.")

    def is_staged(self, name: str) -> bool:
        """Whether what was last staged is still there. A rollback takes it away, or brings back what it replaced."""
        return True

    def _new_mark(self, name: str) -> str:
        """Return a comment for a staged relation, by which `is_staged` can tell it from an earlier one."""
        self._marks[name] = mark = os.urandom(4).hex()
        return f"'{mark}'"

    def runs_duckdb_queries(self) -> bool:
        """Return whether the warehouse can read files where they are, by a query in DuckDB's SQL."""
        return False

    def compares_text_exactly(self) -> bool:
        """Return whether staged text is equal only to the very same text."""
        return True

    def type_of(self, field: Field) -> str:
        if field.native:
            return field.native
        return field.type.lower() if field.kind == "DECIMAL" else self.types.get(field.kind, self.text_type)

    def close(self) -> None:
        """Remove what the end of the session does not. Never raises."""

    # Out of the warehouse.

    def fields(self, relation: str, native: bool = False) -> list[Field]:
        """Return the columns of what can follow `from`.

        With `native`, they are bound for an engine of the same kind.
        """
        raise CompilationError(f"The {self.session.adapter.type} adapter cannot export to a sink.")

    def location(self, relation: str) -> str | None:
        """Return text that identifies a table among all servers, if it exists and a sink could reach it."""
        return None

    def locations_read(self, relation: str) -> list[str]:
        """Return the `location` of a relation, and of each table that a query of it reads."""
        return list(filter(None, [self.location(relation)]))

    def feed(self, relation: str, fields: Sequence[Field], filters: Iterable[Filter] = ()) -> Feed:
        """Return the relation's rows as a feed. Nothing is read until the feed is."""
        return Feed(fields, self._rows(self._select(relation, fields, filters, self._value)))

    def _value(self, field: Field) -> str:
        """Return the SQL that gives a column in a form that loses nothing on its way through Python."""
        return self.quote(field.name)

    def _compared(self, field: Field) -> str:
        return self.quote(field.name)

    def _select(
        self, relation: str, fields: Sequence[Field], filters: Iterable[Filter], value: Callable[[Field], str]
    ) -> str:
        by_name = {field.name: field for field in fields}
        conditions = [each.sql(self._compared(by_name[each.column]), self.session.adapter.literal) for each in filters]
        where = f" where {' and '.join(conditions)}" if conditions else ""
        return f"select {', '.join(map(value, fields))} from {relation}{where}"

    def _rows(self, sql: str) -> Generator[Row]:
        with self.session.stream(sql) as stream:
            for batch in stream.batches:
                yield from batch


def decimal_type(whole_digits: int, scale: int) -> str:
    """Return a type that holds numbers of this size exactly."""
    return f"DECIMAL({MAX_DECIMAL_DIGITS},{scale})" if whole_digits + scale <= MAX_DECIMAL_DIGITS else "VARCHAR"
