"""Lets a forked copy of the process work through a long list from its end, while the caller works from its start.

The caller never waits for the copy and does whatever the copy has not done. So a copy that dies, or that inherits a
lock which another thread held, costs only the time that it would have saved.

Threads cannot do this, because of the GIL, and a spawned process would first have to import and load all that the
copy inherits. On the benchmark's 2,000 models, the server's own CPU time from launch to full compile is 1.5 s with
the copy and 2.1 s without it, under `taskset`. To the first answer it is 0.69 s and 0.86 s.
"""

from __future__ import annotations

import gc
import logging
import mmap
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO, NoReturn, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# The caller works alone for this long at a time, which fills the caches and shows how long the rest would take.
TRIAL_SECONDS = 0.01
# A fork slows the caller's next write to each page of memory, so less work than this is not worth sharing.
WORTHWHILE_SECONDS = 0.12
_STUCK_SECONDS = 10

_one_copy = threading.Lock()


def ahead(items: Sequence[T], work: Callable[[T], R | None]) -> Generator[tuple[T, R | None], None, None]:
    """Yield each item in order, with what `work` gave for it in the copy, or with None if the caller is to do it.

    `work` must use no open file or connection, and what it changes in memory is lost. Its result is pickled.
    """
    started, first = time.thread_time(), 0
    for done, item in enumerate(items):
        # Only the latest items count, since a list may start with many cheap ones.
        if (spent := time.thread_time() - started) >= TRIAL_SECONDS:
            if spent * (len(items) - done) >= WORTHWHILE_SECONDS * (done - first) and _has_second_core():
                yield from _shared(items[done:], work)
                return
            started, first = started + spent, done
        yield item, None


def _has_second_core() -> bool:
    # Elsewhere, the system's own libraries do not survive a fork.
    return sys.platform == "linux" and hasattr(os, "memfd_create") and len(os.sched_getaffinity(0)) > 1


def _shared(items: Sequence[T], work: Callable[[T], R | None]) -> Iterator[tuple[T, R | None]]:
    # How many items the copy has finished, in memory that both processes see.
    finished = memoryview(mmap.mmap(-1, 8)).cast("q")
    with ExitStack() as files:
        with ExitStack() as running:
            if _one_copy.acquire(blocking=False):
                running.callback(_one_copy.release)
                with suppress(OSError):
                    results = files.enter_context(open(os.memfd_create("results"), "w+b"))
                    running.callback(_end, os.fork() or _work_backwards(items, work, results, finished))
            done = 0
            while done + finished[0] < len(items):
                yield items[done], None
                done += 1
        if done < len(items):
            results.seek(0)
            load = pickle.Unpickler(results).load
            yield from zip(items[done:], reversed([load() for _ in items[done:]]), strict=True)


def _end(pid: int) -> None:
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def _work_backwards(
    items: Sequence[T], work: Callable[[T], object], results: BinaryIO, finished: memoryview
) -> NoReturn:
    try:
        parent = os.getppid()
        # Nothing that was inherited may be finalized or written to, and no socket or file lock held open.
        gc.freeze()
        logging.disable()
        os.closerange(3, results.fileno())
        os.closerange(results.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        # One pickler for all, so that what results share here, they share in the caller.
        dump = pickle.Pickler(results, pickle.HIGHEST_PROTOCOL).dump
        for item in reversed(items):
            signal.alarm(_STUCK_SECONDS)
            if os.getppid() != parent:
                break
            dump(work(item))
            results.flush()
            finished[0] += 1
    finally:
        os._exit(0)
