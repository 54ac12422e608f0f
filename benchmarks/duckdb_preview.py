"""`run_sql` of 100 rows on DuckDB, in a row and after a pause. The yardstick is DuckDB alone, on an open file."""

from __future__ import annotations

import shutil
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.report import Figures, median_seconds, seconds
from benchmarks.run import SIZES, Run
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


def report(run: Run) -> None:
    """Opening a file reads its whole catalog, so the pause is timed with few relations and with many."""
    for views in SIZES:
        folder = write_project(
            run.folder(), {"dbt_project.yml": "name: bench\nprofile: bench", "profiles.yml": PROFILE}
        )
        with duckdb.connect(file := folder / "shop.duckdb") as connection:
            statements = ["begin", TABLE, *(f"create view v{n} as from orders" for n in range(views)), "commit"]
            connection.execute(";".join(statements))
        with duckdb.connect(shutil.copy(file, folder / "copy.duckdb")) as engine, Ours(folder) as server:
            server.wait_until_ready()
            alone = {"DuckDB alone": partial(_in_a_row, lambda sql: engine.execute(sql).fetchall())}
            run.contest(f"{views:,} relations", partial(_measure, server, file), alone, floor=True)


def _measure(server: Ours, file: Path) -> Figures:
    figures, samples = _in_a_row(partial(server.sql, "run_sql")), []
    for number in range(3):
        time.sleep(2 * LINGER_SECONDS)
        duckdb.connect(file).close()  # As dbt would: this fails if the server still has the file.
        samples.append(seconds(partial(server.sql, "run_sql", QUERIES["with a limit"].format(number))))
    return figures | {"The same after a pause": statistics.median(samples)}


def _in_a_row(send: Callable[[str], object]) -> Figures:
    return {
        f"`run_sql` of 100 rows on DuckDB, {name}": median_seconds(lambda n, query=query: send(query.format(n)), 100)
        for name, query in QUERIES.items()
    }
