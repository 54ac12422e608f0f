"""Finds comparisons that DuckDB binds, and that then fail at the first row: `day = 5`, or `amount > 'ten'`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

import duckdb
import msgspec

from rpc_server.adapters.describing import Fault, Refusal

_NUMBER = re.compile(r"U?(?:TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL|FLOAT|DOUBLE")
_TEMPORAL = re.compile(r"DATE|TIME")
_TEMPORAL_WORDS = frozenset({"current_date", "current_timestamp", "now", "today", "date", "timestamp"})
# An operator, then the string or the word on its right.
_OPERATOR = re.compile(r"(?:(?P<equality>!?=|<>| in\b)|[<>]=?)[\s(]*(?:'(?P<text>[^']*)|(?:\w+\.)?\"?(?P<word>\w*))")
# Matched against reversed text, since a search for a pattern that ends at the operator tries every start.
_LAST_WORD = re.compile(r"[\s\")]*(\w+)")
# How far before an operator its left side is looked for.
_REACH = 80
_PLAN = "select json_serialize_plan(?, skip_null := true, skip_empty := true, skip_default := true)"


def note_columns(columns: Mapping[str, str], known: dict[str, bool]) -> None:
    """Add to `known` the lower-case names of the columns that are no text, with True for a date or a time."""
    for name, type_ in columns.items():
        if _TEMPORAL.match(type_.upper()):
            known[name.lower()] = True
        elif _NUMBER.match(type_.upper()) or type_.upper() == "BOOLEAN":
            known.setdefault(name.lower(), False)


def impossible_comparison(sql: str, known: Mapping[str, bool], connection: duckdb.DuckDBPyConnection) -> Refusal | None:
    """Return the refusal of a query that binds, if one of its comparisons needs a cast that cannot succeed."""
    # The plan costs more than the binding, so it is read only if the text gives cause.
    if not (suspects := list(_suspects(sql.lower(), known))):
        return None
    [(plan,)] = connection.execute(_PLAN, [sql]).fetchall()
    for operand in _operands(msgspec.json.decode(plan)):
        if operand.get("type") != "OPERATOR_CAST" or operand.get("function_data", operand).get("try_cast"):
            continue
        value = operand.get("child") or operand["children"][0]
        constant = value.get("value", {})
        given, wanted = (
            (value.get("return_type") or constant.get("type", {})).get("id", ""),
            operand["return_type"]["id"],
        )
        if _NUMBER.fullmatch(given) and _TEMPORAL.match(wanted):
            message = f"Cannot compare values of type {given} and type {wanted}"
        elif given == "VARCHAR" and "value" in constant and not _converts(constant["value"], wanted, connection):
            message = f"Cannot compare a value of type {wanted} with the text '{constant['value']}'"
        else:
            continue
        word = str(constant.get("value", value.get("alias"))).lower()
        return Refusal(Fault.TYPES, message, next((at for at, sides in suspects if word in sides), suspects[0][0]))
    return None


def _suspects(text: str, known: Mapping[str, bool]) -> Iterator[tuple[int, tuple[str, str]]]:
    """Yield the offset and the two sides of each comparison that may be of these kinds, going by its words."""
    for operator in _OPERATOR.finditer(text):
        start = operator.start()
        if left := _LAST_WORD.match(text[max(start - _REACH, 0) : start][::-1]):
            sides = left[1][::-1], operator["text"] or operator["word"] or ""
            if operator["text"] is not None:
                suspect = sides[0] in known
            else:
                suspect = bool(operator["equality"]) and any(
                    known.get(each) or each in _TEMPORAL_WORDS for each in sides
                )
            if suspect:
                yield start - left.end(), sides


def _converts(text: str, type_: str, connection: duckdb.DuckDBPyConnection) -> bool:
    """Whether text converts to a type. True for the types that a plan does not spell out whole, such as an enum."""
    if not (_NUMBER.fullmatch(type_) or type_ in ("DATE", "TIME", "TIMESTAMP", "BOOLEAN")):
        return True
    query = f"select try_cast(? as {'DOUBLE' if type_ == 'DECIMAL' else type_}) is not null"
    return bool(connection.execute(query, [text]).fetchall()[0][0])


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
