"""`rpc-dbt` beside dbt-core, as whole processes, each with its own caches warm."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from benchmarks.generate import model_name
from benchmarks.peers import time_command, time_dbt
from benchmarks.report import Figures
from benchmarks.run import Contestant, Output, Run, duckdb_output

RPC_DBT = Path(sys.executable).with_name("rpc-dbt")

# Runs a command in a project, and returns its seconds.
Timer = Callable[..., float]


def report(run: Run) -> None:
    commands = {2_000: ("parse", "ls", "compile -s MODEL"), 20: ("build", "show -s MODEL", "docs generate")}
    beside_dbt(run, "DuckDB", duckdb_output, {"dbt 1.12": time_dbt}, commands)


def beside_dbt(
    run: Run,
    engine: str,
    new_output: Callable[[], Output],
    peers: Mapping[str, Timer],
    commands: Mapping[int, Sequence[str]],
) -> None:
    """Time `commands`, which are listed by the project's number of models."""

    def contestant(timer: Timer, models: int) -> Contestant:
        timer(project := run.project(models, new_output()), "parse")
        return partial(_time_each, partial(timer, project), commands[models], model_name(models - 1, models))

    for models in commands:
        theirs = {name: contestant(timer, models) for name, timer in peers.items() if run.with_peers}
        run.contest(f"{models:,} models, {engine}", contestant(partial(time_command, RPC_DBT), models), theirs)


def _time_each(timer: Timer, lines: Sequence[str], model: str) -> Figures:
    return {f"`rpc-dbt {line}`": timer(*line.replace("MODEL", model).split()) for line in lines}
