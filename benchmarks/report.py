"""Taking figures, and printing them as a Markdown table."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Mapping

HEADER = "| Figure | rpc-server | Peers | Ratio to the best |\n| --- | --: | --- | --: |"


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def median_seconds(action: Callable[[int], object], times: int, warm_up: int = 3) -> float:
    """`action` gets a new number each time, to make its SQL from."""
    samples = [seconds(lambda number=number: action(number)) for number in range(warm_up + times)]
    return statistics.median(samples[warm_up:])


def median_within(action: Callable[[int], object], budget: float = 1.0) -> float:
    """For calls of any length: one to warm up, then three or more, until the budget of seconds is spent."""
    action(0)
    samples: list[float] = []
    while len(samples) < 3 or (sum(samples) < budget and len(samples) < 300):
        samples.append(seconds(lambda: action(len(samples) + 1)))
    return statistics.median(samples)


def row(figure: str, ours: float, peers: Mapping[str, float] | None = None, unit: str = "s") -> None:
    others = ", ".join(f"{name} {_shown(value, unit)}" for name, value in (peers or {}).items())
    ratio = ""
    if peers:
        best = max(peers.values()) if unit == "/s" else min(peers.values())
        ratio = f"{ours / best:.2f} of it" if unit == "MB" else f"{ours / best if unit == '/s' else best / ours:.1f}x"
    print(f"| {figure} | {_shown(ours, unit)} | {others} | {ratio} |", flush=True)


def grid(title: str, columns: Mapping[str, Mapping[str, float]]) -> None:
    """A table of its own, of seconds. The rows are those that any column has."""
    print(f"\n| {title} | {' | '.join(columns)} |\n| --- |{' --: |' * len(columns)}")
    for figure in dict.fromkeys(figure for column in columns.values() for figure in column):
        cells = (_shown(column[figure], "s") if figure in column else "" for column in columns.values())
        print(f"| {figure} | {' | '.join(cells)} |", flush=True)


def _shown(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
