"""Databricks SQL as text."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from rpc_server.adapters.dialect import BACKTICKS, DOLLAR_QUOTES, RAW_STRINGS, VALUE_TYPES, Dialect, escaped
from rpc_server.adapters.effects import Effect, EffectRules
from rpc_server.adapters.sqltext import Statement

_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\0": "\\u0000"})


_CATALOG_ONLY = re.compile(
    r"(?:insert|merge|update|delete|with|from|truncate|copy|alter|drop|comment|grant|revoke|optimize|vacuum|analyze"
    r"|create\s+(?:or\s+replace\s+)?(?:table|view|schema|database))\b"
)


class StatementEffect(NamedTuple):
    """What a connection needs to know of a statement: whether it may be sent twice, and whether it leaves state."""

    text: str
    writes: bool
    changes_session: bool

    @classmethod
    def of(cls, statement: Statement) -> StatementEffect:
        if statement.effect is Effect.READ:
            return cls(statement.text, writes=False, changes_session=False)
        writes = statement.effect not in (Effect.SETTING, Effect.TEMPORARY_OBJECT)
        return cls(statement.text, writes, not _CATALOG_ONLY.match(DATABRICKS.code_only(statement.text).lstrip()))


def literal(text: str) -> str:
    """Return `text` as a string constant.

    Two quotes in a row would join two strings here, and Spark replaces `${name}` even inside a string.
    """
    return "'" + text.translate(_ESCAPES).replace("${", "\\u0024{") + "'"


DATABRICKS = Dialect(
    "databricks",
    quote_character="`",
    max_identifier_length=255,
    as_text="cast({} as string)",
    line_comment=r"--(?:\\\n|[^\n\r])*",  # A backslash carries a comment over to the next line.
    quoted_text=(RAW_STRINGS, escaped("'"), escaped('"'), BACKTICKS, DOLLAR_QUOTES),
    block_start=r"(?:\w+\s*:\s*)?begin\b(?!\s*(?:transaction\b|$))",
    literal=literal,
    effects=EffectRules(
        reads=r"(?:select|with|values|table|from|show|desc|describe|list)\b",
        settings=r"(?:use|reset|declare|set(?!\s+tag\b))\b",
        writing_functions=r"http_request|(?:try_)?reflect|java_method",
        # Spark puts a setting's text in the place of `${name}` before it reads the statement.
        side_effects=r"\$\{",
    ),
    implicit_names=frozenset({"_metadata", "_rescued_data", "grouping__id", "session", "system"}),
    names_by_text=True,
    trailing_commas=False,
    value_types={**VALUE_TYPES, "text": "string", "integer": "bigint", "number": "double", "datetime": "timestamp"},
)


def pairs(values: Mapping[str, str]) -> str:
    """Return the bracketed list that tags, properties and options are given in."""
    return "(" + ", ".join(f"{literal(key)} = {literal(value)}" for key, value in values.items()) + ")"


def is_same_query(stored: str, query: str) -> bool:
    """Return whether the catalog's text of a view is `query`, with or without brackets around it."""
    stored = stored.strip()
    return trimmed(query).strip() in (stored, stored.removeprefix("(").removesuffix(")").strip())


def trimmed(query: str) -> str:
    """Return the query without a final semicolon, which dbt-databricks allows."""
    return query.strip().removesuffix(";")
