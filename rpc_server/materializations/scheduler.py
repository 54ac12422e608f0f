"""Walks a plan on a number of threads."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from graphlib import TopologicalSorter
from queue import SimpleQueue

from rpc_server.materializations.plan import Plan


def walk(
    plan: Plan,
    selected: Collection[str],
    threads: int,
    *,
    work: Callable[[str], bool],
    skip: Callable[[str, str], None],
) -> None:
    """Call `work` for each selected step once all that it waits for is done, or `skip` if any of that went wrong.

    `work` runs on a pool, and says whether the steps that wait for its step may go ahead. `skip` is given
    the step and the one that first went wrong.
    """
    steps = TopologicalSorter(plan)
    steps.prepare()
    causes: dict[str, str] = {}
    running: dict[Future[bool], str] = {}
    finished: SimpleQueue[Future[bool]] = SimpleQueue()
    numbers = itertools.count(1)

    def name_as_dbt_does() -> None:
        threading.current_thread().name = f"Thread-{next(numbers)} (worker)"

    with ThreadPoolExecutor(threads, initializer=name_as_dbt_does) as pool:
        while steps.is_active():
            ready = sorted(steps.get_ready())
            for step in ready:
                if blocked := causes.keys() & plan[step]:
                    causes[step] = causes[min(blocked)]
                    if step in selected:
                        skip(step, causes[step])
                    steps.done(step)
                elif step in selected:
                    future = pool.submit(work, step)
                    running[future] = step
                    future.add_done_callback(finished.put)
                else:
                    steps.done(step)
            if not ready:
                future = finished.get()
                step = running.pop(future)
                if not future.result():
                    causes[step] = step
                steps.done(step)
