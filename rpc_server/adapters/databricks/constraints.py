"""A contract's constraints as `alter table` statements, since `create table ... as` can hold none."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.databricks.relation import DatabricksRelation
from rpc_server.adapters.statements import Model
from rpc_server.adapters.statements.constraints import table_constraint

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation

Constraint = Mapping[str, Any]
_KEYS = ("primary_key", "foreign_key")


def enforced(model: Model, table: Relation) -> list[str]:
    """What the warehouse checks against the rows. A primary key's columns must be `not null` too."""
    every = list(_all_of(model))
    required = (name for each in every if each["type"] in ("not_null", "primary_key") for name in each["columns"])
    return [
        *(f"alter table {table} alter column {name} set not null" for name in dict.fromkeys(required)),
        *(_add(model, table, each) for each in every if each["type"] not in ("not_null", "unique", *_KEYS)),
    ]


def keys(model: Model, table: Relation) -> list[str]:
    """What the warehouse only records. The primary key comes first, since a foreign key may refer to it."""
    every = list(_all_of(model))
    if any(each["type"] == "unique" and each.get("warn_unsupported", True) for each in every):
        model.warn("Databricks has no unique constraints, so that part of the contract is not applied.")
    return [_add(model, table, each) for kind in _KEYS for each in every if each["type"] == kind]


def _all_of(model: Model) -> Iterator[Constraint]:
    """Those of columns, and those of the model, in one form."""
    if not model.has_contract:
        return
    quoted = DatabricksRelation.quoted
    for column in model.columns.values():
        yield from ({**each, "columns": [quoted(column["name"])]} for each in column.get("constraints") or ())
    yield from ({**each, "columns": list(map(quoted, each.get("columns") or ()))} for each in model.constraints)


def _add(model: Model, table: Relation, constraint: Constraint) -> str:
    """Each needs a name, and a key's must be unique in the schema."""
    clause = table_constraint({**constraint, "name": None})
    if constraint["type"] == "foreign_key" and str(constraint.get("expression")).startswith("("):
        clause = f"foreign key {constraint['expression']}"  # dbt-databricks' own form: (a) references t (b)
    digest = zlib.crc32(f"{model.relation} {clause}".encode())
    name = constraint.get("name") or f"{constraint['type']}_{digest:08x}"
    return f"alter table {table} add constraint {name} {clause}"
