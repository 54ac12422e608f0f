"""Finds the columns of a parsed query that surely do not exist, or are surely ambiguous.

An engine stops at a query's first mistake, and most warehouses cannot be asked at all. This finds them all at once.
"""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from rpc_server.adapters import Relation
from rpc_server.editor.problems import Finding
from rpc_server.editor.sql.binder import Binder
from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.mentions import mentions
from rpc_server.editor.sql.scopes import FromItem, QueryScope
from rpc_server.editor.sql.structs import fields_of
from rpc_server.errors import suggest


def name_errors(query: exp.Expr, binder: Binder) -> Iterator[Finding]:
    """Yield a finding for each name of a column or a table's alias that the warehouse would refuse."""
    grammar = binder.grammar
    for _, node, scope, certain in mentions(query, binder):
        if not certain:
            continue
        if not isinstance(node, exp.Column):
            key = grammar.key_of(node)
            if not grammar.is_implicit(key) and not scope.may_have(key):
                yield from _unknown(node, list(scope.sources))
        elif not node.is_star:
            yield from _column(node.parts, scope, grammar)
            yield from _fields(node.parts, scope, grammar)
        elif node.table and not node.db:
            yield from _qualifier(node.args["table"], scope, grammar)


def _column(parts: list[exp.Expr], scope: QueryScope, grammar: Grammar) -> Iterator[Finding]:
    keys = [grammar.key_of(part) for part in parts]
    if any(map(grammar.is_implicit, keys)):
        return
    if len(keys) == 1:
        yield from _bare(parts[0], keys[0], scope)
        return
    # Any part may be the table, after a database and a schema and before a struct's fields.
    tables = [(at + 1, source) for at in range(len(keys) - 1) for source in scope.named(keys[at])]
    if not tables:
        yield from _qualifier(parts[0], scope, grammar) if len(keys) == 2 else ()
    elif not any(source.shape.may_have(keys[at]) for at, source in tables) and not scope.lists(keys[0]):
        yield from _unknown(parts[tables[0][0]], [tables[0][1]])


def _fields(parts: list[exp.Expr], scope: QueryScope, grammar: Grammar) -> Iterator[Finding]:
    keys = [grammar.key_of(part) for part in parts]
    if len(keys) > 1 and (start := scope.path(keys)):
        column, used = start
        for part, key in zip(parts[used:], keys[used:], strict=True):
            fields = fields_of(column, grammar)
            if not fields.may_have(key):
                known = [each.name for each in fields.columns.values()]
                yield from _at(part, "unknown_column", unknown_column_message(part.name, column.name, known))
                return
            column = fields.column(key)


def _bare(name: exp.Expr, key: str, scope: QueryScope) -> Iterator[Finding]:
    if clashing := scope.clashing(key):
        choices = " or ".join(f"{source.key}.{name.name}" for source in clashing if source.key)
        advice = f" Write {choices}." if choices else ""
        yield from _at(name, "ambiguous_column", f"The column '{name.name}' is ambiguous.{advice}")
    # A table's name by itself is its whole row.
    elif not scope.may_have(key) and not scope.named(key):
        yield from _unknown(name, list(scope.visible()))


def _qualifier(name: exp.Expr, scope: QueryScope, grammar: Grammar) -> Iterator[Finding]:
    key = grammar.key_of(name)
    if not (scope.named(key) or scope.may_have(key) or grammar.is_implicit(key)):
        hint = suggest(key, (source.key for source in scope.visible()))
        yield from _at(name, "unknown_alias", f"Unknown table or alias '{name.name}'.{hint}")


def _unknown(name: exp.Expr, sources: list[FromItem]) -> Iterator[Finding]:
    prefix = Relation.add_ephemeral_prefix("")
    labels = ", ".join(dict.fromkeys(source.label.removeprefix(prefix) for source in sources if source.label))
    known = [column.name for source in sources for column in source.shape.columns.values()]
    return _at(name, "unknown_column", unknown_column_message(name.name, labels, known))


def unknown_column_message(name: str, tables: str, known: list[str]) -> str:
    """Return the sentence for a column that `tables` lack, with the nearest of the `known` ones in any letter case."""
    hint = suggest(name, known) or suggest(name.upper(), known) or suggest(name.lower(), known)
    return f"Unknown column '{name}'{tables and f' in {tables}'}.{hint}"


def _at(name: exp.Expr, code: str, message: str) -> Iterator[Finding]:
    """Yield a finding at a name. A name with no position is one that sqlglot made up."""
    if "start" in name.meta:
        yield Finding(code, message, name.meta["start"], name.meta["end"] + 1)
