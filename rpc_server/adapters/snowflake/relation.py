"""Relations and columns, as dbt-snowflake shows them to templates."""

from __future__ import annotations

import re
from typing import ClassVar, Self

from msgspec import structs

from rpc_server.adapters.column import Column
from rpc_server.adapters.relation import PARTS, Policy, Relation

_UNQUOTED = Policy(False, False, False)
_COLLATION = re.compile(r"\s*collate\s+'([^']+)'(?:\s*rtrim)?", re.IGNORECASE)
_NUMERIC_TYPES = frozenset(
    {"int", "integer", "bigint", "smallint", "tinyint", "byteint", "numeric", "decimal", "number"}
)
#: The size of text that states none.
_LONGEST_TEXT = 16_777_216


class SnowflakeRelation(Relation, frozen=True, dict=True):
    """A relation whose name is not quoted by default."""

    table_format: str = "DEFAULT"

    require_alias: ClassVar[bool] = False
    event_time_bound: ClassVar[str] = "to_timestamp_tz('{}')"
    renameable_relations: ClassVar[frozenset[str]] = frozenset({"table", "view", "dynamic_table"})
    replaceable_relations: ClassVar[frozenset[str]] = renameable_relations
    DynamicTable: ClassVar[str] = "dynamic_table"

    @classmethod
    def get_default_quote_policy(cls) -> Policy:
        return _UNQUOTED

    @property
    def is_dynamic_table(self) -> bool:
        return self.type == self.DynamicTable

    is_materialized_view = is_dynamic_table

    @property
    def is_iceberg_format(self) -> bool:
        return self.table_format == "ICEBERG"

    @property
    def can_be_renamed(self) -> bool:
        return self.type in self.renameable_relations and not self.is_iceberg_format

    def get_ddl_prefix_for_alter(self) -> str:
        return "iceberg" if self.is_iceberg_format else ""

    def as_case_sensitive(self) -> Self:
        """Return a copy with each part of the name as Snowflake stores it."""
        unquoted = (key for key in PARTS if getattr(self, key) and not self.quote_policy.get_part(key))
        return self.replace_path(**{key: getattr(self, key).upper() for key in unquoted})


class SnowflakeColumn(Column, frozen=True):
    """A column that may have a collation."""

    collation: str | None = None

    @classmethod
    def from_description(cls, name: str, raw_data_type: str) -> Self:
        if raw_data_type.lower().startswith(("array", "object", "map", "vector")):
            return cls(name, raw_data_type)
        collation = _COLLATION.search(raw_data_type)
        column = super().from_description(name, _COLLATION.sub("", raw_data_type))
        return structs.replace(column, collation=collation[1]) if collation else column

    @property
    def expanded_data_type(self) -> str:
        return f"{self.data_type} collate '{self.collation}'" if self.collation else self.data_type

    def is_integer(self) -> bool:
        # Every whole number is a `number`.
        return False

    def is_numeric(self) -> bool:
        return self.dtype.lower() in _NUMERIC_TYPES

    def is_array(self) -> bool:
        return self.dtype.lower().startswith("array")

    def is_object(self) -> bool:
        return self.dtype.lower().startswith("object")

    def is_map(self) -> bool:
        return self.dtype.lower().startswith("map")

    def string_size(self) -> int:
        size = super().string_size()
        return _LONGEST_TEXT if self.dtype == "text" or self.char_size is None else size
