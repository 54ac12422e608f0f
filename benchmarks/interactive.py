"""What a person at an editor waits for, on PostgreSQL, beside the other servers."""

from __future__ import annotations

import copy
import itertools
import shutil
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.generate import model_name, query, unfinished_query
from benchmarks.peers import DBT_VERSIONS, time_dbt
from benchmarks.report import Figures, median_seconds, seconds
from benchmarks.run import Run
from benchmarks.servers import CoreInterface, DbtRpc, Ours, Server

CLIENTS = 16
LOAD_SECONDS = 3
EDIT_ATTEMPTS = 900
# Files must be older than this for their timestamps to be trusted, as a real project's are.
SETTLE_SECONDS = 2.1

BIG = """select n + {number} as id, md5(n::text) as name, n / 7.0::float8 as share,
    date '2020-01-01' + n::int % 999 as day
from generate_series(1, 100000) as series(n)"""

SIGNS = list(itertools.product("+-*", repeat=5))

FULL_COMPILE = "Launch to full compile, no cache"


def fresh_copy(project: Path) -> Path:
    """Return a copy with no cache, in place of the last one."""
    folder = project.with_name(f"{project.name}-copy")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(project, folder, ignore=lambda *_: ["target", "logs"])
    time.sleep(SETTLE_SECONDS)
    return folder


def report(run: Run, models: int, with_peers: bool = True) -> None:
    """Time each contestant on its own copy of the project, in which the one model that the query reads is built."""
    with Ours(project := run.project(models, run.cluster.create_database())) as server:
        server.task("build", select=f"+{model_name(0, models)}")

    def served(kind: type[Server]) -> Figures:
        return _measure(kind, fresh_copy(project), models)

    def compiled(version: str) -> Figures:
        return {FULL_COMPILE: time_dbt(fresh_copy(project), "compile", version=version)}

    peers = {kind.name: partial(served, kind) for kind in (CoreInterface, DbtRpc)}
    peers |= {f"dbt {version}": partial(compiled, version) for version in DBT_VERSIONS}
    run.contest(f"{models:,} models", partial(served, Ours), peers if with_peers else None)


def _measure(kind: type[Server], project: Path, models: int) -> Figures:
    figures: Figures = {}
    numbers = itertools.count()
    times = {Ours: 500, CoreInterface: 50, DbtRpc: 10}[kind]
    with kind(project) as server:

        def ask(method: str) -> bytes:
            return server.sql(method, query(next(numbers), models))

        def median(action: Callable[[], object], times: int) -> float:
            return statistics.median(server.timed(action) for _ in range(times))

        first = server.timed(lambda: (server.wait_until_loaded(), ask("compile_sql")), server.launched)
        figures["Launch to first answer, no cache"] = first
        if isinstance(server, Ours):
            figures[FULL_COMPILE] = server.timed(server.wait_until_on_disk, server.launched)
        figures["The first `run_sql`"] = server.timed(lambda: ask("run_sql"))
        figures["`compile_sql`"] = median(lambda: ask("compile_sql"), times)
        figures["`run_sql`, 100 rows"] = median(lambda: ask("run_sql"), times)
        figures["Resident memory"] = server.megabytes()
        # dbt-core-interface gives at most 1,000 rows.
        if kind is not CoreInterface:
            figures["`run_sql`, 100,000 rows"] = median(
                lambda: server.sql("run_sql", BIG.format(number=next(numbers))), 3 if kind is Ours else 1
            )
        # Under load, dbt-rpc leaves tasks running for good. After an edit it takes as long as to start.
        if kind is not DbtRpc:
            figures |= _under_load(server, models)
            files = sorted(project.glob("models/staging/**/*.sql"))
            figures["A model edited, to its answer"] = _edits(server, lambda n: _edit_model(server, files[n + 1], n))
            figures["A macro edited, to its answer"] = _edits(server, lambda n: _edit_macro(server, n))
        if isinstance(server, Ours):
            figures |= _editor_methods(server, models)
    if kind is Ours:
        time.sleep(SETTLE_SECONDS)
        # The server was killed before it had saved the edits, so the caches are made anew.
        shutil.rmtree(project / "target")
        with Ours(project) as server:
            server.wait_until_on_disk()
        with Ours(project) as server:
            figures["Warm restart to first answer"] = server.timed(lambda: ask("compile_sql"), server.launched)
            figures["Warm restart to full compile"] = server.timed(server.wait_until_on_disk, server.launched)
    return figures


def _edits(server: Server, edit: Callable[[int], None]) -> float:
    """Time the save and the answer that shows it. The server is at rest before each."""
    samples = []
    for number in range(5 if isinstance(server, Ours) else 1):
        if isinstance(server, Ours):
            server.wait_until_ready()
            time.sleep(0.3)
        # dbt-core-interface drops a connection that has been idle for five seconds.
        server.connection = server.connect()
        samples.append(server.timed(partial(edit, number)))
    return statistics.median(samples)


def _edit_model(server: Server, path: Path, number: int) -> None:
    path.write_text(f"{{{{ config(alias='edited_{number}') }}}}\n{path.read_text()}")
    server.reload()
    _ask_until(server, f"select * from {{{{ ref('{path.stem}') }}}}", f"edited_{number}")


def _edit_macro(server: Server, number: int) -> None:
    path = server.project / "macros" / "common.sql"
    path.write_text(path.read_text().replace("/ 100", f"/ 100 /* edit {number} */", 1))
    server.reload()
    _ask_until(server, f"select {{{{ cents_to_dollars({number}) }}}}", f"edit {number}")


def _ask_until(server: Server, text: str, expected: str) -> None:
    """dbt-core-interface answers a reload at once, and parses afterwards."""
    for attempt in range(EDIT_ATTEMPTS):
        with suppress(RuntimeError, ConnectionError):
            if expected.encode() in server.sql("compile_sql", f"{text} -- {attempt}"):
                return
        server.pause(0.1)
        server.connection = server.connect()
    raise RuntimeError(f"{server.name} never showed the edit.")


def _under_load(server: Server, models: int) -> Figures:
    """Time many clients at once, which send `compile_sql` and `run_sql` in turn."""
    numbers, started = itertools.count(100_000), time.perf_counter()

    def client(_: int) -> list[float]:
        own, samples = copy.copy(server), []
        own.connection = server.connect()
        while time.perf_counter() < started + LOAD_SECONDS:
            text = query(number := next(numbers), models)
            samples.append(seconds(lambda n=number, text=text: own.sql("run_sql" if n % 2 else "compile_sql", text)))
        return samples

    with ThreadPoolExecutor(CLIENTS) as pool:
        samples = [sample for each in pool.map(client, range(CLIENTS)) for sample in each]
    return {
        f"Requests, {CLIENTS} clients": len(samples) / (time.perf_counter() - started),
        f"Median, {CLIENTS} clients": statistics.median(samples),
        f"p99, {CLIENTS} clients": statistics.quantiles(samples, n=100)[-1],
    }


def _editor_methods(server: Ours, models: int) -> Figures:
    """Time what no peer offers."""
    server.wait_until_ready()
    last = model_name(models - 1, models)

    def timed(method: str, text: Callable[[int], str], params: Callable[[int], dict[str, Any]] = lambda n: {}) -> float:
        return median_seconds(lambda n: server.sql(method, text(n), **params(n)), 100)

    def new_query(number: int) -> str:
        return query(200_000 + number, models)

    def new_structure(number: int) -> str:
        """Tags that differ only in names and literals share their code. This one must be parsed."""
        return f"{new_query(number)} -- {{{{ 0{''.join(f' {sign} 1' for sign in SIGNS[number])} }}}}"

    return {
        "`compile_sql` with a tag of a new structure": timed("compile_sql", new_structure),
        "`compile_sql` with new `vars`": timed("compile_sql", new_query, lambda n: {"vars": {"statuses": [f"s{n}"]}}),
        "`compile_sql` with `model`": timed("compile_sql", new_query, lambda n: {"model": last}),
        "`check_sql`": timed("check_sql", new_query),
        "`complete`": timed("complete", lambda n: unfinished_query(n, models), lambda n: {"line": 1, "column": 10}),
    }
