"""Builds, seeds and full compiles, each with no cache and an empty warehouse."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks import floor
from benchmarks.commands import RPC_DBT
from benchmarks.interactive import FULL_COMPILE
from benchmarks.peers import time_command, time_dbt
from benchmarks.report import Figures, seconds
from benchmarks.run import Output, Run
from benchmarks.servers import Ours
from rpc_server import Workspace

COLD_COMMAND = "`rpc-dbt compile`, no cache"
BUILT_MODELS = 200
FLOOR_MODELS = 2_000
# dbt takes minutes to load the larger seed into PostgreSQL, so it loads only the smaller.
SEED_ROWS = (100_000, 1_000_000)


def build(run: Run) -> None:
    for engine, new_output in run.engines.items():
        _launch(run, "build", f"{BUILT_MODELS} models with tests, {engine}", BUILT_MODELS, new_output)


def seed(run: Run) -> None:
    for rows in SEED_ROWS:
        lines = (f"{n},{n % 9973 / 100},status {n % 7},2024-01-{n % 28 + 1:02}\n" for n in range(rows))
        files = {"seeds/raw_events.csv": "id,amount,status,created_at\n" + "".join(lines)}
        for engine, new_output in run.engines.items():
            _launch(run, "seed", f"{rows:,} rows, {engine}", 3, new_output, files, with_dbt=rows == SEED_ROWS[0])


def _launch(
    run: Run,
    method: str,
    label: str,
    models: int,
    new_output: Callable[[], Output],
    files: dict[str, str] | None = None,
    with_dbt: bool = True,
) -> None:
    figure = f"Launch and `{method}`"

    def ours() -> Figures:
        with Ours(run.project(models, new_output(), files)) as server:
            server.task(method)
            return {figure: time.perf_counter() - server.launched, "Peak memory of that": server.peak_megabytes()}

    def dbt() -> Figures:
        return {figure: time_dbt(run.project(models, new_output(), files), method)}

    run.contest(label, ours, {"dbt 1.12": dbt} if with_dbt else None)


def build_beside_floor(run: Run) -> None:
    """Time `build` on a server that is ready, beside the same statements sent bare. Each starts from the seeds."""
    for engine, new_output in run.engines.items():
        waves = floor.recorded_build(run.project(FLOOR_MODELS, recorded := new_output()))
        bare = {"the same statements sent bare": partial(_build_bare, run, new_output, waves, recorded)}
        run.contest(f"{FLOOR_MODELS:,} models with tests, {engine}", partial(_build, run, new_output), bare, floor=True)


def _build(run: Run, new_output: Callable[[], Output]) -> Figures:
    with Ours(run.project(FLOOR_MODELS, new_output())) as server:
        server.wait_until_ready()
        server.task("seed")
        return {"`build`": seconds(lambda: server.task("build", exclude_resource_types="seed"))}


def _build_bare(run: Run, new_output: Callable[[], Output], waves: floor.Waves, recorded: Output) -> Figures:
    if "dbname" in (output := new_output()):
        waves = [
            [[sql.replace(recorded["dbname"], output["dbname"]) for sql in node] for node in wave] for wave in waves
        ]
    with Workspace.open(project := run.project(FLOOR_MODELS, output), watch=False) as workspace:
        workspace.seed()
    return {"`build`": floor.time_bare(waves, project, output)}


def own_project(run: Run, project: Path, versions: Sequence[str]) -> None:
    """Time a full compile of any dbt project that has its profiles.yml beside it. Its target folder is deleted."""

    def server() -> float:
        with Ours(project) as running:
            elapsed = running.timed(running.wait_until_on_disk, running.launched)
        (project / "server.log").unlink()
        return elapsed

    def cold(measure: Callable[[], float]) -> float:
        shutil.rmtree(project / "target", ignore_errors=True)
        return measure()

    def ours() -> Figures:
        return {FULL_COMPILE: cold(server), COLD_COMMAND: cold(partial(time_command, RPC_DBT, project, "compile"))}

    def dbt(version: str) -> Figures:
        elapsed = cold(partial(time_dbt, project, "compile", version=version))
        return {FULL_COMPILE: elapsed, COLD_COMMAND: elapsed}

    run.contest(project.name, ours, {f"dbt {version}": partial(dbt, version) for version in versions})
