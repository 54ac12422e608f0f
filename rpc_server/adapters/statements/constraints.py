"""A contract's columns and constraints, as the inside of `create table (...)`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rpc_server.errors import CompilationError

Constraint = Mapping[str, Any]
_KEYWORDS = {"not_null": "not null", "unique": "unique", "primary_key": "primary key"}


def column_constraint(constraint: Constraint) -> str:
    """Return the clause that follows a column's type."""
    kind, expression = constraint.get("type"), constraint.get("expression") or ""
    if kind in _KEYWORDS:
        return f"{_KEYWORDS[kind]} {expression}".strip()
    if kind == "foreign_key":
        return _references(constraint)
    if kind not in ("check", "custom"):
        raise CompilationError(f"'{kind}' is not a type of constraint.")
    if not expression:
        raise CompilationError(f"A {kind} constraint needs an `expression`.")
    return f"check ({expression})" if kind == "check" else expression


def table_constraint(constraint: Constraint) -> str:
    """Return a constraint of the model as a whole. `not_null` has no such form, and belongs to each of its columns."""
    kind, columns = constraint.get("type"), ", ".join(constraint.get("columns") or ())
    clause = column_constraint(constraint)
    if kind == "foreign_key":
        clause = f"foreign key ({columns}) {clause}"
    elif kind in _KEYWORDS:
        clause = f"{clause} ({columns})"
    return f"constraint {constraint['name']} {clause}" if constraint.get("name") else clause


def _references(constraint: Constraint) -> str:
    if constraint.get("to"):
        columns = ", ".join(constraint.get("to_columns") or ())
        return f"references {constraint['to']}" + (f" ({columns})" if columns else "")
    if not constraint.get("expression"):
        raise CompilationError("A foreign_key constraint needs `to` and `to_columns`, or an `expression`.")
    return f"references {constraint['expression']}"
