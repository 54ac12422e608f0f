"""`rpc-dbt` beside dbt-core, as whole processes, each with its own caches warm."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.building import duckdb_output
from benchmarks.generate import model_name, write_project
from benchmarks.peers import time_command, time_dbt
from benchmarks.report import Figures, in_turns, row

RPC_DBT = Path(sys.executable).with_name("rpc-dbt")
# By the number of models. The first command also warms the caches.
COMMANDS = {2_000: ("parse", "ls", "compile -s MODEL"), 20: ("build", "show -s MODEL")}


def report(folder: Path, with_dbt: bool, rounds: int) -> None:
    timers = {"rpc-dbt": partial(time_command, RPC_DBT)} | ({"dbt": time_dbt} if with_dbt else {})
    for models, lines in COMMANDS.items():
        contestants = {}
        for name, timer in timers.items():
            project = write_project(folder / f"{name}-{models}", models, duckdb_output())
            timer(project, lines[0])
            contestants[name] = partial(_time_each, timer, project, models)
        for line, samples in in_turns(contestants, rounds).items():
            row(f"`rpc-dbt {line}`, {models:,} models, DuckDB", samples.pop("rpc-dbt"), samples)


def _time_each(timer: Callable[..., float], project: Path, models: int) -> Figures:
    model = model_name(models - 1, models)
    return {line: timer(project, *line.replace("MODEL", model).split()) for line in COMMANDS[models]}
