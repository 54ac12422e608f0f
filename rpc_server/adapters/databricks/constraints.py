"""A contract's constraints as `alter table` statements, since `create table ... as` can hold none."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.databricks.layout import is_on
from rpc_server.adapters.databricks.relation import DatabricksRelation
from rpc_server.adapters.statements import Model, as_list
from rpc_server.adapters.statements.constraints import Constraint, table_constraint
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation

_KEYS = ("primary_key", "foreign_key")


def enforced(model: Model, table: Relation) -> list[str]:
    """Return what adds the constraints that the warehouse checks. A primary key's columns must be `not null` too."""
    every = list(_all_of(model))
    required = (name for each in every if each["type"] in ("not_null", "primary_key") for name in each["columns"])
    return [
        *(f"alter table {table} alter column {name} set not null" for name in dict.fromkeys(required)),
        *(_add(model, table, each) for each in every if each["type"] not in ("not_null", "unique", *_KEYS)),
    ]


def keys(model: Model, table: Relation) -> list[str]:
    """Return what adds the keys, which the warehouse only records.

    The primary key comes first, since a foreign key may refer to it.
    """
    every = list(_all_of(model))
    if any(each["type"] == "unique" and each.get("warn_unsupported", True) for each in every):
        model.warn("Databricks has no unique constraints, so that part of the contract is not applied.")
    return [_add(model, table, each) for kind in _KEYS for each in every if each["type"] == kind]


def _all_of(model: Model) -> Iterator[Constraint]:
    """Yield the constraints of the columns and of the model, in one form."""
    reads_meta = is_on(model.config.get("persist_constraints"))
    if not model.has_contract and not reads_meta:
        return
    quoted = DatabricksRelation.quoted
    for column in model.columns.values():
        own = (reads_meta and _in_column_meta(column)) or column.get("constraints") or ()
        yield from ({**each, "columns": [quoted(column["name"])]} for each in own)
    own = (reads_meta and _in_model_meta(model)) or model.constraints
    yield from ({**each, "columns": list(map(quoted, each.get("columns") or ()))} for each in own)


def _in_column_meta(column: Mapping[str, Any]) -> list[Constraint]:
    """Return the constraints under a column's `meta`, where `persist_constraints` keeps them."""
    meta = {**(column.get("meta") or {}), **((column.get("config") or {}).get("meta") or {})}
    match meta.get("constraint"):
        case None:
            return []
        case "not_null":
            return [{"type": "not_null"}]
        case {"type": _} as constraint:
            return [constraint]
    raise CompilationError(f"The `meta.constraint` of the column '{column['name']}' can only be not_null.")


def _in_model_meta(model: Model) -> list[Constraint]:
    constraints: list[Constraint] = []
    for each in as_list((model.config.get("meta") or {}).get("constraints")):
        match each:
            case {"type": _}:
                constraints.append(each)
            case {"name": str(name), "condition": str(condition)}:
                constraints.append({"type": "check", "name": name, "expression": condition})
            case _:
                raise CompilationError("Each entry of `meta.constraints` needs a `name` and a `condition`.")
    return constraints


def _add(model: Model, table: Relation, constraint: Constraint) -> str:
    """Return what adds a constraint. Each needs a name, and a key's must be unique in the schema."""
    clause = table_constraint({**constraint, "name": None})
    if constraint["type"] == "foreign_key" and str(constraint.get("expression")).startswith("("):
        clause = f"foreign key {constraint['expression']}"  # dbt-databricks' own form: (a) references t (b)
    digest = zlib.crc32(f"{model.relation} {clause}".encode())
    name = constraint.get("name") or f"{constraint['type']}_{digest:08x}"
    return f"alter table {table} add constraint {name} {clause}"
