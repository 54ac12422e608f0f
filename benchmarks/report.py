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


def row(figure: str, ours: float, peers: Mapping[str, float] | None = None, unit: str = "s") -> None:
    others = ", ".join(f"{name} {_shown(value, unit)}" for name, value in (peers or {}).items())
    ratio = ""
    if peers:
        best = max(peers.values()) if unit == "/s" else min(peers.values())
        ratio = f"{ours / best:.2f} of it" if unit == "MB" else f"{ours / best if unit == '/s' else best / ours:.1f}x"
    print(f"| {figure} | {_shown(ours, unit)} | {others} | {ratio} |", flush=True)


def _shown(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
