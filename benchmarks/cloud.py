"""Snowflake and BigQuery on the tests' emulators, beside dbt and beside the vendor's client alone.

The emulators' own time is in every figure. It is not the real services' time.
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.commands import beside_dbt
from benchmarks.peers import peer_program, time_command
from benchmarks.report import Figures, median_seconds
from benchmarks.run import Output, Run
from benchmarks.servers import Ours
from tests.support.bigquery import emulator as bqemulator
from tests.support.snowflake import fixtures as fakesnow

# fakesnow cannot run the `merge` of a second build, so incremental models are made anew.
COMMANDS = {20: ("build --full-refresh", "show -s MODEL"), 2_000: ("compile -s MODEL",)}


def snowflake(run: Run) -> None:
    with closing(fakesnow.Emulator()) as emulator:
        from snowflake.connector import connect

        output = emulator.output()
        with connect(**{key: value for key, value in output.items() if key != "type"}) as connection:
            _preview(run, "Snowflake", output, lambda sql: connection.cursor().execute(sql).fetchall())
        _commands(run, "Snowflake", emulator.output)


def bigquery(run: Run) -> None:
    os.environ.update(fakesnow.NO_PROBES)
    from google.auth.credentials import AnonymousCredentials
    from google.cloud.bigquery import Client

    with closing(bqemulator.Emulator(run.folder())) as emulator:
        client = Client(bqemulator.PROJECT, AnonymousCredentials(), client_options={"api_endpoint": emulator.url})
        _preview(run, "BigQuery", emulator.settings("dev"), lambda sql: list(client.query(sql).result()))
        numbers = itertools.count()
        _commands(run, "BigQuery", lambda: emulator.settings(f"dev{next(numbers)}"))


def _commands(run: Run, engine: str, new_output: Callable[[], Output]) -> None:
    peer = f"dbt-{engine.lower()}"

    def dbt(project: Path, *arguments: str) -> float:
        return time_command(peer_program(peer, "dbt"), project, *arguments)

    beside_dbt(run, f"{engine}'s emulator", lambda: new_output() | {"threads": 2}, {f"{peer} 1.11": dbt}, COMMANDS)


def _preview(run: Run, engine: str, output: Output, alone: Callable[[str], object]) -> None:
    query = (
        f"select * from {output['schema' if 'schema' in output else 'dataset']}.raw_events where id > -{{}} limit 100"
    )

    def timed(send: Callable[[str], object]) -> Figures:
        return {"`run_sql`, 100 rows": median_seconds(lambda number: send(query.format(number)), 10)}

    with Ours(run.project(3, output)) as server:
        server.task("seed")
        ours = partial(timed, partial(server.sql, "run_sql"))
        run.contest(f"{engine}'s emulator", ours, {"its client alone": partial(timed, alone)}, floor=True)
