"""Comparing the columns that a query gives with those of a table, or of a contract."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from rpc_server.adapters.statements.model import ColumnChange, ColumnDefinition
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation
    from rpc_server.adapters.session import Session
    from rpc_server.adapters.statements.base import Statements

ON_SCHEMA_CHANGE = ("ignore", "fail", "append_new_columns", "sync_all_columns")
_TEXT_TYPE = re.compile(r"(?:text|string|varchar|character varying|character|bpchar)(?:\((\d+)\))?", re.IGNORECASE)
_SIZES = re.compile(r"\(\s*\d+\s*(?:,\s*\d+\s*)?\)")


def fields_of(session: Session, source: Relation | str) -> list[ColumnDefinition]:
    """Return the columns of a relation or a query, read the same way so that their types compare."""
    sql = source if isinstance(source, str) else f"select * from {source}"
    return [ColumnDefinition(column.name, column.dtype) for column in session.describe(sql)]


class SchemaChange:
    """How the columns of new rows differ from those of the table that is to take them."""

    def __init__(
        self, statements: Statements, table: Sequence[ColumnDefinition], new: Sequence[ColumnDefinition]
    ) -> None:
        self._statements = statements
        fold = str if statements.adapter.dialect.case_sensitive_columns else str.lower
        old = {fold(field.name): field for field in table}
        kept = [(old.pop(fold(field.name), None), field) for field in new]
        self.added = [field for before, field in kept if before is None]
        self.removed = list(old.values())
        self.widened: list[ColumnDefinition] = []
        self.retyped: list[ColumnDefinition] = []
        # Those of `retyped` that have gained struct fields, each with a type that holds the old fields and the new.
        self.extended: list[ColumnDefinition] = []
        for before, field in kept:
            if before is None or before.type == field.type:
                continue
            room, needed = _text_size(before.type), _text_size(field.type)
            if room is None or needed is None:
                self.retyped.append(ColumnDefinition(before.name, field.type))
                if (merged := statements.with_new_fields(before.type, field.type)) != before.type:
                    self.extended.append(ColumnDefinition(before.name, merged))
            elif needed > room:
                self.widened.append(ColumnDefinition(before.name, field.type))

    def apply(self, session: Session, table: Relation, policy: str) -> list[str]:
        """Return what `on_schema_change` asks for.

        Text columns are widened whatever it says, unless a contract fixes them.
        """
        if policy == "fail" and (self.added or self.removed or self.retyped):
            self.refuse()
        sync = policy == "sync_all_columns"
        add = self.added if sync or policy == "append_new_columns" else []
        widen = [] if self._statements.model.has_contract else self.widened
        drop = self.removed if sync else []
        retype = self.retyped if sync else self.extended if policy == "append_new_columns" else []
        changes = filter(any, (ColumnChange(retype=widen), ColumnChange(add, drop, retype)))
        return [sql for change in changes for sql in self._statements.alter_columns(session, table, change)]

    def refuse(self) -> NoReturn:
        raise CompilationError(
            f"The source and target schemas on this incremental model are out of sync: {self}. "
            "Run it with full_refresh, or set `on_schema_change` to append_new_columns or sync_all_columns."
        )

    def __str__(self) -> str:
        groups = (("new", self.added), ("missing", self.removed), ("of another type", self.retyped))
        return "; ".join(
            f"{label}: {', '.join(f'{name} ({type_})' for name, type_ in fields)}" for label, fields in groups if fields
        )


def check_contract(statements: Statements, session: Session, sql: str) -> None:
    """Raise unless the query has just the contract's columns. As in dbt, their order and sizes do not count."""
    columns = statements.model.columns.values()
    if not columns or (untyped := [column["name"] for column in columns if not column.get("data_type")]):
        lacking = f"These have none: {', '.join(untyped)}." if columns else "It lists no columns."
        raise CompilationError(f"This model has an enforced contract, so each column needs a `data_type`. {lacking}")
    typed = (f"cast(null as {statements.data_type(c)}) as {statements.column_name(c)}" for c in columns)
    promised, given = (
        {name: _SIZES.sub("", type_) for name, type_ in fields_of(session, query)}
        for query in (f"select {', '.join(typed)}", sql)
    )
    if not statements.adapter.dialect.case_sensitive_columns:
        promised, given = ({name.lower(): type_ for name, type_ in side.items()} for side in (promised, given))
    faults = [_fault(name, given.get(name), promised.get(name)) for name in given | promised]
    if any(faults):
        raise CompilationError("This model has an enforced contract that failed. " + " ".join(filter(None, faults)))


def _fault(name: str, given: str | None, promised: str | None) -> str:
    if promised is None:
        return f"Column '{name}' is missing in contract."
    if given is None:
        return f"Column '{name}' is missing in definition."
    return "" if given == promised else f"Column '{name}' has a data type mismatch: {given}, and not {promised}."


def _text_size(type_: str) -> float | None:
    match = _TEXT_TYPE.fullmatch(type_)
    if match is None:
        return None
    return int(match[1]) if match[1] else math.inf
