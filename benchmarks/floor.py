"""The floor of a build: its statements alone, sent through the bare driver on as many threads."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.report import seconds
from rpc_server import Workspace
from rpc_server.adapters import Session
from rpc_server.materializations.runner import Runner

# The statements of each node, in waves: a node needs only those of earlier waves.
Waves = list[list[list[str]]]


def recorded_build(project: Path) -> Waves:
    """Build the project's models and tests, and return what that sent, without locks and catalog queries."""
    sent: defaultdict[str, list[str]] = defaultdict(list)
    current, attempt, execute = threading.local(), Runner._attempt, Session.execute

    def note_node(runner: Runner, result: Any, *args: Any) -> None:
        current.statements = sent[result.node.unique_id]
        attempt(runner, result, *args)

    def note_statement(session: Session, sql: str, **options: Any) -> Any:
        if hasattr(current, "statements") and not sql.startswith("select pg_advisory"):
            current.statements.append(sql)
        return execute(session, sql, **options)

    with Workspace.open(project, watch=False) as workspace:
        workspace.seed()
        with mock.patch.object(Runner, "_attempt", note_node), mock.patch.object(Session, "execute", note_statement):
            workspace.build(exclude_resource_types="seed")
        order = TopologicalSorter(workspace.project().manifest.parents)
    order.prepare()
    waves = []
    while ready := order.get_ready():
        waves.append([sent[unique_id] for unique_id in sorted(ready) if sent[unique_id]])
        order.done(*ready)
    return waves


def time_bare(waves: Waves, project: Path, output: dict[str, Any]) -> float:
    """Time the statements in a warehouse that holds only the seeds. Each commits by itself."""
    local = threading.local()

    def send(statements: list[str]) -> None:
        for sql in statements:
            cursor = local.connection.execute(sql)
            if cursor.description:
                cursor.fetchall()

    with _connections(project, output) as connect, ExitStack() as stack:

        def start() -> None:
            local.connection = stack.enter_context(closing(connect()))

        with ThreadPoolExecutor(output["threads"], initializer=start) as pool:
            return seconds(lambda: [list(pool.map(send, wave)) for wave in waves])


@contextmanager
def _connections(project: Path, output: dict[str, Any]) -> Iterator[Callable[[], Any]]:
    if output["type"] == "duckdb":
        import duckdb

        with duckdb.connect(project / output["path"]) as database:
            yield database.cursor
    else:
        import psycopg

        settings = {key: output[key] for key in ("host", "port", "user", "password", "dbname")}
        yield lambda: psycopg.connect(**settings, autocommit=True, prepare_threshold=None)
