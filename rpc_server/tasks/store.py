"""The tasks that are queued, running and finished, each within a bound."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from rpc_server.errors import Cancelled, LimitExceeded
from rpc_server.tasks.record import TaskRecord

# By lane: how many tasks run at once, and how many more may wait.
MAX_RUNNING = {"editor": 16, "compile": 16, "interactive": 16, "project": 4}
MAX_QUEUED = {"editor": 256, "compile": 256, "interactive": 256, "project": 64}
# For the results, errors and logs of finished tasks together. The newest task is kept whatever its size.
MAX_RETAINED_BYTES = 64 * 2**20
_SWEEP_SECONDS = 0.02


@dataclass(frozen=True, slots=True)
class Retention:
    """The settings of `gc`."""

    maxsize: int = 1000
    reapsize: int = 500
    auto_reap_age: float = 30 * 24 * 3600


@dataclass(slots=True)
class _Lane:
    admitted: set[str] = field(default_factory=set)
    running: set[str] = field(default_factory=set)
    # In order of arrival.
    waiting: dict[str, threading.Event] = field(default_factory=dict)


class TaskStore:
    """Admits tasks to their lanes, and keeps finished ones for `poll`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lanes = {name: _Lane() for name in MAX_RUNNING}
        self._active: dict[str, tuple[TaskRecord, str]] = {}
        # Finished tasks and their sizes, oldest first. Those whose callers waited have been answered, so they go
        # first: a stream of scratch queries never pushes out a build's result before it is polled.
        self._answered: OrderedDict[str, tuple[TaskRecord, int]] = OrderedDict()
        self._pollable: OrderedDict[str, tuple[TaskRecord, int]] = OrderedDict()
        self._retention = Retention()
        self.closed = False
        self.retained_bytes = 0
        # By `time.monotonic`. Background work gives way while requests keep coming.
        self.last_admitted = 0.0

    def admit(self, record: TaskRecord, lane_name: str) -> None:
        """List a new task, or refuse it. An admitted task must be passed to `finish`."""
        lane = self._lanes[lane_name]
        with self._lock:
            if self.closed:
                raise Cancelled("The server is stopping and takes no new work.")
            if len(lane.admitted) >= MAX_RUNNING[lane_name] + MAX_QUEUED[lane_name]:
                raise LimitExceeded(
                    f"The server is busy: the queue is at its limit of {MAX_QUEUED[lane_name]} {lane_name} tasks, "
                    f"behind {MAX_RUNNING[lane_name]} running. Try again later, or see `ps` and `kill`."
                )
            lane.admitted.add(record.id)
            self._active[record.id] = (record, lane_name)
        self.last_admitted = time.monotonic()

    def wait_for_turn(self, record: TaskRecord) -> None:
        """Block until the task's lane has room, or the task is cancelled."""
        with self._lock:
            lane_name = self._active[record.id][1]
            lane = self._lanes[lane_name]
            if len(lane.running) < MAX_RUNNING[lane_name]:
                lane.running.add(record.id)
                return
            turn = lane.waiting[record.id] = threading.Event()
        with record.scope.on_cancel(turn.set):
            turn.wait()
        record.scope.check()

    def finish(self, record: TaskRecord, state: str) -> None:
        """Record that a task has ended, and give its place to the next."""
        size = record.size
        with self._lock:
            self._leave(self._lanes[self._active.pop(record.id)[1]], record.id)
            record.hung_up = None
            record.end = time.time()
            record.state = state
            (self._answered if record.waited else self._pollable)[record.id] = (record, size)
            self.retained_bytes += size
            self._reap()

    def find(self, task_id: str) -> TaskRecord | None:
        with self._lock:
            entry = self._active.get(task_id) or self._pollable.get(task_id) or self._answered.get(task_id)
        return entry[0] if entry else None

    def active(self) -> list[TaskRecord]:
        with self._lock:
            return [record for record, _ in self._active.values()]

    def finished(self) -> list[TaskRecord]:
        with self._lock:
            self._reap()
            return [record for record, _ in (*self._pollable.values(), *self._answered.values())]

    def load(self) -> dict[str, tuple[int, int]]:
        """Return how many tasks are running and how many are waiting, by lane."""
        with self._lock:
            return {
                name: (len(lane.running), len(lane.admitted) - len(lane.running)) for name, lane in self._lanes.items()
            }

    def forget(self, task_id: str) -> None:
        with self._lock:
            if entry := self._pollable.pop(task_id, None) or self._answered.pop(task_id, None):
                self.retained_bytes -= entry[1]

    def retain(self, **settings: int) -> None:
        with self._lock:
            self._retention = replace(self._retention, **settings)

    def cancel_abandoned(self) -> None:
        """Stop every task whose caller was waiting and has gone."""
        for record in self.active():
            if (hung_up := record.hung_up) and hung_up():
                record.scope.cancel("The caller hung up.")

    def close(self) -> None:
        """Refuse new tasks from now on."""
        with self._lock:
            self.closed = True

    def _leave(self, lane: _Lane, task_id: str) -> None:
        lane.admitted.remove(task_id)
        lane.waiting.pop(task_id, None)
        if task_id in lane.running:
            lane.running.remove(task_id)
            if successor := next(iter(lane.waiting), None):
                lane.running.add(successor)
                lane.waiting.pop(successor).set()

    def _reap(self) -> None:
        limits, answered, pollable = self._retention, self._answered, self._pollable
        if len(answered) + len(pollable) > limits.reapsize:
            now = time.time()
            for kept in (answered, pollable):
                while kept and now - (next(iter(kept.values()))[0].end or now) > limits.auto_reap_age:
                    self._drop_oldest(kept)
        while len(answered) + len(pollable) > limits.maxsize:
            self._drop_oldest(answered or pollable)
        while self.retained_bytes > MAX_RETAINED_BYTES and (answered or len(pollable) > 1):
            self._drop_oldest(answered or pollable)

    def _drop_oldest(self, kept: OrderedDict[str, tuple[TaskRecord, int]]) -> None:
        self.retained_bytes -= kept.popitem(last=False)[1][1]


def stop(records: Iterable[TaskRecord], reason: str, patience: float) -> None:
    """Cancel these tasks and give them some seconds to end.

    The cancellation is repeated, because a database ignores one that arrives just before its query does.
    """
    deadline = time.monotonic() + patience
    while (records := [record for record in records if record.end is None]) and time.monotonic() < deadline:
        for record in records:
            record.scope.cancel(reason)
        time.sleep(_SWEEP_SECONDS)
