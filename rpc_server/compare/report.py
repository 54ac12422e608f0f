"""The comparison as text for a terminal."""

from __future__ import annotations

import math
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from rpc_server.compare.differences import Agreement, NodeComparison


def report(outcomes: list[NodeComparison], show: int, definitions: Sequence[NodeComparison] = ()) -> Iterator[str]:
    """Yield the lines: details first, so that the totals stay on the screen. `definitions` are macros and the like."""
    for verdict in (Agreement.NOT_COMPARED, Agreement.RUN_DEPENDENT, Agreement.DIFFERENT):
        group = [outcome for outcome in (*outcomes, *definitions) if outcome.verdict is verdict]
        if group:
            legend = "" if verdict is Agreement.NOT_COMPARED else " (- dbt, + rpc-server)"
            yield f"{verdict.value[0].upper()}{verdict.value[1:]}{legend}:"
            yield from _details(group, max(show, 0))
            yield ""
    yield from _counts([*outcomes, *definitions])
    yield from _totals(outcomes)
    if differing := sum(outcome.verdict is Agreement.DIFFERENT for outcome in definitions):
        yield f"{differing:,} other entries of the manifest differ."


def _details(group: list[NodeComparison], show: int) -> Iterator[str]:
    for outcome in group[:show]:
        yield f"  {outcome.unique_id}"
        for detail in outcome.details:
            brief = textwrap.shorten(detail, 240) if outcome.verdict is Agreement.NOT_COMPARED else detail
            yield textwrap.indent(brief, "    ")
    if len(group) > show:
        yield f"  ... and {len(group) - show} more. Pass --show {len(group)} to see them."


def _counts(outcomes: list[NodeComparison]) -> Iterator[str]:
    kinds = Counter(outcome.unique_id.partition(".")[0] for outcome in outcomes)
    equal = Counter(outcome.unique_id.partition(".")[0] for outcome in outcomes if outcome.verdict is Agreement.EQUAL)
    for kind, count in sorted(kinds.items()):
        yield f"{kind:<16}{equal[kind]:>7,} of {count:,}"


def _totals(outcomes: list[NodeComparison]) -> Iterator[str]:
    equal = sum(outcome.verdict is Agreement.EQUAL for outcome in outcomes)
    # Rounded down, so that 100% means all.
    share = math.floor(10_000 * equal / len(outcomes)) / 100 if outcomes else 100
    yield f"{equal:,} of {len(outcomes):,} nodes are equal ({share:g}%)."
    for verdict, count in Counter(outcome.verdict for outcome in outcomes).items():
        if verdict is not Agreement.EQUAL:
            yield f"{count:,} {verdict.value}."
