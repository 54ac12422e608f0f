"""Joins a large outside PostgreSQL table with a DuckDB model. The yardstick is psql copying the same rows out."""

from __future__ import annotations

import json
import subprocess

from benchmarks.report import seconds
from benchmarks.run import Run
from benchmarks.servers import Ours
from tests.support.outside import OutsidePostgres, database
from tests.support.postgres import find_binaries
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


def report(run: Run) -> None:
    """Four times the rows shows whether memory grows with them."""
    for rows in (ROWS, 4 * ROWS):
        _measure(run, rows)


def _measure(run: Run, rows: int) -> None:
    remote = OutsidePostgres(run.cluster, TABLE.format(rows=rows))
    remote.run("vacuum analyze")
    files = {"databases/shop.yml": database("shop", remote.url), "models/customers.sql": MODEL}
    folder, figure = write_project(run.folder(), files), "Join with an outside PostgreSQL table"
    copy = [
        find_binaries() / "psql",
        "-Xq",
        remote.url,
        "-c",
        "copy events to stdout (format csv)",
        "-o",
        folder / "out",
    ]

    def join() -> None:
        if sum(each[1] for each in json.loads(server.sql("run_sql", JOIN))["result"]["data"]["table"]["rows"]) != rows:
            raise RuntimeError("The join lost rows.")

    with Ours(folder) as server:
        server.task("run")
        run.contest(
            f"{rows:,} rows",
            lambda: {figure: seconds(join), "Peak memory of that": server.peak_megabytes()},
            {"psql, copying only": lambda: {figure: seconds(lambda: subprocess.run(copy, check=True))}},
            floor=True,
        )
