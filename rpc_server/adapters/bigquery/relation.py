"""Relations and columns, as dbt-bigquery shows them to templates."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Self

from msgspec import structs

from rpc_server.adapters.column import Column
from rpc_server.adapters.relation import PARTS, Policy, Relation
from rpc_server.errors import CompilationError

_OF_A_PROJECT = ("SCHEMATA", "SCHEMATA_OPTIONS", None)
_OF_A_REGION = ("OBJECT_PRIVILEGES", "TABLE_STORAGE")


class BigQueryRelation(Relation, frozen=True, dict=True):
    """A relation whose database is a project, and whose schema is a dataset."""

    location: str | None = None

    quote_character: ClassVar[str] = "`"
    part_aliases: ClassVar[Mapping[str, str]] = MappingProxyType(
        {
            "project": "database",
            "dataset": "schema",
            "target_project": "target_database",
            "target_dataset": "target_schema",
        }
    )
    require_alias: ClassVar[bool] = False
    event_time_column: ClassVar[str] = "cast({} as timestamp)"
    renameable_relations: ClassVar[frozenset[str]] = frozenset({"table"})
    replaceable_relations: ClassVar[frozenset[str]] = frozenset({"table", "view"})

    @property
    def project(self) -> str | None:
        return self.database

    @property
    def dataset(self) -> str | None:
        return self.schema

    def matches(self, database: str | None = None, schema: str | None = None, identifier: str | None = None) -> bool:
        given = zip(PARTS, (database, schema, identifier), strict=True)
        return all(wanted is None or getattr(self, part) == wanted for part, wanted in given)

    def information_schema(self, view_name: object = None) -> Self:
        # Each view belongs to a project, a region or a dataset.
        view = view_name if isinstance(view_name, str) else None
        if view in _OF_A_REGION and not self.location:
            raise CompilationError(f"{view} belongs to a region. Give the relation a `location` first.")
        return structs.replace(
            super().information_schema(view),
            schema=f"region-{self.location}" if view in _OF_A_REGION else self.schema,
            include_policy=Policy(schema=view not in _OF_A_PROJECT, identifier=view != "__TABLES__"),
        )

    def replace(self, **changes: Any) -> Self:
        if "information_schema_view" in changes:
            return self.information_schema(changes.pop("information_schema_view")).incorporate(**changes)
        return self.incorporate(**changes)


class BigQueryColumn(Column, frozen=True):
    """A column that may be a struct, with `fields`, or an array, by its `mode`."""

    fields: tuple[BigQueryColumn, ...] = ()
    mode: str = "NULLABLE"

    quote_character: ClassVar[str] = "`"
    listed_flat: ClassVar[bool] = False
    TYPE_LABELS: ClassVar[Mapping[str, str]] = MappingProxyType(
        {"TEXT": "STRING", "FLOAT": "FLOAT64", "INTEGER": "INT64"}
    )
    STRING_TYPES: ClassVar[frozenset[str]] = frozenset({"string"})
    FLOAT_TYPES: ClassVar[frozenset[str]] = frozenset({"float64"})
    INTEGER_TYPES: ClassVar[frozenset[str]] = frozenset({"int64"})

    @classmethod
    def create_from_field(cls, field: Any) -> Self:
        """Return the column for the client's `SchemaField`."""
        dtype = cls.translate_type(field.field_type)
        if field.range_element_type:
            dtype = f"RANGE<{field.range_element_type.element_type}>"
        fields = tuple(map(cls.create_from_field, field.fields))
        return cls(field.name, dtype, comment=field.description, fields=fields, mode=field.mode or "NULLABLE")

    @classmethod
    def numeric_type(cls, dtype: str, precision: Any, scale: Any) -> str:
        return dtype

    @property
    def data_type(self) -> str:
        inner = ", ".join(f"{field.quoted} {field.data_type}" for field in self.fields)
        single = f"STRUCT<{inner}>" if self.dtype.upper() == "RECORD" else self.dtype
        return f"ARRAY<{single}>" if self.mode.upper() == "REPEATED" else single

    def with_whole_type(self) -> Self:
        """Return a copy whose `dtype` spells out a struct or an array, as shared code expects."""
        return structs.replace(self, dtype=self.data_type, mode="NULLABLE")

    def can_expand_to(self, other_column: Column) -> bool:
        # Text has no length to expand.
        return False

    def literal(self, value: object) -> str:
        return f"cast({value} as {self.dtype})"

    def flatten(self) -> list[Column]:
        leaves = (leaf for field in self.fields for leaf in field.flatten())
        return [structs.replace(leaf, column=f"{self.name}.{leaf.name}") for leaf in leaves] or [self]


def api_name(relation: Relation) -> str:
    """Return the name as the API takes it, with no quotes."""
    return ".".join(str(part).strip("`") for part in (relation.database, relation.schema, relation.identifier) if part)
