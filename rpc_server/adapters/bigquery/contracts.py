"""Property files list a struct's fields as columns with dotted names. This folds them into the struct's type."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

Entry = Mapping[str, Any]


def nested(columns: Iterable[Entry], clauses: Callable[[Entry], str] = lambda column: "") -> dict[str, Entry]:
    """Return the top-level columns by name, each with its whole `data_type`. `clauses` gives what follows a type."""
    own: dict[str, Entry] = {}
    fields: dict[str, list[Entry]] = {}
    for column in columns:
        name, dot, rest = column["name"].partition(".")
        own[name] = own.get(name, {"name": name}) if dot else column
        if dot:
            fields.setdefault(name, []).append({**column, "name": rest})
    for name, column in own.items():
        data_type = column.get("data_type")
        if name in fields:
            inner = (
                f"{each['name']} {each['data_type'] or ''}".strip() for each in nested(fields[name], clauses).values()
            )
            struct = f"struct<{', '.join(inner)}>"
            data_type = f"array<{struct}>" if str(data_type).lower().startswith("array") else struct
        own[name] = {**column, "data_type": data_type and f"{data_type} {clauses(column)}".strip()}
    return own
