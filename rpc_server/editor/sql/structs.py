"""Reads the fields of a struct, and the elements of an array, from the text of a type."""

from __future__ import annotations

from sqlglot import exp
from sqlglot.errors import SqlglotError

from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.shapes import UNKNOWN, InferredColumn, Shape, shape_of


def fields_of(column: InferredColumn, grammar: Grammar) -> Shape:
    """Return a struct's fields, each made from the struct. The shape is complete only if the type lists them."""
    parsed = _parsed(column.type, "struct", grammar)
    members = parsed.expressions if parsed else []
    if not members or not all(isinstance(each, exp.ColumnDef) for each in members):
        return UNKNOWN
    fields = (InferredColumn(each.name, each.kind.sql(grammar.sqlglot), inputs=(column,)) for each in members)
    return shape_of(fields, grammar)


def element_type(array_type: str, grammar: Grammar) -> str:
    """Return the type of an array's elements, or nothing if it is not known."""
    parsed = _parsed(array_type, "array", grammar)
    return parsed.expressions[0].sql(grammar.sqlglot) if parsed and parsed.expressions else ""


def _parsed(text: str, kind: str, grammar: Grammar) -> exp.DataType | None:
    if not text.lower().startswith(kind):
        return None
    try:
        parsed = exp.DataType.build(text, grammar.sqlglot)
    except (SqlglotError, RecursionError):
        return None
    return parsed if parsed.is_type(kind) else None
