"""A million rows into a data frame through the Python client. The yardstick is the database's driver alone."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import duckdb
import pandas

from benchmarks.report import Figures, seconds
from benchmarks.run import Output, Run
from benchmarks.servers import Ours
from rpc_server.client import Client
from tests.support.server import write_project

ROWS = 1_000_000
TABLE = f"""
    create table events as
    select n::bigint as id, n % 1000 as customer_id, (n % 100000 / 100.0)::numeric(12, 2) as amount,
        timestamp '2024-01-01' + n * interval '1 second' as happened_at, md5(n::text) as note
    from generate_series(1, {ROWS}) t(n)"""
QUERY = "select * from events"


def report(run: Run) -> None:
    with duckdb.connect() as embedded:
        embedded.execute(TABLE)
        _measure(
            run, "DuckDB", {"type": "duckdb", "path": ":memory:"}, "duckdb's df()", lambda: embedded.sql(QUERY).df()
        )
    output = run.cluster.create_database()
    with run.cluster.connect(output["dbname"]) as connection:

        def fetch() -> pandas.DataFrame:
            return pandas.DataFrame(connection.execute(QUERY).fetchall())

        _measure(run, "PostgreSQL", {**output, "schema": "public"}, "psycopg and DataFrame()", fetch)


def _measure(run: Run, engine: str, output: Output, driver: str, alone: Callable[[], object]) -> None:
    def timed(read: Callable[[], object]) -> Figures:
        return {f"{ROWS:,} rows into a data frame": seconds(read)}

    with Ours(write_project(run.folder(), output=output)) as server, Client(server.url) as client:
        client.run_sql(TABLE)
        if len(client.read_pandas(QUERY)) != ROWS:
            raise RuntimeError("The frame lost rows.")
        run.contest(
            engine, lambda: timed(partial(client.read_pandas, QUERY)), {driver: lambda: timed(alone)}, floor=True
        )
