"""Where DuckDB's relations and columns differ from the common ones."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from string import Template
from typing import Any, ClassVar

from rpc_server.adapters.column import Column
from rpc_server.adapters.relation import Relation
from rpc_server.adapters.sqltext import literal
from rpc_server.errors import CompilationError

_TYPE_TOKEN = re.compile(r""""(?:[^"]|"")*"|'(?:[^']|'')*'|[(),]""")
_STRING = re.compile(r"(\A|\w\(\s*)?'((?:[^']|'')*)'")
_FIELD = re.compile(r'\s*(?:"((?:[^"]|"")*)"|(\S+))\s+(.*)', re.DOTALL)


class DuckDBRelation(Relation, frozen=True):
    """A relation that may stand for a file."""

    #: A file or table function that stands in for the name.
    external: str | None = None

    require_alias: ClassVar[bool] = False

    def render(self) -> str:
        return self.external or self._name


class DuckDBColumn(Column, frozen=True):
    """A column that shows a struct as its fields."""

    FLOAT_TYPES: ClassVar[frozenset[str]] = Column.FLOAT_TYPES - {"double precision"}
    INTEGER_TYPES: ClassVar[frozenset[str]] = frozenset(
        {"tinyint", "smallint", "integer", "bigint", "hugeint", "utinyint", "usmallint", "uinteger", "ubigint"}
        | {"int1", "int2", "int4", "int8", "short", "int", "signed", "long"}
    )

    def is_struct(self) -> bool:
        return self.dtype.lower().startswith("struct")

    @property
    def fields(self) -> list[DuckDBColumn]:
        if not (self.is_struct() and self.dtype.endswith(")")):
            return []
        matches = filter(None, map(_FIELD.match, _members(self.dtype)))
        return [DuckDBColumn(match[2] or match[1].replace('""', '"'), match[3]) for match in matches]

    def flatten(self) -> list[Column]:
        leaves = [leaf for field in self.fields for leaf in field.flatten()]
        return [DuckDBColumn(f"{self.column}.{leaf.column}", leaf.dtype) for leaf in leaves] or [self]


def catalog_condition(database: str | None, schema: str | None, table: str | None, column: str = "table_name") -> str:
    """Return a condition for DuckDB's catalog functions that matches these names in any letter case.

    None stands for any.
    """
    names = {"database_name": database, "schema_name": schema, column: table}
    return " and ".join(f"lower({key}) = lower({literal(name)})" for key, name in names.items() if name is not None)


def external_location(source: Mapping[str, Any]) -> str | None:
    """Return the SQL that reads a source with an `external_location`, filled in from the source's other properties."""
    if "plugin" in source:
        raise CompilationError(f"The source table '{source.get('name')}' needs a dbt-duckdb plugin: none is supported.")
    if (pattern := source.get("external_location")) is None:
        return None
    try:
        location = _fill(str(pattern), source.get("formatter", "newstyle"), source)
    except (LookupError, ValueError, TypeError) as error:
        raise CompilationError(f"The external_location '{pattern}' cannot be filled in: {error!r}.") from None
    is_sql = "(" in location or location.startswith("'")
    return location if is_sql else literal(location)


def named_files(sql: str) -> list[str]:
    """Return the strings of `sql` that name files: a function's first argument, and any that ends as a file does."""
    strings = ((match[1] is not None, match[2].replace("''", "'")) for match in _STRING.finditer(sql))
    return [text for is_first, text in strings if re.search(r"\w" if is_first else r"[\w*]\.\w+$|/\*", text)]


def _fill(pattern: str, formatter: str, values: Mapping[str, Any]) -> str:
    if formatter == "newstyle":
        # Plain `format` would let a pattern walk from a value to any object in the process.
        from jinja2.sandbox import SandboxedEnvironment, SandboxedFormatter

        return SandboxedFormatter(SandboxedEnvironment()).vformat(pattern, (), values)
    if formatter == "oldstyle":
        return pattern % values
    if formatter == "template":
        return Template(pattern).substitute(values)
    raise ValueError(f"formatter must be newstyle, oldstyle or template, not {formatter}")


def _members(dtype: str) -> Iterator[str]:
    """Yield what stands between the outermost brackets and their commas."""
    depth = start = 0
    for token in _TYPE_TOKEN.finditer(dtype):
        if depth == 1 and token[0] in (",", ")"):
            yield dtype[start : token.start()]
        depth += (token[0] == "(") - (token[0] == ")")
        if depth == 1 and token[0] in (",", "("):
            start = token.end()
