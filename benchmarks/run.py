"""What every part of the benchmark is given: scratch folders, databases, and the way to take and print samples."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.generate import write_project
from benchmarks.report import Figures, in_turns, row
from tests.support.postgres import Cluster

# Of a small project and a large one, in models.
SIZES = (20, 2_000)

# One output of a profile.
Output = dict[str, Any]
Contestant = Callable[[], Figures]


def duckdb_output() -> Output:
    return {"type": "duckdb", "path": "bench.duckdb", "threads": 2}


@dataclass(frozen=True)
class Run:
    scratch: Path
    cluster: Cluster
    rounds: int
    with_peers: bool

    @property
    def engines(self) -> dict[str, Callable[[], Output]]:
        """What makes an empty database, by the engine's name."""
        return {"DuckDB": duckdb_output, "PostgreSQL": self.cluster.create_database}

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def project(self, models: int, output: Output | None = None, extra: dict[str, str] | None = None) -> Path:
        """Write the generated project into a new folder, by default for DuckDB."""
        return write_project(self.folder(), models, output or duckdb_output(), extra)

    def contest(
        self, label: str, ours: Contestant, peers: Mapping[str, Contestant] | None = None, *, floor: bool = False
    ) -> None:
        """Measure the contestants in turns, and print a row for each of our figures.

        A `floor` is the least that the job could take, so it is measured even when peers are left out.
        """
        contestants = {"": ours, **(peers if peers and (floor or self.with_peers) else {})}
        for figure, samples in in_turns(contestants, self.rounds).items():
            row(f"{figure}, {label}", samples.pop(""), samples, floor=floor)
