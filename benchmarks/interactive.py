"""What a person at an editor waits for, on PostgreSQL, beside the other servers."""

from __future__ import annotations

import copy
import itertools
import shutil
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.generate import model_name, query, unfinished_query, write_project
from benchmarks.peers import time_dbt
from benchmarks.report import median_seconds, row, seconds
from benchmarks.servers import CoreInterface, DbtRpc, Ours, Server

CLIENTS = 16
LOAD_SECONDS = 5
EDIT_ATTEMPTS = 900
# Files must be older than this for their timestamps to be trusted, as a real project's are.
SETTLE_SECONDS = 2.1

BIG = """select n + {number} as id, md5(n::text) as name, n / 7.0::float8 as share,
    date '2020-01-01' + n::int % 999 as day
from generate_series(1, 100000) as series(n)"""

Figures = dict[str, float]


def prepared(folder: Path, models: int, output: dict[str, Any]) -> Path:
    """The project, with the one model that the query reads built."""
    write_project(folder, models, output)
    with Ours(folder) as server:
        server.task("build", select=f"+{model_name(0, models)}")
    return folder


def fresh_copy(project: Path, name: str) -> Path:
    folder = shutil.copytree(project, project.with_name(f"{project.name}-{name}"), ignore=lambda *_: ["target", "logs"])
    time.sleep(SETTLE_SECONDS)
    return folder


def beside_peers(project: Path, models: int, peers: tuple[type[Server], ...] = (CoreInterface, DbtRpc)) -> None:
    figures = {kind.name: _measure(kind, fresh_copy(project, kind.name), models) for kind in (Ours, *peers)}
    ours = figures.pop(Ours.name)
    if peers:
        figures["dbt compile"] = {"Launch to full compile, no cache": time_dbt(fresh_copy(project, "dbt"), "compile")}
    for figure, value in ours.items():
        unit = "MB" if "memory" in figure else "/s" if "Requests" in figure else "s"
        row(
            f"{figure}, {models:,} models",
            value,
            {n: each[figure] for n, each in figures.items() if figure in each},
            unit,
        )


def _measure(kind: type[Server], project: Path, models: int) -> Figures:
    figures: Figures = {}
    numbers = itertools.count()
    times = {Ours: 1000, CoreInterface: 100, DbtRpc: 20}[kind]
    with kind(project) as server:
        server.wait_until_loaded()
        server.sql("compile_sql", query(next(numbers), models))
        figures["Launch to first answer, no cache"] = time.perf_counter() - server.launched
        if isinstance(server, Ours):
            server.wait_until_ready()
            figures["Launch to full compile, no cache"] = time.perf_counter() - server.launched
        for method, figure in (("compile_sql", "`compile_sql`"), ("run_sql", "`run_sql`, 100 rows")):
            figures[figure] = median_seconds(lambda _, m=method: server.sql(m, query(next(numbers), models)), times)
        figures["Resident memory"] = server.megabytes()
        # dbt-core-interface gives at most 1,000 rows.
        if kind is not CoreInterface:
            figures["`run_sql`, 100,000 rows"] = median_seconds(
                lambda n: server.sql("run_sql", BIG.format(number=n)), 5, 1
            )
        # Under load, dbt-rpc leaves tasks running for good.
        if kind is not DbtRpc:
            figures[f"Requests, {CLIENTS} clients"], figures[f"p99, {CLIENTS} clients"] = _under_load(server, models)
        figures["New model, `reload`, answer"] = _edits(server, lambda n: _add_model(server, n, models), kind is Ours)
        figures["Edited macro, `reload`, answer"] = _edits(server, lambda n: _edit_macro(server, n), kind is Ours)
        if isinstance(server, Ours):
            figures |= _ours_alone(server, models)
    if kind is Ours:
        time.sleep(SETTLE_SECONDS)
        with Ours(project) as server:
            server.sql("compile_sql", query(next(numbers), models))
            figures["Warm restart to first answer"] = time.perf_counter() - server.launched
            server.wait_until_ready()
            figures["Warm restart to full compile"] = time.perf_counter() - server.launched
    return figures


def _edits(server: Server, edit: Callable[[int], None], often: bool) -> float:
    samples = []
    for number in range(7 if often else 2):
        # dbt-core-interface drops a connection that has been idle for five seconds.
        server.connection = server.connect()
        samples.append(seconds(lambda number=number: edit(number)))
        time.sleep(0.5)
    return statistics.median(samples)


def _add_model(server: Server, number: int, models: int) -> None:
    path = server.project / "models" / f"added_{number}.sql"
    path.write_text(f"select * from {{{{ ref('{model_name(number, models)}') }}}}")
    server.reload()
    _ask_until(server, f"select * from {{{{ ref('added_{number}') }}}}", f'added_{number}\\"')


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
        time.sleep(0.1)
        server.connection = server.connect()
    raise RuntimeError(f"{server.name} never showed the edit.")


def _under_load(server: Server, models: int, until: threading.Event | None = None) -> tuple[float, float]:
    """Requests a second and their 99th percentile, for `compile_sql` and `run_sql` in turn."""
    numbers, started = itertools.count(100_000), time.perf_counter()

    def client(_: int) -> list[float]:
        own, samples = copy.copy(server), []
        own.connection = server.connect()
        while time.perf_counter() < started + LOAD_SECONDS and not (until and until.is_set()):
            text = query(number := next(numbers), models)
            samples.append(seconds(lambda n=number, text=text: own.sql("run_sql" if n % 2 else "compile_sql", text)))
        return samples

    with ThreadPoolExecutor(CLIENTS) as pool:
        samples = [sample for each in pool.map(client, range(CLIENTS)) for sample in each]
    return len(samples) / (time.perf_counter() - started), statistics.quantiles(samples, n=100)[-1]


def _ours_alone(server: Ours, models: int) -> Figures:
    """What no peer offers."""
    server.wait_until_ready()
    last = model_name(models - 1, models)

    def timed(method: str, text: Callable[[int], str], params: Callable[[int], dict[str, Any]] = lambda n: {}) -> float:
        return median_seconds(lambda n: server.sql(method, text(n), **params(n)), 200)

    def new_query(number: int) -> str:
        return query(200_000 + number, models)

    figures = {
        "`compile_sql` with new `vars`": timed("compile_sql", new_query, lambda n: {"vars": {"statuses": [f"s{n}"]}}),
        "`compile_sql` with `model`": timed("compile_sql", new_query, lambda n: {"model": last}),
        "`check_sql`": timed("check_sql", new_query),
        "`complete`": timed("complete", lambda n: unfinished_query(n, models), lambda n: {"line": 1, "column": 10}),
    }
    builder, built = copy.copy(server), threading.Event()
    builder.connection = server.connect()
    with ThreadPoolExecutor(1) as pool:
        # Not the seed or the model that the clients read: replacing those would lock them out, as it would in dbt.
        build = pool.submit(builder.task, "build", select="staging", exclude=model_name(0, models))
        build.add_done_callback(lambda _: built.set())
        load = _under_load(server, models, built)
        build.result()
    figures[f"Requests, {CLIENTS} clients, during a build"], figures[f"p99, {CLIENTS} clients, during a build"] = load
    return figures
