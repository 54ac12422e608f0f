"""What `check`, diagnostics and completion take on a project that has not been built."""

from __future__ import annotations

import os
import random
import shutil
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

import msgspec

from benchmarks.interactive import fresh_copy
from benchmarks.report import Figures, p95, seconds
from benchmarks.run import SIZES, Run
from benchmarks.servers import OUR_COMMAND, Ours

KEYSTROKES = 100
SAVES = 20


def report(run: Run) -> None:
    for engine, new_output in run.engines.items():
        for models in SIZES:
            run.contest(f"{models:,} models, {engine}", partial(_measure, run.project(models, new_output())))


def _measure(project: Path) -> Figures:
    cold = fresh_copy(project)
    command = [OUR_COMMAND, "check", "--project-dir", cold, "--profiles-dir", cold]
    figures = {
        "Launch and `check`, no cache": seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    }
    shutil.rmtree(cold / "target", ignore_errors=True)
    with Ours(cold) as server:
        server.wait_until_ready()
        return figures | _while_editing(server)


def _while_editing(server: Ours) -> Figures:
    chance = random.Random(1)
    files = sorted(server.project.glob("models/*/*/*.sql"))

    def diagnose(file: Path) -> float:
        """Every second text has a mistake, which takes longer to explain."""
        text = file.read_text().replace(
            "a.status,", chance.choice(["a.status,", "a.statu,"]) + " " * chance.randrange(99)
        )
        return seconds(lambda: server.call("check_sql", sql=text, model=file.stem))

    def complete(file: Path) -> float:
        before, _, after = file.read_text().partition("a.status,")
        place = {"line": before.count("\n") + 1, "column": 7}
        return seconds(lambda: server.call("complete", sql=f"{before}a.{after}", model=file.stem, **place))

    def save(file: Path) -> Path:
        """Add a column to a model, and return a model that reads it. The next request waits for the reload."""
        child = next((each for each in files if f"'{file.stem}'" in each.read_text()), file)
        file.write_text(file.read_text().replace("a.status,", f"a.status, 1 as added_{time.time_ns()},", 1))
        server.call("reload")
        return child

    staging = [file for file in files if f"{os.sep}staging{os.sep}" in str(file)]
    figures = {}
    # A model that is picked at random has seldom been seen before, and neither have its parents.
    for name, ask in (("`check_sql`", diagnose), ("`complete`", complete)):
        figures[f"{name}, 95th percentile"] = p95([ask(chance.choice(files)) for _ in range(KEYSTROKES)])
        firsts = [ask(save(chance.choice(staging))) for _ in range(SAVES)]
        figures[f"{name}, first after a parent is saved, 95th percentile"] = p95(firsts)
    server.call("check")
    checks = []
    for file in chance.sample(staging, 5):
        text = file.read_text()
        file.write_text(text.replace("a.status,", "a.status as state,", 1))
        started = time.perf_counter()
        server.call("reload")
        answer = msgspec.json.decode(server.call("check"))
        checks.append(time.perf_counter() - started)
        assert answer["result"]["data"]["diagnostics"], "The renamed column went unnoticed."
        file.write_text(text)
    figures["`check` after a column is renamed, the reload included"] = statistics.median(checks)
    return figures
