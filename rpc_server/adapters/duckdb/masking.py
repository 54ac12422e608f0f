"""Masks credentials in the rows of SQL that asks DuckDB for the places where they are kept.

DuckDB runs inside the server, so `from duckdb_settings()` would show the profile's keys. Other rows are left alone:
a password that is a common word would change them.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import msgspec

from rpc_server.adapters.duckdb.json_rows import JSON_STRING
from rpc_server.adapters.results import Batch

_PLACES = (
    *("current_setting", "duckdb_settings", "pg_settings", "duckdb_databases", "database_list", "duckdb_logs"),
    *("profiles.y", "/proc/"),
)
_JSON_STRING = re.compile(JSON_STRING)

Mask = Callable[[str], str]


def may_show_credentials(sql: str) -> bool:
    text = sql.lower()
    return any(place in text for place in _PLACES)


def masked_json(text: bytes, mask: Mask) -> bytes:
    """Only strings are masked, so that the text stays JSON whatever a credential looks like."""

    def masked_string(match: re.Match[str]) -> str:
        return msgspec.json.encode(mask(msgspec.json.decode(match[0]))).decode()

    return _JSON_STRING.sub(masked_string, text.decode()).encode()


def masked_rows(batch: Batch, mask: Mask) -> Batch:
    return [_masked(row, mask) for row in batch]


def _masked(value: Any, mask: Mask) -> Any:
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, list | tuple):
        return type(value)(_masked(item, mask) for item in value)
    if isinstance(value, dict):
        return {key: _masked(item, mask) for key, item in value.items()}
    return value
