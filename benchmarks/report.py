"""Taking figures, and printing them as a Markdown table."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Mapping, Sequence

HEADER = "| Figure | rpc-server | Peers | Ratio to the best |\n| --- | --: | --- | --: |"

Samples = Sequence[float]
Figures = dict[str, float]


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def median_seconds(action: Callable[[int], object], times: int, warm_up: int = 3) -> float:
    """`action` gets a new number each time, to make its SQL from."""
    samples = [seconds(lambda number=number: action(number)) for number in range(warm_up + times)]
    return statistics.median(samples[warm_up:])


def p95(samples: Samples) -> float:
    return statistics.quantiles(samples, n=20, method="inclusive")[-1]


def median_within(action: Callable[[int], object], budget: float = 1.0) -> float:
    """For calls of any length: one to warm up, then three or more, until the budget of seconds is spent."""
    action(0)
    samples: list[float] = []
    while len(samples) < 3 or (sum(samples) < budget and len(samples) < 300):
        samples.append(seconds(lambda: action(len(samples) + 1)))
    return statistics.median(samples)


def row(figure: str, ours: Samples, peers: Mapping[str, Samples], *, floor: bool = False) -> None:
    """Print one row: each contestant's median and range, and the ratio of our median to the best of the others."""
    unit = "MB" if "memory" in figure else "/s" if "Requests" in figure else "s"
    others = ", ".join(f"{name} {_spread(samples, unit)}" for name, samples in peers.items())
    ratio = ""
    if peers:
        share = statistics.median(ours) / (max if unit == "/s" else min)(map(statistics.median, peers.values()))
        ratio = f"{share:.2f} of it" if floor or unit == "MB" else f"{share if unit == '/s' else 1 / share:.3g}x"
    print(f"| {figure} | {_spread(ours, unit)} | {others} | {ratio} |", flush=True)


def in_turns(contestants: Mapping[str, Callable[[], Figures]], rounds: int) -> dict[str, dict[str, list[float]]]:
    """Measure each contestant once a round, so that a slow spell of the machine hits all alike.

    Return the samples by figure, and then by contestant.
    """
    samples: dict[str, dict[str, list[float]]] = {}
    for _ in range(rounds):
        for name, measure in contestants.items():
            for figure, value in measure().items():
                samples.setdefault(figure, {}).setdefault(name, []).append(value)
    return samples


def _spread(samples: Samples, unit: str) -> str:
    middle = statistics.median(samples)
    if len(samples) < 2:
        return _shown(middle, unit)
    scale = 1000 if unit == "s" and middle < 1 else 1
    return f"{_shown(middle, unit)} ({_number(min(samples) * scale)} to {_number(max(samples) * scale)})"


def grid(title: str, columns: Mapping[str, Mapping[str, float]]) -> None:
    """A table of its own, of seconds. The rows are those that any column has."""
    print(f"\n| {title} | {' | '.join(columns)} |\n| --- |{' --: |' * len(columns)}")
    for figure in dict.fromkeys(figure for column in columns.values() for figure in column):
        cells = (_shown(column[figure], "s") if figure in column else "" for column in columns.values())
        print(f"| {figure} | {' | '.join(cells)} |", flush=True)


def _shown(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{_number(value)} {unit}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
