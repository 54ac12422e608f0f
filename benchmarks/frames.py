"""A million rows into a data frame through the Python client. The yardstick is the database's driver alone."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import pandas

from benchmarks.report import median_seconds, row
from benchmarks.servers import Ours
from rpc_server.client import Client
from tests.support.postgres import Cluster
from tests.support.server import write_project

ROWS = 1_000_000
TABLE = f"""
    create table events as
    select n::bigint as id, n % 1000 as customer_id, (n % 100000 / 100.0)::numeric(12, 2) as amount,
        timestamp '2024-01-01' + n * interval '1 second' as happened_at, md5(n::text) as note
    from generate_series(1, {ROWS}) t(n)"""
QUERY = "select * from events"


def report(folder: Path, cluster: Cluster) -> None:
    with duckdb.connect() as embedded:
        embedded.execute(TABLE)
        output = {"type": "duckdb", "path": ":memory:"}
        _measure(folder / "duckdb", "DuckDB", output, "duckdb's df()", lambda: embedded.sql(QUERY).df())
    output = cluster.create_database()
    with cluster.connect(output["dbname"]) as connection:

        def fetch() -> pandas.DataFrame:
            return pandas.DataFrame(connection.execute(QUERY).fetchall())

        _measure(folder / "postgres", "PostgreSQL", {**output, "schema": "public"}, "psycopg and DataFrame()", fetch)


def _measure(folder: Path, engine: str, output: dict[str, Any], driver: str, alone: Callable[[], object]) -> None:
    with Ours(write_project(folder, output=output)) as server, Client(server.url) as client:
        client.run_sql(TABLE)
        if len(client.read_pandas(QUERY)) != ROWS:
            raise RuntimeError("The frame lost rows.")
        ours = median_seconds(lambda _: client.read_pandas(QUERY), 5, warm_up=0)
    row(f"{ROWS:,} rows into a data frame, {engine}", ours, {driver: median_seconds(lambda _: alone(), 5, warm_up=1)})
