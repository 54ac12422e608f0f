"""Lets SQL write `accounts.id` after `from {{ source('crm', 'accounts') }}`, as it can for any other source."""

from __future__ import annotations

import re


def with_aliases(sql: str, name: str, table: str, dialect: str) -> str:
    """Give the temporary relation `name` the alias `table`, wherever it has none and a column is qualified so."""
    qualifier = re.search(rf"""(?<![\w.])(["`]?){re.escape(table)}\1(?=\s*\.)""", sql, re.IGNORECASE)
    if qualifier is None:
        return sql
    for end in sorted(_bare_uses(sql, name, table.casefold(), dialect), reverse=True):
        sql = f"{sql[:end]} as {qualifier[0]}{sql[end:]}"
    return sql


def _bare_uses(sql: str, name: str, alias: str, dialect: str) -> list[int]:
    """Return where each use of the table without an alias ends.

    One beside another relation of that name is left alone.
    """
    import sqlglot
    from sqlglot import exp

    try:
        trees = sqlglot.parse(sql, dialect, error_level=sqlglot.ErrorLevel.IMMEDIATE)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return []
    ends = []
    for use in (each for tree in filter(None, trees) for each in tree.find_all(exp.Table)):
        if use.name == name and not use.alias and (select := use.parent_select):
            qualifiers = {column.table.casefold() for column in select.find_all(exp.Column)}
            taken = {each.this.alias_or_name.casefold() for each in select.find_all(exp.From, exp.Join)}
            if alias in qualifiers - taken:
                ends.append(use.this.meta["end"] + 1)
    return ends
