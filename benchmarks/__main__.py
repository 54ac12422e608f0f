"""Runs the benchmark's parts and prints a Markdown table."""

from __future__ import annotations

import argparse
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks import (
    building,
    checking,
    cloud,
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
from benchmarks.report import HEADER
from benchmarks.run import Run
from tests.support.postgres import Cluster

PARTS = {
    "small": partial(interactive.report, models=20),
    "large": partial(interactive.report, models=2_000),
    "huge": partial(interactive.report, models=20_000, with_peers=False),
    "commands": commands.report,
    "build": building.build,
    "floor": building.build_beside_floor,
    "seed": building.seed,
    "join": outside_join.report,
    "duckdb": duckdb_preview.report,
    "frames": frames.report,
    "check": checking.report,
    "lsp": language_server.report,
    "lint": doors.lint,
    "mcp": doors.mcp_tools,
    "diff": doors.diff,
    "docs": doors.docs_site,
    "snowflake": cloud.snowflake,
    "bigquery": cloud.bigquery,
    "methods": methods.report,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--project", type=Path, help="time a full compile of this project instead")
    parser.add_argument("--no-peers", action="store_true", help="leave out the other tools, for tuning")
    parser.add_argument("--rounds", type=int, default=5, help="samples of each contestant (default: %(default)s)")
    parser.add_argument("--dbt", nargs="*", default=DBT_VERSIONS, help="the versions of dbt to time on --project")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    if args.parts != ["methods"]:
        print(HEADER)
    own = args.project and [partial(building.own_project, project=args.project.resolve(), versions=args.dbt)]
    for part in own or [each for name, each in PARTS.items() if name in (args.parts or PARTS)]:
        with tempfile.TemporaryDirectory() as scratch, closing(Cluster()) as cluster:
            part(Run(Path(scratch), cluster, args.rounds, not args.no_peers))


main()
