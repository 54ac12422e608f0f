"""Finds a number that is tested for equality with a date. DuckDB binds that, and fails at the first row."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import duckdb
import msgspec

from rpc_server.adapters.describing import Fault, Refusal

_TEMPORAL_VALUES = frozenset({"current_date", "current_timestamp", "now", "today", "date", "timestamp"})
_EQUALS = re.compile(r"(?:=|<>| in\b)[\s(]*(?:\w+\.)?\"?(\w*)")
_LAST_WORD = re.compile(r"\b(\w+)[\s\")!]*$")
# How far before an equals sign its left side is looked for.
_REACH = 80
_NUMBER = re.compile(r"U?(?:TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL|FLOAT|DOUBLE")
_PLAN = "select json_serialize_plan(?, skip_null := true, skip_empty := true, skip_default := true)"


def impossible_comparison(sql: str, columns: frozenset[str], connection: duckdb.DuckDBPyConnection) -> Refusal | None:
    """Return the refusal of a query that binds, if one of its comparisons casts a number to a date or a time.

    `columns` has the names of the columns that may hold one, in lower case.
    """
    text = sql.lower()
    temporal = _TEMPORAL_VALUES | columns
    # The plan costs more than the binding, so it is read only if a date stands beside an equals sign.
    sides = (
        (_LAST_WORD.search(text, max(sign.start() - _REACH, 0), sign.start()), sign[1])
        for sign in _EQUALS.finditer(text)
    )
    suspects = [
        (left.start(), (left[1], right)) for left, right in sides if left and (left[1] in temporal or right in temporal)
    ]
    if not suspects:
        return None
    [(plan,)] = connection.execute(_PLAN, [sql]).fetchall()
    for operand in _operands(msgspec.json.decode(plan)):
        if operand.get("type") == "OPERATOR_CAST" and not operand.get("function_data", operand).get("try_cast"):
            value = operand.get("child") or operand["children"][0]
            given = value.get("return_type") or value.get("value", {}).get("type", {})
            number, wanted = given.get("id", ""), operand["return_type"]["id"]
            if _NUMBER.fullmatch(number) and wanted.startswith(("DATE", "TIME")):
                name = str(value.get("alias") or value.get("value", {}).get("value")).lower()
                offset = next((start for start, words in suspects if name in words), suspects[0][0])
                return Refusal(Fault.TYPES, f"Cannot compare values of type {number} and type {wanted}", offset)
    return None


def _operands(plan: Any) -> Iterator[dict[str, Any]]:
    """Yield the sides of each comparison and join condition."""
    pending = [plan]
    while pending:
        if isinstance(node := pending.pop(), list):
            pending += node
        elif isinstance(node, dict):
            if str(node.get("comparison") or node.get("type")).startswith("COMPARE_"):
                yield from (each for each in (node.get("left"), node.get("right"), *node.get("children", ())) if each)
            pending += node.values()
