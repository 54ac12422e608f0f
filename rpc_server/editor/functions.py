"""The SQL functions of a warehouse, for completion and signature help."""

from __future__ import annotations

from collections.abc import Iterator

from rpc_server.adapters.describing import SqlFunction
from rpc_server.editor.sql.grammar import Grammar, is_plain

# Parts of SQL's grammar, which engines do not list among their functions.
_STANDARD = (
    SqlFunction("coalesce", "coalesce(value, ...)", "Returns the first value that is not NULL."),
    SqlFunction("nullif", "nullif(value, other)", "Returns NULL if the two are equal, and otherwise the first."),
    SqlFunction("cast", "cast(value as type)", "Converts a value to a type."),
    SqlFunction("extract", "extract(part from value)", "Returns one part of a date or a time."),
    SqlFunction("greatest", "greatest(value, ...)", "Returns the largest value."),
    SqlFunction("least", "least(value, ...)", "Returns the smallest value."),
)


def sql_functions(grammar: Grammar, listed: list[SqlFunction]) -> dict[str, list[SqlFunction]]:
    """Return the signatures by name: those that the engine has `listed` or, with none, those that sqlglot knows."""
    found: dict[str, list[SqlFunction]] = {}
    for function in listed or _known_to_sqlglot(grammar):
        if is_plain(function.name) and not function.name.startswith("_"):
            found.setdefault(function.name.lower(), []).append(function)
    return dict(sorted((found | {each.name: [each] for each in _STANDARD}).items()))


def _known_to_sqlglot(grammar: Grammar) -> Iterator[SqlFunction]:
    """Yield sqlglot's functions. It reads every warehouse's in any dialect, and knows no names of parameters."""
    for name in map(str.lower, grammar.sqlglot.parser_class.FUNCTIONS):
        yield SqlFunction(name, f"{name}(...)", "")
