"""Joins a large outside PostgreSQL table with a DuckDB model. The yardstick is psql copying the same rows out."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import NamedTuple

from benchmarks.report import median_seconds, row
from benchmarks.servers import Ours
from tests.support.outside import OutsidePostgres, database
from tests.support.postgres import Cluster, find_binaries
from tests.support.server import write_project

ROWS = 1_000_000
TABLE = """
    create table events as
    select n::bigint as id, n % 1000 as customer_id, (n % 100000 / 100.0)::numeric(12, 2) as amount,
        timestamp '2024-01-01' + n * interval '1 second' as happened_at, md5(n::text) as note
    from generate_series(1, {rows}) n"""
MODEL = "{{ config(materialized='table') }} select range as customer_id, range % 10 as segment from range(1000)"
# It names every column and has no filter, so nothing can be left at the source.
JOIN = """
    select segment, count(*), sum(id), sum(amount), max(happened_at), max(note)
    from {{ source('shop', 'events') }} join {{ ref('customers') }} using (customer_id) group by 1"""


class Figures(NamedTuple):
    join_seconds: float
    psql_seconds: float
    #: The most that the server ever held.
    peak_megabytes: float


def measure(folder: Path, cluster: Cluster, rows: int = ROWS, times: int = 5) -> Figures:
    remote = OutsidePostgres(cluster, TABLE.format(rows=rows))
    remote.run("vacuum analyze")
    write_project(folder, {"databases/shop.yml": database("shop", remote.url), "models/customers.sql": MODEL})
    copy = [
        find_binaries() / "psql",
        "-Xq",
        remote.url,
        "-c",
        "copy events to stdout (format csv)",
        "-o",
        folder / "out",
    ]
    with Ours(folder) as server:
        server.task("run")

        def join(_: int) -> None:
            if (
                sum(each[1] for each in json.loads(server.sql("run_sql", JOIN))["result"]["data"]["table"]["rows"])
                != rows
            ):
                raise RuntimeError("The join lost rows.")

        ours = median_seconds(join, times, warm_up=1)
        theirs = median_seconds(lambda _: subprocess.run(copy, check=True), times, warm_up=1)
        return Figures(ours, theirs, server.peak_megabytes())


def report(folder: Path, cluster: Cluster) -> None:
    """Four times the rows shows whether memory grows with them."""
    for rows, times in ((ROWS, 5), (4 * ROWS, 1)):
        figures = measure(folder / str(rows), cluster, rows, times)
        row(f"Join with {rows:,} outside rows", figures.join_seconds, {"psql, copying only": figures.psql_seconds})
        row(f"Peak memory of that join, {rows:,} rows", figures.peak_megabytes, unit="MB")
