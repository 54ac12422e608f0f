"""Databricks SQL as text: writing literals, and telling what a statement may change before it is sent."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from rpc_server.adapters.dialect import BACKTICKS, DOLLAR_QUOTES, RAW_STRINGS, VALUE_TYPES, Dialect, escaped

_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\0": "\\u0000"})
_QUERY = re.compile(r"(?:select|with|values|table|from|show|desc|describe|explain|list)\b")
_CHANGES_ROWS = re.compile(r"\b(?:insert\s+(?:into|overwrite)|merge\s+(?:into|with)|delete\s+from)\b|\)\s*update\s")
_SESSION_ONLY = re.compile(
    r"(?:use|reset|declare|set(?!\s+tag\b)|create\s+(?:or\s+replace\s+)?temp(?:orary)?\s+(?:view|function))\b"
)
_CATALOG_ONLY = re.compile(
    r"(?:insert|merge|update|delete|with|from|truncate|copy|alter|drop|comment|grant|revoke|optimize|vacuum|analyze"
    r"|create\s+(?:or\s+replace\s+)?(?:table|view|schema|database))\b"
)


class StatementEffect(NamedTuple):
    """One statement. What is not known to be harmless counts as a write, and as a change to the session."""

    text: str
    writes: bool
    changes_session: bool


def commands(script: str) -> list[StatementEffect]:
    """The warehouse takes one statement at a time. A `begin ... end` block is one, whatever it holds."""
    return [
        _command(each.text, DATABRICKS.code_only(each.text).lstrip("( \t\r\n")) for each in DATABRICKS.split(script)
    ]


def _command(text: str, code: str) -> StatementEffect:
    if _QUERY.match(code) and not _CHANGES_ROWS.search(code):
        return StatementEffect(text, writes=False, changes_session=False)
    return StatementEffect(text, writes=not _SESSION_ONLY.match(code), changes_session=not _CATALOG_ONLY.match(code))


def literal(text: str) -> str:
    """Two quotes in a row would join two strings here, and Spark replaces `${name}` even inside a string."""
    return "'" + text.translate(_ESCAPES).replace("${", "\\u0024{") + "'"


DATABRICKS = Dialect(
    "databricks",
    quote_character="`",
    max_identifier_length=255,
    line_comment=r"--(?:\\\n|[^\n\r])*",  # A backslash carries a comment over to the next line.
    quoted_text=(RAW_STRINGS, escaped("'"), escaped('"'), BACKTICKS, DOLLAR_QUOTES),
    block_start=r"(?:\w+\s*:\s*)?begin\b(?!\s*(?:transaction\b|$))",
    literal=literal,
    value_types={**VALUE_TYPES, "text": "string", "integer": "bigint", "number": "double", "datetime": "timestamp"},
)


def pairs(values: Mapping[str, str]) -> str:
    """The bracketed list that tags, properties and options are given in."""
    return "(" + ", ".join(f"{literal(key)} = {literal(value)}" for key, value in values.items()) + ")"


def trimmed(query: str) -> str:
    """dbt-databricks lets a model end in a semicolon."""
    return query.strip().removesuffix(";")
