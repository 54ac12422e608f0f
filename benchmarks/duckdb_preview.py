"""`run_sql` of 100 rows on DuckDB, in a row and after a pause. The yardstick is DuckDB alone, on an open file."""

from __future__ import annotations

import shutil
import statistics
import time
from pathlib import Path

import duckdb

from benchmarks.report import median_seconds, row, seconds
from benchmarks.servers import Ours
from rpc_server.adapters.duckdb.database import LINGER_SECONDS
from tests.support.server import write_project

TABLE = """
    create table orders as
    select n as id, n % 10 as store, (n / 7)::decimal(12, 2) as amount, 'name ' || n as name,
        date '2024-01-01' + n::int % 300 as day, timestamp '2024-01-01' + interval (n) second as placed_at
    from range(100000) t(n)"""
QUERIES = {
    "with a limit": "select * from orders where id >= {0} limit 100",
    "with no limit": "select * from orders where id between {0} and {0} + 99",
}
PROFILE = "bench: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}"


def report(folder: Path) -> None:
    """Opening a file reads its whole catalog, so the pause is timed with few relations and with many."""
    for views in (20, 2_000):
        _measure(folder / str(views), views)


def _measure(folder: Path, views: int) -> None:
    write_project(folder, {"dbt_project.yml": "name: bench\nprofile: bench", "profiles.yml": PROFILE})
    with duckdb.connect(file := folder / "shop.duckdb") as connection:
        connection.execute(
            ";".join(["begin", TABLE, *(f"create view v{n} as from orders" for n in range(views)), "commit"])
        )
    with duckdb.connect(shutil.copy(file, folder / "copy.duckdb")) as engine, Ours(folder) as server:
        server.wait_until_ready()
        for name, query in QUERIES.items() if views < 100 else ():
            alone = median_seconds(lambda n, query=query: engine.execute(query.format(n)).fetchall(), 200)
            ours = median_seconds(lambda n, query=query: server.sql("run_sql", query.format(n)), 200)
            row(f"`run_sql` of 100 rows on DuckDB, {name}", ours, {"DuckDB alone": alone})
        samples = []
        for number in range(9):
            time.sleep(2 * LINGER_SECONDS)
            duckdb.connect(file).close()  # As dbt would: this fails if the server still has the file.
            samples.append(seconds(lambda n=number: server.sql("run_sql", QUERIES["with a limit"].format(n))))
        row(f"The same after a pause, {views:,} relations in the file", statistics.median(samples))
