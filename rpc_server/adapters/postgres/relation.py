"""Where PostgreSQL's relations and columns differ from the common ones."""

from __future__ import annotations

from typing import ClassVar

from rpc_server.adapters.column import Column
from rpc_server.adapters.relation import Relation
from rpc_server.errors import CompilationError

MAX_NAME_LENGTH = 63


class PostgresRelation(Relation, frozen=True):
    """A relation whose name fits PostgreSQL's 63 characters."""

    renameable_relations: ClassVar[frozenset[str]] = frozenset({"table", "view"})
    replaceable_relations: ClassVar[frozenset[str]] = frozenset({"table", "view"})

    def __post_init__(self) -> None:
        # PostgreSQL would cut the name short without a word, and two models could end up as one table.
        if self.type not in (None, self.CTE) and len(self.identifier or "") > MAX_NAME_LENGTH:
            raise CompilationError(f"Relation name '{self.identifier}' is longer than {MAX_NAME_LENGTH} characters.")

    def relation_max_name_length(self) -> int:
        return MAX_NAME_LENGTH


class PostgresColumn(Column, frozen=True):
    """A column whose text type may have no length."""

    @property
    def data_type(self) -> str:
        unbounded = self.dtype.lower() == "text" or (self.dtype.lower() == "character varying" and not self.char_size)
        return self.dtype if unbounded else super().data_type
