"""Compares the columns that a node's properties describe with those that it has."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rpc_server.adapters.describing import Description, Fault
from rpc_server.editor.inference import Inference, InferredNode
from rpc_server.editor.sql.shapes import Shape
from rpc_server.errors import suggest

_SIZES = re.compile(r"\(\s*\d+\s*(?:,\s*-?\d+\s*)?\)")


class ColumnMistake(NamedTuple):
    """A column on which a node's properties and its SQL disagree."""

    # The column's name in the property file. Empty if it has no entry there.
    column: str
    message: str
    code: str
    severity: str


def column_mistakes(inference: Inference, inferred: InferredNode) -> Iterator[ColumnMistake]:
    """Yield the breaches of a model's contract or, if it has none, the documented columns that do not exist."""
    node = inferred.node
    if node.resource_type == "model" and node.config["contract"].get("enforced"):
        yield from _contract_mistakes(inference, inferred)
    elif node.package_name == inference.project.config.root.name:
        for name in _absent(node.columns, inferred.shape):
            hint = _hint(name, inferred.shape, node.columns)
            message = f"The column '{name}' is documented, but '{node.name}' does not have it.{hint}"
            yield ColumnMistake(name, message, "undefined_column", "warning")


def _absent(documented: Mapping[str, Any], shape: Shape) -> list[str]:
    """Return the documented names that are surely no column, in any letter case. `a.b` is a field of `a`."""
    if not shape.complete or not all(column.name for column in shape.columns.values()):
        return []
    names = {column.name.lower() for column in shape.columns.values()}
    return [
        name
        for name in documented
        if names.isdisjoint({name.lower(), name.strip('"`').lower(), name.lower().partition(".")[0]})
    ]


def _hint(name: str, shape: Shape, documented: Mapping[str, Any]) -> str:
    taken = set(map(str.lower, documented))
    return suggest(name.lower(), {column.name.lower() for column in shape.columns.values()} - taken)


def _contract_mistakes(inference: Inference, inferred: InferredNode) -> Iterator[ColumnMistake]:
    """Yield the breaches of a contract.

    As in dbt, the order of the columns and the sizes of their types do not count.
    """
    node, shape = inferred.node, inferred.analysis.shape

    def breach(column: str, what: str) -> ColumnMistake:
        return ColumnMistake(column, f"The contract of '{node.name}' is broken: {what}", "contract", "error")

    promised = {name.lower().partition(".")[0] for name in node.columns}
    given = {column.name.lower(): column for column in shape.columns.values() if column.name and column.sure}
    for name in _absent(node.columns, shape):
        yield breach(
            name, f"it lists the column '{name}', which the SQL does not give.{_hint(name, shape, node.columns)}"
        )
    for column in (given[name] for name in given if name not in promised):
        yield breach("", f"the SQL gives the column '{column.name}', which it does not list.")
    for name, entry in node.columns.items():
        if not (declared := entry.get("data_type")):
            yield breach(name, f"the column '{name}' needs a `data_type`.")
        elif name.lower() in given and (actual := given[name.lower()].type) and actual != '"NULL"':
            if node.config["contract"].get("alias_types", True):
                declared = inference.project.adapter.Column.translate_type(declared)
            # The engine gives each type its one name.
            answer = inference.describe(f"select cast(null as {declared}) as a, cast(null as {actual}) as b")
            if isinstance(answer, Description):
                if len({_SIZES.sub("", type_) for _, type_ in answer.columns}) > 1:
                    yield breach(name, f"the column '{name}' is {actual} in the SQL, and not {declared}.")
            elif answer and answer.fault is Fault.TYPE_NAME and answer.name in declared.lower():
                yield breach(name, f"the column '{name}' has the unknown type {declared}.")
