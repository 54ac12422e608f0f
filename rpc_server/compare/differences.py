"""Compares the two sides node by node."""

from __future__ import annotations

import difflib
import enum
import json
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, repeat, takewhile
from typing import Any

from rpc_server.compare.tool_output import Resource, ToolOutput

_COMPILED_TYPES = frozenset({"model", "snapshot", "analysis", "test", "operation"})
_DIFF_LINES = 12
_LINE_WIDTH = 200
# A line comment is one token, since where it ends matters. Quoted text keeps its white space.
_TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|\w+|\S""", re.DOTALL)
_CLOCK = re.compile(r"(\d{4}-\d\d-\d\d)[ T]\d\d:\d\d:\d\d(?:\.\d+)?")


class Agreement(enum.Enum):
    EQUAL = "equal"
    DIFFERENT = "different"
    RUN_DEPENDENT = "equal but for the time or id of the run"
    NOT_COMPARED = "equal as parsed, with no SQL from dbt to compare"


@dataclass(frozen=True)
class NodeComparison:
    unique_id: str
    verdict: Agreement
    details: tuple[str, ...] = ()


class Comparison:
    def __init__(self, theirs: ToolOutput, ours: ToolOutput) -> None:
        self._theirs = theirs
        self._ours = ours
        self._ids = [side.invocation_id for side in (theirs, ours) if side.invocation_id]
        self._days = (theirs.started_at.date(), datetime.now().date())

    def outcomes(self) -> list[NodeComparison]:
        return [self._outcome(name) for name in sorted(self._theirs.resources.keys() | self._ours.resources.keys())]

    def _outcome(self, unique_id: str) -> NodeComparison:
        theirs, ours = self._theirs.resources.get(unique_id), self._ours.resources.get(unique_id)
        if theirs is None or ours is None or theirs.get("disabled") != ours.get("disabled"):
            presence = f"{_presence(theirs)} in dbt, {_presence(ours)} in rpc-server"
            return NodeComparison(unique_id, Agreement.DIFFERENT, (presence,))
        findings = [*self._parsed(theirs, ours), *self._compiled(unique_id, theirs, ours)]
        verdicts = {verdict for verdict, _ in findings}
        worst = next((verdict for verdict in Agreement if verdict in verdicts), Agreement.EQUAL)
        return NodeComparison(unique_id, worst, tuple(detail for _, detail in findings))

    def _parsed(self, theirs: Resource, ours: Resource) -> Iterator[tuple[Agreement, str]]:
        left, right = _facts(theirs), _facts(ours)
        for name in left | right:
            if left.get(name) != right.get(name):
                old, new = left.get(name, "(absent)"), right.get(name, "(absent)")
                verdict = Agreement.RUN_DEPENDENT if self._timeless(old) == self._timeless(new) else Agreement.DIFFERENT
                yield verdict, "\n".join([f"{name}:", *_changed_lines([old], [new])])

    def _compiled(self, unique_id: str, theirs: Resource, ours: Resource) -> Iterator[tuple[Agreement, str]]:
        if theirs.get("resource_type") not in _COMPILED_TYPES or not _runs(theirs):
            return
        # What dbt appends to a Python model is its own run-time support, not the project's code.
        field = "raw_code" if theirs.get("language") == "python" else "compiled_code"
        old, new = theirs.get(field), ours.get(field)
        our_error = self._ours.errors.get(unique_id, "something that it depends on is broken")
        if new is None and (old is not None or unique_id in self._theirs.compiled_apart):
            yield Agreement.DIFFERENT, f"dbt compiles it, and rpc-server does not: {our_error}"
        elif old is None and new is not None and unique_id in self._theirs.errors:
            yield Agreement.DIFFERENT, f"rpc-server compiles it, and dbt does not: {self._theirs.errors[unique_id]}"
        elif old is None:
            yield (
                Agreement.NOT_COMPARED,
                self._theirs.errors.get(unique_id, "dbt's manifest has no compiled SQL for it."),
            )
        elif new is not None and old != new and tokens(old) != tokens(new):
            same = tokens(self._timeless(old)) == tokens(self._timeless(new))
            yield Agreement.RUN_DEPENDENT if same else Agreement.DIFFERENT, f"compiled SQL:\n{_diff(old, new)}"

    def _timeless(self, text: str) -> str:
        """Without the runs' ids, and without times of day that fall within a day of either run."""
        for invocation_id in self._ids:
            text = text.replace(invocation_id, "<id>")
        near = {
            datetime.fromordinal(day.toordinal() + step).date().isoformat() for day in self._days for step in (-1, 0, 1)
        }
        return _CLOCK.sub(lambda match: "<now>" if match[1] in near else match[0], text)


def tokens(sql: str) -> list[str]:
    """Equal for two texts that differ only in white space that SQL ignores."""
    return ["".join(token.split()) if token.startswith(("--", "/*")) else token for token in _TOKEN.findall(sql)]


def _runs(node: Resource) -> bool:
    """dbt compiles neither a blank file nor a test that was switched off for want of its model."""
    return bool(node.get("raw_code", "").strip() and node.get("config", {}).get("enabled", True))


def _presence(node: Resource | None) -> str:
    return "absent" if node is None else "disabled" if node.get("disabled") else "present"


def _facts(node: Resource) -> dict[str, str]:
    facts: dict[str, Any] = {name: node.get(name) for name in ("relation_name", "database", "schema", "alias")}
    facts["parents"] = sorted(set((node.get("depends_on") or {}).get("nodes") or ()))
    facts |= {f"config.{name}": value for name, value in (node.get("config") or {}).items()}
    return {name: json.dumps(value, sort_keys=True, ensure_ascii=False) for name, value in facts.items()}


def _diff(old: str, new: str) -> str:
    sides = [[line.strip() for line in text.splitlines() if line.strip()] for text in (old, new)]
    # Lines are matched by their tokens, so that a change of spacing alone is not shown.
    left, right = ([tuple(tokens(line)) for line in side] for side in sides)
    matcher = difflib.SequenceMatcher(None, left, right)
    lines: list[str] = []
    for operation, start, end, new_start, new_end in matcher.get_opcodes():
        removed, added = sides[0][start:end], sides[1][new_start:new_end]
        if operation != "equal" and tokens("\n".join(removed)) != tokens("\n".join(added)):
            lines += _changed_lines(removed[: _DIFF_LINES // 2], added[: _DIFF_LINES // 2])
    shown = lines[:_DIFF_LINES] + ["  ..."] * (len(lines) > _DIFF_LINES)
    return "\n".join(shown) or "  (white space inside quotes)"


def _changed_lines(removed: list[str], added: list[str]) -> Iterator[str]:
    """Long lines are cut to the part around their first difference."""
    for sign, lines, others in (("-", removed, added), ("+", added, removed)):
        for line, other in zip(lines, chain(others, repeat("")), strict=False):
            start = sum(takewhile(bool, map(operator.eq, line, other)))
            start = start - _LINE_WIDTH // 4 if start > _LINE_WIDTH // 2 and len(line) > _LINE_WIDTH else 0
            end = start + _LINE_WIDTH
            yield f"  {sign} {'...' * (start > 0)}{line[start:end]}{'...' * (len(line) > end)}"
