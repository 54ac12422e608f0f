"""The fields that one nested type has and another lacks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rpc_server.adapters.databricks.dialect import DATABRICKS

if TYPE_CHECKING:
    from sqlglot import exp


def new_fields(column: str, stored: str, new: str) -> list[str]:
    """Return each as `add columns` takes it: its path from the column, and its type."""
    if "struct<" not in stored:
        return []
    from sqlglot import exp

    old_type, new_type = (exp.DataType.build(each, dialect=DATABRICKS.name, udt=True) for each in (stored, new))
    return list(_added(DATABRICKS.quote(column), old_type, new_type))


def _added(path: str, old: exp.DataType, new: exp.DataType) -> Iterator[str]:
    if old.this != new.this:
        return
    if new.is_type("array", "map"):
        yield from _added(
            f"{path}.{'element' if new.is_type('array') else 'value'}", old.expressions[-1], new.expressions[-1]
        )
    elif new.is_type("struct"):
        known = {field.name.lower(): field.kind for field in old.expressions}
        for field in new.expressions:
            inner = f"{path}.{DATABRICKS.quote(field.name)}"
            if field.name.lower() in known:
                yield from _added(inner, known[field.name.lower()], field.kind)
            else:
                yield f"{inner} {field.kind.sql(DATABRICKS.name)}"
