"""The methods that manage the server and its tasks. They answer in every state, however busy it is."""

from __future__ import annotations

import os
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from rpc_server.cancellation import Scope
from rpc_server.errors import Error, InvalidParams, UnknownTask
from rpc_server.tasks import dbt_rpc, store, wire
from rpc_server.tasks.base import Lane, RemoteCallableTask

# How long `kill` and `reload` wait to see their effect, so that the caller's next request sees it too.
_PATIENCE_SECONDS = 1.0


class ManagementTask(RemoteCallableTask):
    """The base of the methods that never queue and need no project."""

    lane = Lane.IMMEDIATE
    needs_project = False


class StatusTask(ManagementTask):
    """Says whether the project is ready."""

    METHOD_NAME = "status"

    def run(self) -> dict[str, Any]:
        return self.services.projects.status()


class ReloadTask(ManagementTask):
    """Has the project's files read again."""

    METHOD_NAME = "reload"

    def run(self) -> int:
        self.services.projects.reload()
        # A slow parse carries on after the answer, and a failed one shows in `status`.
        with suppress(Error):
            self.services.projects.current(Scope(_PATIENCE_SECONDS))
        return os.getpid()


class PollTask(ManagementTask):
    """Gives a task's state, log and result."""

    METHOD_NAME = "poll"

    def run(self) -> msgspec.Raw:
        token = self.params["request_token"]
        record = self.services.tasks.find(token.lower())
        if record is None:
            raise UnknownTask(f"No task has the token '{token[:100]}'. A finished task is kept only for a while.")
        logs_start = None if self.params.get("logs") is False else int(self.params.get("logs_start") or 0)
        if record.state == "error" and record.error:
            failure = msgspec.json.decode(record.error, type=wire.Failure)
            failure.data["logs"] = dbt_rpc.task_logs(record, logs_start)
            raise wire.Relayed(failure)
        return msgspec.Raw(dbt_rpc.poll_result(record, logs_start))


class PsTask(ManagementTask):
    """Lists the tasks."""

    METHOD_NAME = "ps"

    def run(self) -> dict[str, Any]:
        tasks = self.services.tasks
        # By id, because a task can finish between the two looks.
        records = {record.id: record for record in tasks.active()} if self.params.get("active") is not False else {}
        if self.params.get("completed"):
            records |= {record.id: record for record in tasks.finished()}
        return {"rows": [dbt_rpc.ps_row(row) for row in sorted(records.values(), key=lambda r: r.start)], "logs": []}


class KillTask(ManagementTask):
    """Cancels a task."""

    METHOD_NAME = "kill"

    def run(self) -> dict[str, Any]:
        return {"state": self._kill(self.params["task_id"].lower()), "logs": []}

    def _kill(self, task_id: str) -> str:
        record = self.services.tasks.find(task_id)
        if record is None:
            return "missing"
        if record.end is not None:
            return "finished"
        store.stop([record], "The task was killed.", _PATIENCE_SECONDS)
        return "killed" if record.state in ("killed", "running") else "finished"


class GcTask(ManagementTask):
    """Forgets finished tasks."""

    METHOD_NAME = "gc"

    def run(self) -> dict[str, Any]:
        tasks = self.services.tasks
        task_ids = list(self.params.get("task_ids") or ())
        if (before := self.params.get("before")) is not None:
            cutoff = _parse_time(before)
            task_ids += [record.id for record in tasks.finished() if record.end and record.end < cutoff]
        outcome: dict[str, list[str]] = {"deleted": [], "missing": [], "running": []}
        for task_id in dict.fromkeys(task_ids):
            outcome[self._forget(task_id)].append(task_id)
        tasks.retain(**self.params.get("settings") or {})
        return {**outcome, "logs": []}

    def _forget(self, task_id: str) -> str:
        record = self.services.tasks.find(task_id.lower())
        if record is None:
            return "missing"
        if record.end is None:
            return "running"
        self.services.tasks.forget(record.id)
        return "deleted"


def _parse_time(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        message = f"Invalid param 'before': '{text[:100]}' is not a time such as 2020-01-02T03:04:05Z."
        raise InvalidParams(message, param="before") from None
