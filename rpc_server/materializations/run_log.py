"""What a run tells those who poll it."""

from __future__ import annotations

import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from rpc_server.adapters.sqltext import excerpt
from rpc_server.artifacts.results import NodeRun, Status
from rpc_server.context.nodes import REFABLE, Node


# The events that go with a run's lines, for a listener that words them in its own way.
class RunBegan(NamedTuple):
    """The event of a run's start."""

    total: int
    threads: int
    target: str


class NodeStarted(NamedTuple):
    """The event of a node's start."""

    node: Node
    number: int
    total: int


class NodeFinished(NamedTuple):
    """The event of a node's end."""

    result: NodeRun
    number: int
    total: int


class RunEnded:
    """The event of a run's end."""


class RunLog:
    """Logs a run's events, from any thread. Nodes are numbered in the order in which they start."""

    def __init__(self, log: Callable[..., None], progress: Callable[[int, int], None], quiet: bool = False) -> None:
        """Start an empty log. A `quiet` one has a line only for the nodes that fail."""
        self._quiet = quiet
        self._log = log
        self._progress = progress
        self._lock = threading.Lock()
        self._numbers: dict[str, int] = {}
        self._done = 0
        self._total = 0

    def begin(self, total: int, threads: int, target: str) -> None:
        self._total = total
        self._progress(0, total)
        self._log(logging.INFO, f"Concurrency: {threads} threads (target='{target}')", RunBegan(total, threads, target))

    def waiting(self, node: Node) -> None:
        self._line(logging.INFO, node, f"WAIT {_describe(node)}: it or one of its parents is in use by another node")

    def started(self, node: Node) -> None:
        self._line(logging.INFO, node, f"START {_describe(node)}", partial(NodeStarted, node))

    def finished(self, result: NodeRun) -> None:
        node, status, message = result.node, result.outcome.status, result.outcome.message
        level = logging.ERROR if status.is_failure else logging.WARNING if status is Status.WARN else logging.INFO
        for statement in result.left_out:
            self._line(logging.WARNING, node, f"Left out of {_describe(node)}, because it writes: {excerpt(statement)}")
        text = f"{status.upper()} {_describe(node)} in {result.execution_time:.2f}s"
        self._line(level, node, f"{text}: {message}" if message else text, partial(NodeFinished, result))
        with self._lock:
            self._done += 1
            self._progress(self._done, self._total)

    def end(self, results: Sequence[NodeRun]) -> None:
        counts = Counter(result.outcome.status.upper() for result in results)
        summary = "".join(f"{status}={count} " for status, count in sorted(counts.items()))
        self._log(logging.INFO, f"Done. {summary}TOTAL={len(results)}", RunEnded())

    def _line(self, level: int, node: Node, text: str, event: Callable[[int, int], object] | None = None) -> None:
        if self._quiet and level < logging.WARNING:
            return
        with self._lock:
            number = self._numbers.setdefault(node.unique_id, len(self._numbers) + 1)
        extra = {"unique_id": node.unique_id, "node_index": number, "node_count": self._total}
        self._log(level, f"{number} of {self._total} {text}", event and event(number, self._total), **extra)


def _describe(node: Node) -> str:
    if node.resource_type == "source":
        return f"freshness of {node.source_name}.{node.name}"
    if node.resource_type in (*REFABLE, "function"):
        kind = f"{node.materialized} model" if node.resource_type == "model" else node.resource_type
        return f"{kind} {node.schema}.{node.alias}"
    return f"{node.resource_type} {node.name}"
