"""Waiting on a remote service without outlasting a task's timeout or its kill."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import TypeVar

from rpc_server.cancellation import Scope
from rpc_server.errors import Cancelled

T = TypeVar("T")

#: How long a cancelled task waits for the warehouse to confirm that its work has stopped.
CANCEL_GRACE_SECONDS = 10.0


def in_background(work: Callable[[], T]) -> Future[T]:
    """Start `work` on a daemon thread. An executor's thread would keep the process alive while a socket hangs."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="warehouse-call", daemon=True).start()
    return future


def outcome(future: Future[T], scope: Scope, *, grace: float = 0) -> T:
    """Return the result of work that cannot be interrupted.

    If the scope ends, the work has `grace` seconds to notice.
    """
    woken = threading.Event()
    future.add_done_callback(lambda _: woken.set())
    try:
        with scope.on_cancel(woken.set):
            while not (future.done() or scope.cancelled):
                woken.wait(1)
    finally:
        wait([future], grace)
    scope.check()
    return future.result()


def connected(connect: Callable[[], T], close: Callable[[T], object], scope: Scope) -> T:
    """Connect without making a timeout or a kill wait for a silent host. What opens too late is closed."""
    opening = in_background(connect)
    try:
        return outcome(opening, scope)
    except Cancelled:
        opening.add_done_callback(lambda late: None if late.exception() else close(late.result()))
        raise


def pause(scope: Scope, seconds: float) -> None:
    woken = threading.Event()
    with scope.on_cancel(woken.set):
        woken.wait(seconds)
    scope.check()


def growing(first: float, longest: float) -> Iterator[float]:
    """Yield pauses that are short for quick work, and that spare the service during long work."""
    while True:
        yield min(first, longest)
        first = min(first * 1.5, longest)


@contextmanager
def interruptible(scope: Scope, interrupt: Callable[[], object], every: float = 0.02) -> Iterator[None]:
    """Interrupt until the block ends, once the scope is cancelled: one that comes before the query starts is lost."""
    done = threading.Event()

    def insist() -> None:
        with suppress(Exception):  # The connection may be closed by now.
            while not done.is_set():
                interrupt()
                done.wait(every)

    try:
        with scope.on_cancel(lambda: threading.Thread(target=insist, daemon=True).start()):
            yield
    finally:
        done.set()
