"""Prometheus metrics. Requests only add to plain counters, and the client library is imported at the first scrape."""

from __future__ import annotations

import threading
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from rpc_server.server.logs import Served
from rpc_server.tasks.services import Services

if TYPE_CHECKING:
    from prometheus_client import Metric

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30, 300)


class Metrics:
    """Counts and times requests, by method."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._requests: Counter[tuple[str, int | None]] = Counter()
        self._durations: defaultdict[str, list[int]] = defaultdict(lambda: [0] * (len(_BUCKETS) + 1))
        self._seconds: defaultdict[str, float] = defaultdict(float)

    def observe(self, served: Served) -> None:
        bucket = bisect_left(_BUCKETS, served.seconds)
        with self._lock:
            self._requests[served.method, served.code] += 1
            self._durations[served.method][bucket] += 1
            self._seconds[served.method] += served.seconds

    def text(self, services: Services) -> bytes:
        """Return every metric in Prometheus's text format."""
        from prometheus_client import ProcessCollector, generate_latest

        families = [*self._of_requests(), *_of_server(services), *ProcessCollector(registry=None).collect()]
        registry: Any = SimpleNamespace(collect=lambda: families)
        return generate_latest(registry)

    def _of_requests(self) -> Iterator[Metric]:
        from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

        requests = CounterMetricFamily("rpc_server_requests", "Requests answered.", labels=["method", "code"])
        durations = HistogramMetricFamily("rpc_server_request_seconds", "Time taken to answer.", labels=["method"])
        with self._lock:
            for (method, code), count in self._requests.items():
                requests.add_metric([method, str(code or "ok")], count)
            for method, counts in self._durations.items():
                buckets = zip([*map(str, _BUCKETS), "+Inf"], accumulate(counts), strict=True)
                durations.add_metric([method], list(buckets), self._seconds[method])
        yield from (requests, durations)


def _of_server(services: Services) -> Iterator[Metric]:
    from prometheus_client.core import GaugeMetricFamily as Gauge

    tasks = Gauge("rpc_server_tasks", "Unfinished tasks.", labels=["lane", "state"])
    for lane, (running, queued) in services.tasks.load().items():
        tasks.add_metric([lane, "running"], running)
        tasks.add_metric([lane, "queued"], queued)
    yield tasks
    yield Gauge("rpc_server_retained_tasks", "Finished tasks kept.", len(services.tasks.finished()))
    yield Gauge("rpc_server_retained_bytes", "Size of the finished tasks kept.", services.tasks.retained_bytes)
    status = services.projects.status()
    states = Gauge("rpc_server_project_state", "1 for the state that the project is in.", labels=["state"])
    for state in ("compiling", "ready", "error"):
        states.add_metric([state], state == status["state"])
    yield states
    errors = sum(each.severity == "error" for each in status["diagnostics"])
    yield Gauge("rpc_server_diagnostics", "Broken files and nodes.", errors)
    yield Gauge("rpc_server_threads", "Python threads.", threading.active_count())
