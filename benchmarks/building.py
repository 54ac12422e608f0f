"""Whole commands beside dbt-core, each timed from launch, with no cache and an empty warehouse."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import floor
from benchmarks.generate import write_project
from benchmarks.peers import time_dbt
from benchmarks.report import Figures, in_turns, row, seconds
from benchmarks.servers import Ours
from rpc_server import Workspace

NewOutput = Callable[[], dict[str, Any]]


def duckdb_output() -> dict[str, Any]:
    return {"type": "duckdb", "path": "bench.duckdb", "threads": 2}


def build(folder: Path, engine: str, new_output: NewOutput, models: int = 200) -> None:
    ours, _ = _time_ours(write_project(folder / "ours", models, new_output()), "build")
    theirs = time_dbt(write_project(folder / "dbt", models, new_output()), "build")
    row(f"Launch and `build`, {models} models with tests, {engine}", ours, {"dbt build": theirs})


def build_beside_floor(folder: Path, engine: str, new_output: NewOutput, models: int = 2_000) -> None:
    """Time `build` on a server that is ready, beside the same statements sent bare. Each starts from the seeds."""
    recorded, output = new_output(), new_output()
    waves = floor.recorded_build(write_project(folder / "recorded", models, recorded))
    if "dbname" in output:
        names = recorded["dbname"], output["dbname"]
        waves = [[[sql.replace(*names) for sql in node] for node in wave] for wave in waves]
    with Workspace.open(project := write_project(folder / "bare", models, output), watch=False) as workspace:
        workspace.seed()
    bare = floor.time_bare(waves, project, output)
    with Ours(write_project(folder / "served", models, new_output())) as server:
        server.wait_until_ready()
        server.task("seed")
        ours = seconds(lambda: server.task("build", exclude_resource_types="seed"))
    row(f"`build`, {models:,} models with tests, {engine}", ours, {"the same statements sent bare": bare})


def seed(folder: Path, engine: str, new_output: NewOutput, rows: int = 1_000_000) -> None:
    def project(name: str, count: int) -> Path:
        with (write_project(folder / name, 3, new_output()) / "seeds" / "raw_events.csv").open("w") as file:
            file.write("id,amount,status,created_at\n")
            file.writelines(f"{n},{n % 9973 / 100},status {n % 7},2024-01-{n % 28 + 1:02}\n" for n in range(count))
        return folder / name

    ours, peak = _time_ours(project("ours", rows), "seed")
    row(f"Launch and `seed`, {rows:,} rows, {engine}", ours, {"dbt seed": time_dbt(project("dbt", rows), "seed")})
    row(f"Peak memory of that seed, {engine}", peak, unit="MB")
    row(f"The same with {4 * rows:,} rows, {engine}", _time_ours(project("larger", 4 * rows), "seed")[1], unit="MB")


def own_project(project: Path, versions: Sequence[str], rounds: int) -> None:
    """Time a full compile of any dbt project that has its profiles.yml beside it. Its target folder is deleted."""

    def ours() -> float:
        with Ours(project) as server:
            elapsed = server.timed(server.wait_until_on_disk, server.launched)
        (project / "server.log").unlink()
        return elapsed

    def cold(measure: Callable[[], float]) -> Figures:
        shutil.rmtree(project / "target", ignore_errors=True)
        return {"": measure()}

    peers = {f"dbt {each}": partial(time_dbt, project, "compile", version=each) for each in versions}
    samples = in_turns({name: partial(cold, each) for name, each in {Ours.name: ours, **peers}.items()}, rounds)[""]
    row(f"Launch to full compile, no cache, {project.name}", samples.pop(Ours.name), samples)


def _time_ours(project: Path, method: str) -> tuple[float, float]:
    with Ours(project) as server:
        server.task(method)
        elapsed = time.perf_counter() - server.launched
        return elapsed, server.peak_megabytes()
