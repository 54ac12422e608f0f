"""Runs the benchmark's parts and prints Markdown tables."""

from __future__ import annotations

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks import (
    building,
    checking,
    commands,
    doors,
    duckdb_preview,
    frames,
    interactive,
    language_server,
    methods,
    outside_join,
)
from benchmarks.peers import DBT_VERSIONS
from benchmarks.report import HEADER, ROUNDS
from benchmarks.servers import DbtRpc
from tests.support.postgres import Cluster

PARTS = (
    *("small", "large", "huge", "commands", "build", "floor", "seed", "join", "duckdb", "frames"),
    *("lint", "check", "lsp", "mcp", "methods"),
)
MODELS = {"small": 20, "large": 2_000, "huge": 20_000}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--project", type=Path, help="time a full compile of this project instead")
    parser.add_argument("--no-peers", action="store_true", help="leave out the other servers, for tuning")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="samples of each contestant (default: %(default)s)")
    parser.add_argument("--dbt", nargs="*", default=DBT_VERSIONS, help="the versions of dbt to time on --project")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    if args.parts != ["methods"]:
        print(HEADER)
    if args.project:
        building.own_project(args.project.resolve(), args.dbt, args.rounds)
        return
    with tempfile.TemporaryDirectory() as scratch, closing(Cluster()) as cluster:
        for part in sorted(args.parts or PARTS, key=PARTS.index):
            _run(part, Path(scratch) / part, cluster, args.no_peers, args.rounds)


def _run(part: str, folder: Path, cluster: Cluster, no_peers: bool, rounds: int) -> None:
    if part in MODELS:
        project = interactive.prepared(folder, MODELS[part], cluster.create_database())
        interactive.beside_peers(project, MODELS[part], not no_peers and part != "huge", rounds)
    elif part == "commands":
        commands.report(folder, not no_peers, rounds)
    elif part == "duckdb":
        duckdb_preview.report(folder)
    elif part == "join":
        outside_join.report(folder, cluster)
    elif part == "lint":
        doors.lint(folder, not no_peers, rounds)
    elif part == "mcp":
        doors.mcp_tools(folder)
    elif part == "frames":
        frames.report(folder, cluster)
    elif part == "check":
        checking.report(folder / "DuckDB", "DuckDB", building.duckdb_output(), with_dbt=not no_peers)
        checking.report(folder / "PostgreSQL", "PostgreSQL", cluster.create_database(), with_dbt=not no_peers)
    elif part == "lsp":
        language_server.report(folder)
    elif part == "methods":
        methods.report(folder / "DuckDB", "DuckDB", building.duckdb_output, peer=None)
        methods.report(folder / "PostgreSQL", "PostgreSQL", cluster.create_database, None if no_peers else DbtRpc)
    else:
        measure = {"build": building.build, "floor": building.build_beside_floor, "seed": building.seed}[part]
        for engine, new_output in (("DuckDB", building.duckdb_output), ("PostgreSQL", cluster.create_database)):
            measure(folder / engine, engine, new_output)


main()
