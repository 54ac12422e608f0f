"""Columns, with the members that dbt's templates expect of `api.Column`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Self

from msgspec import Struct

from rpc_server.errors import CompilationError

#: The columns that a snapshot adds, under their default names.
SNAPSHOT_META_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")

_SIZED_TYPE = re.compile(r"([^(]+)\(\s*(\d+)\s*(?:,\s*(-?\d+)\s*)?\)")
#: dbt's size for text of no stated length.
_DEFAULT_STRING_SIZE = 256


class Column(Struct, frozen=True):
    """A relation's column: its name, its type and the type's sizes."""

    column: str
    dtype: str
    char_size: int | None = None
    numeric_precision: Any = None
    numeric_scale: Any = None
    comment: str | None = None

    quote_character: ClassVar[str] = '"'
    #: Whether `get_columns_in_relation` gives what `flatten` does.
    listed_flat: ClassVar[bool] = True
    TYPE_LABELS: ClassVar[Mapping[str, str]] = MappingProxyType({"STRING": "TEXT"})
    STRING_TYPES: ClassVar[frozenset[str]] = frozenset({"text", "character varying", "character", "varchar"})
    FLOAT_TYPES: ClassVar[frozenset[str]] = frozenset(
        {"real", "float", "float4", "float8", "double", "double precision"}
    )
    INTEGER_TYPES: ClassVar[frozenset[str]] = frozenset(
        {"smallint", "integer", "bigint", "int2", "int4", "int8"}
        | {"smallserial", "serial", "bigserial", "serial2", "serial4", "serial8"}
    )

    @classmethod
    def create(cls, name: str, label_or_dtype: str) -> Self:
        return cls(name, cls.translate_type(label_or_dtype))

    @classmethod
    def from_description(cls, name: str, raw_data_type: str) -> Self:
        """Take the sizes out of a type such as `varchar(10)` or `numeric(12,2)`."""
        if not (match := _SIZED_TYPE.fullmatch(raw_data_type)):
            return cls(name, raw_data_type)
        dtype, size, scale = match.groups()
        return cls(name, dtype, int(size)) if scale is None else cls(name, dtype, None, int(size), int(scale))

    @classmethod
    def translate_type(cls, dtype: str) -> str:
        return cls.TYPE_LABELS.get(dtype.upper(), dtype)

    @classmethod
    def string_type(cls, size: int) -> str:
        return f"character varying({size})"

    @classmethod
    def numeric_type(cls, dtype: str, precision: Any, scale: Any) -> str:
        return dtype if precision is None or scale is None else f"{dtype}({precision},{scale})"

    @property
    def name(self) -> str:
        return self.column

    @property
    def quoted(self) -> str:
        mark = self.quote_character
        return f"{mark}{str(self.column).replace(mark, mark * 2)}{mark}"

    @property
    def data_type(self) -> str:
        if self.is_string():
            return self.string_type(self.string_size())
        if self.is_numeric():
            return self.numeric_type(self.dtype, self.numeric_precision, self.numeric_scale)
        return self.dtype

    @property
    def expanded_data_type(self) -> str:
        return self.data_type

    def is_string(self) -> bool:
        return self.dtype.lower() in self.STRING_TYPES

    def is_float(self) -> bool:
        return self.dtype.lower() in self.FLOAT_TYPES

    def is_integer(self) -> bool:
        return self.dtype.lower() in self.INTEGER_TYPES

    def is_numeric(self) -> bool:
        return self.dtype.lower() in ("numeric", "decimal")

    def is_number(self) -> bool:
        return self.is_integer() or self.is_numeric() or self.is_float()

    def string_size(self) -> int:
        if not self.is_string():
            raise CompilationError(f"string_size() needs a text column, and '{self.column}' is {self.dtype}.")
        return _DEFAULT_STRING_SIZE if self.dtype == "text" or self.char_size is None else int(self.char_size)

    def can_expand_to(self, other_column: Column) -> bool:
        return self.is_string() and other_column.is_string() and other_column.string_size() > self.string_size()

    def literal(self, value: object) -> str:
        return f"{value}::{self.data_type}"

    def flatten(self) -> list[Column]:
        """Return the columns that templates see in place of this one. Some warehouses show a struct as its fields."""
        return [self]
