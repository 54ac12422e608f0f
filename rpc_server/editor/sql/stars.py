"""Works out the columns that a `*` stands for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from sqlglot import exp

from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.scopes import FromItem, QueryScope
from rpc_server.editor.sql.shapes import UNKNOWN, InferredColumn, Shape, shape_of

# Yields the columns whose values go into an expression.
InputsOf = Callable[[exp.Expr, QueryScope], Iterator[InferredColumn]]


def star_of(sources: list[FromItem], merges: Mapping[FromItem, frozenset[str] | None], grammar: Grammar) -> Shape:
    """Return the columns of a `*` over these sources, with those that USING merges given once."""
    columns: list[InferredColumn] = []
    places: dict[str, int] = {}
    for source in sources:
        merged = merges.get(source, ())
        for key, column in source.shape.columns.items():
            if key in places and (merged is None or key in merged):
                first = columns[places[key]]
                type_ = first.type if first.type == column.type else ""
                columns[places[key]] = InferredColumn(first.name, type_, first.sure, (first, column))
            else:
                places.setdefault(key, len(columns))
                columns.append(column)
    return shape_of(columns, grammar, *(source.shape for source in sources if not source.shape.complete))


def modified(shape: Shape, star: exp.Expr, grammar: Grammar, scope: QueryScope, inputs_of: InputsOf) -> Shape:
    """Return the columns of a `*` after its EXCLUDE, REPLACE and RENAME."""
    if not any(star.args.values()):
        return shape
    if star.args.get("ilike"):
        return UNKNOWN
    columns, complete, key_of = dict(shape.columns), True, grammar.key_of
    for excluded in star.args.get("except_") or ():
        key = key_of(excluded.this) if isinstance(excluded, exp.Column) else ""
        # Of a name that several sources have, one copy or all may go. `a.b` may also be a field of a struct.
        if f"{key}_1" in columns or not key or (excluded.table and not scope.named(key_of(excluded.parts[-2]))):
            complete = False
        else:
            columns.pop(key, None)
    for new in (*(star.args.get("replace") or ()), *(star.args.get("rename") or ())):
        if not isinstance(new, exp.Alias):
            return UNKNOWN
        old = new.this.this if new.arg_key == "rename" else new.args["alias"]
        if not isinstance(old, exp.Identifier) or f"{key_of(old)}_1" in columns:
            return UNKNOWN
        inputs = (partial(inputs_of, new.this, scope),)
        columns[key_of(old)] = InferredColumn(grammar.stored(new.args["alias"]), inputs=inputs)
    return shape_of(columns.values(), grammar, *([] if shape.complete else [shape]), complete=complete)
