"""Relations and columns, as dbt-databricks shows them to templates."""

from __future__ import annotations

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

from rpc_server.adapters.column import Column
from rpc_server.adapters.databricks.profile import HIVE_METASTORE
from rpc_server.adapters.relation import PARTS, Relation

_QUOTED_ALREADY = re.compile(r"`(?:[^`]|``)+`")


class DatabricksRelation(Relation, frozen=True, dict=True):
    """A relation in Unity Catalog or the Hive metastore. Its name is rendered in lower case."""

    #: These three are known only for a relation that was read from the catalog.
    file_format: str | None = None
    is_external_table: bool = False
    is_shallow_clone: bool = False
    temporary: bool = False

    quote_character: ClassVar[str] = "`"
    part_aliases: ClassVar[Mapping[str, str]] = MappingProxyType(
        {"catalog": "database", "target_catalog": "target_database"}
    )
    require_alias: ClassVar[bool] = False
    renameable_relations: ClassVar[frozenset[str]] = frozenset({"table", "view"})
    StreamingTable: ClassVar[str] = "streaming_table"

    @classmethod
    def quoted(cls, identifier: object) -> str:
        name = str(identifier)
        return name if _QUOTED_ALREADY.fullmatch(name) else super().quoted(name)

    def render(self) -> str:
        return super().render() if self.identifier == "INFORMATION_SCHEMA" else super().render().lower()

    def matches(self, database: str | None = None, schema: str | None = None, identifier: str | None = None) -> bool:
        given = zip(PARTS, (database, schema, identifier), strict=True)
        return all(wanted is None or fold(getattr(self, part)) == fold(wanted) for part, wanted in given)

    def is_hive_metastore(self) -> bool:
        return fold(self.database or HIVE_METASTORE) == HIVE_METASTORE and not self.temporary

    @property
    def is_delta(self) -> bool:
        return self.file_format == "delta"

    @property
    def is_hudi(self) -> bool:
        return self.file_format == "hudi"

    @property
    def is_iceberg(self) -> bool:
        return self.file_format == "iceberg"

    @property
    def is_streaming_table(self) -> bool:
        return self.type == self.StreamingTable

    @property
    def can_be_replaced(self) -> bool:
        return self.is_view or (self.is_table and (self.is_delta or self.is_iceberg) and not self.is_shallow_clone)


class DatabricksColumn(Column, frozen=True):
    """A column whose type is in lower case."""

    quote_character: ClassVar[str] = "`"
    TYPE_LABELS: ClassVar[Mapping[str, str]] = MappingProxyType({"LONG": "bigint"})

    @classmethod
    def translate_type(cls, dtype: str) -> str:
        return super().translate_type(dtype).lower()

    @classmethod
    def numeric_type(cls, dtype: str, precision: Any, scale: Any) -> str:
        return super().numeric_type("decimal", precision, scale)

    @property
    def data_type(self) -> str:
        return self.translate_type(self.dtype)

    def literal(self, value: object) -> str:
        return f"cast({value} as {self.dtype})"


class RowFilter(NamedTuple):
    """The three parts of a function's name, and the columns that it takes, as the catalog stores them."""

    function: tuple[str, ...]
    columns: tuple[str, ...]

    def __str__(self) -> str:
        quote = DatabricksRelation.quoted
        return f"{'.'.join(map(quote, self.function))} on ({', '.join(map(quote, self.columns))})"


def fold(name: object) -> str:
    """Return a part of a name as the catalog stores it."""
    return str(name).strip("`").lower()


def field_name(name: str) -> str:
    """Return a struct's field inside the name of a type."""
    return name if name.isascii() and name.isidentifier() else DatabricksRelation.quoted(name)
