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

from rpc_server.artifacts.manifest_json import without_parents
from rpc_server.compare.tool_output import Resource, ToolOutput
from rpc_server.manifest.selection.changes import comparable_config
from rpc_server.manifest.selection.state import is_before_1_12

_COMPILED_TYPES = frozenset({"model", "snapshot", "analysis", "test", "operation"})
# These say when and where a tool ran, or are compared in another way.
_PER_RUN_FIELDS = frozenset(
    {
        "created_at",
        "build_path",
        "root_path",
        "compiled_path",
        "compiled",
        "compiled_code",
        "extra_ctes",
        "extra_ctes_injected",
    }
)
_UNORDERED_FIELDS = frozenset(
    {"parents", "parent_map", "child_map", "macros", "refs", "sources", "primary_key", "doc_blocks"}
)
# What is compared with a dbt older than 1.12, which writes other fields in other ways.
_STABLE_FIELDS = ("relation_name", "database", "schema", "alias", "parents", "config.")
_DIFF_LINES = 12
_LINE_WIDTH = 200
# A line comment is one token, since where it ends matters. Quoted text keeps its white space.
_TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|\w+|\S""", re.DOTALL)
_CLOCK = re.compile(r"(\d{4}-\d\d-\d\d)[ T]\d\d:\d\d:\d\d(?:\.\d+)?")


class Agreement(enum.Enum):
    """How the two tools' results for a node compare."""

    EQUAL = "equal"
    DIFFERENT = "different"
    RUN_DEPENDENT = "equal but for the time or id of the run"
    NOT_COMPARED = "equal as parsed, with no SQL from dbt to compare"


@dataclass(frozen=True)
class NodeComparison:
    """The agreement on one node, and the lines that explain it."""

    unique_id: str
    verdict: Agreement
    details: tuple[str, ...] = ()


class Comparison:
    """Compares dbt's output with ours."""

    def __init__(self, theirs: ToolOutput, ours: ToolOutput) -> None:
        self._theirs = theirs
        self._ours = ours
        self._ids = [side.invocation_id for side in (theirs, ours) if side.invocation_id]
        self._is_older = is_before_1_12(theirs.manifest.metadata)
        self._days = (theirs.started_at.date(), datetime.now().date())

    def outcomes(self) -> list[NodeComparison]:
        theirs, ours = self._theirs.resources, self._ours.resources
        return [self._outcome(name, theirs.get(name), ours.get(name)) for name in sorted(theirs.keys() | ours.keys())]

    def definition_outcomes(self) -> list[NodeComparison]:
        """Return the outcome for each macro, docs block and selector, and for the manifest's metadata."""
        theirs, ours = self._theirs.definitions, self._ours.definitions
        names = () if self._is_older else sorted(theirs.keys() | ours.keys())
        return [self._outcome(name, theirs.get(name), ours.get(name)) for name in names]

    def _outcome(self, unique_id: str, theirs: Resource | None, ours: Resource | None) -> NodeComparison:
        if theirs is None or ours is None or theirs.get("disabled") != ours.get("disabled"):
            presence = f"{_presence(theirs)} in dbt, {_presence(ours)} in rpc-server"
            return NodeComparison(unique_id, Agreement.DIFFERENT, (presence,))
        findings = [*self._parsed(unique_id, theirs, ours), *self._compiled(unique_id, theirs, ours)]
        run_dependent = any(verdict is Agreement.RUN_DEPENDENT for verdict, _ in findings)
        for side, name, other in ((self._theirs, "dbt", "rpc-server"), (self._ours, "rpc-server", "dbt")):
            if unique_id in side.modified and not run_dependent:
                findings.append(
                    (Agreement.DIFFERENT, f"{name} selects it as state:modified against {other}'s manifest")
                )
        verdicts = {verdict for verdict, _ in findings}
        worst = next((verdict for verdict in Agreement if verdict in verdicts), Agreement.EQUAL)
        return NodeComparison(unique_id, worst, tuple(detail for _, detail in findings))

    def _parsed(self, unique_id: str, theirs: Resource, ours: Resource) -> Iterator[tuple[Agreement, str]]:
        # Compiling adds to the macros that a node depends on, so those compare only if both sides did or neither.
        same_stage = theirs.get("compiled") == ours.get("compiled") and theirs.get("language") != "python"
        left, right = (
            _facts(unique_id, theirs, self._theirs, same_stage),
            _facts(unique_id, ours, self._ours, same_stage),
        )
        if self._is_older:
            left = {name: value for name, value in left.items() if name.startswith(_STABLE_FIELDS)}
            right = {name: value for name, value in right.items() if name in left}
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
        """Return the text without the runs' ids, and without times of day that fall within a day of either run."""
        for invocation_id in self._ids:
            text = text.replace(invocation_id, "<id>")
        near = {
            datetime.fromordinal(day.toordinal() + step).date().isoformat() for day in self._days for step in (-1, 0, 1)
        }
        return _CLOCK.sub(lambda match: "<now>" if match[1] in near else match[0], text)


def tokens(sql: str) -> list[str]:
    """Return tokens that are equal for two texts that differ only in white space that SQL ignores."""
    return ["".join(token.split()) if token.startswith(("--", "/*")) else token for token in _TOKEN.findall(sql)]


def _runs(node: Resource) -> bool:
    """Return whether dbt compiles the node. It skips a blank file, and a test that is off for want of its model."""
    return bool(
        not node.get("disabled") and node.get("raw_code", "").strip() and node.get("config", {}).get("enabled", True)
    )


def _presence(node: Resource | None) -> str:
    return "absent" if node is None else "disabled" if node.get("disabled") else "present"


def _facts(unique_id: str, node: Resource, side: ToolOutput, same_stage: bool) -> dict[str, str]:
    """Return every field as JSON text, by its path. A list whose order means nothing is sorted."""
    fields = {"parents": [], **{name: value for name, value in node.items() if name not in _PER_RUN_FIELDS}}
    depends_on = fields.pop("depends_on", None) or {}
    fields["parents"] = depends_on.get("nodes") or []
    for name in ("parent_map", "child_map"):
        fields[name] = (getattr(side.manifest, name) or {}).get(unique_id, [])
    if same_stage:
        fields["macros"] = [
            each for each in depends_on.get("macros") or () if each and each != unique_id and not side.is_built_in(each)
        ]
        fields["extra_ctes"] = [each["id"] for each in node.get("extra_ctes") or ()]
        package, _, path = (node.get("compiled_path") or "").partition("compiled/")[2].partition("/")
        fields["compiled_path"] = f"{package}/{without_parents(path)}"
    if "dimensions" in fields:
        # We leave this null out, because readers that hold to the published schema refuse the key.
        fields["dimensions"] = [{"datatype": None, **each} for each in fields["dimensions"]]
    if "unrendered_config" in fields:
        fields["unrendered_config"] = comparable_config(node)
    for name in _UNORDERED_FIELDS & fields.keys():
        fields[name] = sorted({_json(each): each for each in fields[name] or ()}.values(), key=_json)
    return dict(_flattened("", fields))


def _flattened(prefix: str, fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if isinstance(value, dict) and value:
            yield from _flattened(f"{prefix}{name}.", value)
        else:
            yield f"{prefix}{name}", _json(value)


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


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
    """Yield the lines with `-` or `+` before them. Long lines are cut to the part around their first difference."""
    for sign, lines, others in (("-", removed, added), ("+", added, removed)):
        for line, other in zip(lines, chain(others, repeat("")), strict=False):
            start = sum(takewhile(bool, map(operator.eq, line, other)))
            start = start - _LINE_WIDTH // 4 if start > _LINE_WIDTH // 2 and len(line) > _LINE_WIDTH else 0
            end = start + _LINE_WIDTH
            yield f"  {sign} {'...' * (start > 0)}{line[start:end]}{'...' * (len(line) > end)}"
