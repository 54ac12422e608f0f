"""Every method over HTTP and through the Python client, and the commands, on a project that is fully built."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.generate import model_name, query, unfinished_query
from benchmarks.interactive import BIG, fresh_copy
from benchmarks.peers import time_dbt
from benchmarks.report import Figures, grid, median_within, seconds
from benchmarks.run import SIZES, Output, Run
from benchmarks.servers import OUR_COMMAND, DbtRpc, Ours
from rpc_server.client import Client
from rpc_server.schema import method_schema

_OTHER_KINDS = {
    "macros/count_rows.sql": """{% macro count_rows(name) %}
        {{ log(run_query('select count(*) from ' ~ ref(name)).columns[0][0]) }}{% endmacro %}""",
    "snapshots/history.sql": """{% snapshot history %}
        {{ config(target_schema='history', unique_key='id', strategy='check', check_cols='all') }}
        select * from {{ ref('raw_events') }}{% endsnapshot %}""",
    "models/sources.yml": """{version: 2, sources: [{name: raw, schema: "{{ target.schema }}", tables: [{
        name: raw_events, loaded_at_field: "cast(created_at as timestamp)",
        freshness: {warn_after: {count: 100000, period: day}}}]}]}""",
    "packages.yml": "packages: [{local: shared}]",
    "shared/dbt_project.yml": "{name: shared, version: '1.0', config-version: 2}",
    "shared/macros/one.sql": "{% macro one() %}1{% endmacro %}",
}


class Call(NamedTuple):
    label: str
    method: str
    #: From a number that is new each time.
    params: Callable[[int], dict[str, Any]] = lambda _: {}
    in_dbt_rpc: bool = False


def report(run: Run) -> None:
    for engine, new_output in run.engines.items():
        _measure(run, engine, new_output, DbtRpc if run.with_peers and engine == "PostgreSQL" else None)


def _measure(run: Run, engine: str, new_output: Callable[[], Output], peer: type[DbtRpc] | None) -> None:
    columns: dict[str, Figures] = {}
    commands: dict[str, Figures] = {}
    for models in SIZES:
        project = run.project(models, new_output(), _OTHER_KINDS)
        with Ours(project) as server:
            server.task("deps")
            server.task("build")
            # Without statistics, PostgreSQL spends 150 ms compiling a plan for a join of 200 rows.
            server.sql("run_sql", "analyze")
            server.wait_until_ready()
            columns[f"HTTP, {models:,}"], columns[f"SDK, {models:,}"] = _methods(server, models)
            commands[f"With `--url`, {models:,}"] = _commands(project, models, "--url", server.url)
        commands[f"Without, {models:,}"] = _commands(project, models)
        commands[f"dbt, {models:,}"] = _dbt_commands(fresh_copy(project), models)
        if peer:
            with peer(fresh_copy(project)) as other:
                columns[f"{peer.name}, {models:,}"] = _peer_methods(other, models)
    grid(f"Method, {engine}", columns)
    grid(f"Command, {engine}", commands)


def _calls(models: int, schema: str) -> Iterator[Call]:
    first, last = model_name(0, models), model_name(models - 1, models)

    def new_query(number: int) -> dict[str, Any]:
        return {"sql": query(number, models)}

    def typing(number: int) -> dict[str, Any]:
        return {"sql": unfinished_query(number, models), "line": 1, "column": 10}

    yield Call("`compile_sql`", "compile_sql", new_query, True)
    yield Call("`run_sql`, 100 rows", "run_sql", new_query, True)
    yield Call("`run_sql`, 100,000 rows", "run_sql", lambda n: {"sql": BIG.format(number=n)}, True)
    yield Call("`check_sql`", "check_sql", new_query)
    yield Call("`complete`", "complete", typing)
    yield Call("`definition`", "definition", lambda n: typing(n) | {"line": 2, "column": 16})
    yield Call("`lineage` of a column", "lineage", lambda _: {"model": last, "column": "amount"})
    yield Call("`schemas`", "schemas")
    yield Call("`tables`", "tables", lambda _: {"schema": schema})
    yield Call("`resolve`", "resolve", lambda _: {"schema": schema, "table": last})
    for method in ("specify", "compile", "run", "test", "build"):
        yield Call(f"`{method}`, one model", method, lambda _: {"select": last}, method != "specify")
    yield Call("`cli_args`, the same `run`", "cli_args", lambda _: {"cli": f"run --select {last}"}, True)
    yield Call("`seed`", "seed", in_dbt_rpc=True)
    yield Call("`snapshot`", "snapshot", in_dbt_rpc=True)
    yield Call("`source-freshness`", "source-freshness", in_dbt_rpc=True)
    yield Call("`run-operation`", "run-operation", lambda _: {"macro": "count_rows", "args": {"name": first}}, True)
    yield Call("`list`, all", "list", in_dbt_rpc=True)
    yield Call("`get-manifest`", "get-manifest", in_dbt_rpc=True)
    yield Call("`docs.generate`", "docs.generate", in_dbt_rpc=True)
    yield Call("`deps`, one local package", "deps")
    for method in ("status", "ps", "gc", "rpc.discover"):
        yield Call(f"`{method}`", method)
    yield Call("`reload`, no change", "reload")


def _methods(server: Ours, models: int) -> tuple[Figures, Figures]:
    """Over HTTP the answer is received. The client also decodes it, and validates both ways."""
    http: Figures = {}
    sdk: Figures = {}
    with Client(server.url) as client:
        finished = client.run_sql("select 1", wait=False)
        finished.result()
        calls = [
            Call("`poll`", "poll", lambda _: {"request_token": finished.token}),
            Call("`kill`, too late", "kill", lambda _: {"task_id": finished.token}),
            *_calls(models, client.compile_sql("{{ target.schema }}")["compiled_sql"]),
        ]
        for call in calls:
            wait = {"wait": True} if "wait" in method_schema(call.method, "params")["properties"] else {}
            http[call.label] = median_within(
                lambda n, call=call, wait=wait: server.call(call.method, **call.params(n), **wait)
            )
            sdk[call.label] = median_within(lambda n, call=call: client.call(call.method, **call.params(1000 + n)))
            server.wait_until_ready()
    return http, sdk


def _peer_methods(server: DbtRpc, models: int) -> Figures:
    """A call that takes over ten seconds is timed once."""
    server.wait_until_ready()
    figures: Figures = {}
    for call in _calls(models, ""):
        if call.in_dbt_rpc:

            def send(number: int, call: Call = call) -> None:
                params = call.params(number)
                server.task(call.method, **params, **({"name": "request"} if "sql" in params else {}))

            once = seconds(lambda: send(999))
            figures[call.label] = once if once > 10 else median_within(send)
    return figures


def _commands(project: Path, models: int, *flags: str) -> Figures:
    def timed(command: str, text: Callable[[int], str], *more: str) -> float:
        def run(number: int) -> None:
            line = [OUR_COMMAND, command, text(number), *flags, *more]
            subprocess.run(line, cwd=project, check=True, stdout=subprocess.DEVNULL)

        return median_within(run)

    return {
        "`compile`": timed("compile", lambda n: query(n, models)),
        "`query`, 100 rows": timed("query", lambda n: query(n, models)),
        "`query`, 100,000 rows as CSV": timed("query", lambda n: BIG.format(number=n), "--format", "csv"),
    }


def _dbt_commands(project: Path, models: int) -> Figures:
    """With its saved parse, as we have ours. It has no CSV, so the large result is JSON."""
    time_dbt(project, "parse")
    show = ("show", "--limit", "-1", "--inline")
    return {
        "`compile`": time_dbt(project, "compile", "--inline", query(1, models)),
        "`query`, 100 rows": time_dbt(project, *show, query(2, models)),
        "`query`, 100,000 rows as CSV": time_dbt(project, *show, BIG.format(number=3), "--output", "json"),
    }
