"""The base of every method: validation, the task's life and exception handling."""

from __future__ import annotations

import enum
import logging
import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from rpc_server import schema
from rpc_server.cancellation import Scope
from rpc_server.config import setting
from rpc_server.errors import Cancelled, InvalidParams, InvalidRequest, TimedOut
from rpc_server.tasks import dbt_rpc, wire
from rpc_server.tasks.record import Call, TaskRecord
from rpc_server.tasks.services import STATEMENT_SENT, TASK_FAILED, Services

if TYPE_CHECKING:
    from rpc_server.context.invocation import Invocation
    from rpc_server.manifest.project import Project


class Lane(enum.Enum):
    """Where a method waits its turn. A full lane holds up no other, so slow queries never delay a keystroke."""

    # Never queued, not listed by `ps`, and answered with a bare result.
    IMMEDIATE = "immediate"
    # Questions about the project, such as completion.
    EDITOR = "editor"
    COMPILE = "compile"
    # Queries that may take any time.
    INTERACTIVE = "interactive"
    # Answered with a request token unless the caller asks to wait.
    PROJECT = "project"


class RemoteCallableTask(ABC):
    """The base of every method.

    One instance answers one request. A subclass names its method, says how it may be called, and has a `run`.
    """

    METHOD_NAME: ClassVar[str]
    supports_sync: ClassVar[bool] = True
    supports_async: ClassVar[bool] = False
    lane: ClassVar[Lane] = Lane.EDITOR
    # If true, `project` is set before `run`, and a project that does not load refuses the request.
    needs_project: ClassVar[bool] = True
    # Whether the method exists to change the warehouse or the project, so that a read-only workspace refuses it.
    writes: ClassVar[bool] = False

    params: dict[str, Any]
    scope: Scope
    record: TaskRecord
    project: Project

    def __init__(self, services: Services, call: Call) -> None:
        self.services = services
        self.call = call
        # Set by `run` when it has a result to give although a node or a test failed.
        self.failed = False

    @abstractmethod
    def run(self) -> Any:
        """Do the work and return the result's fields. Raise an `Error` to fail."""

    def prepare(self) -> None:
        """Get the project. This runs before any token is given out, so what it raises is the request's answer."""
        if self.needs_project:
            self.project = self.services.projects.current(self.scope)

    def polled(self, data: Any) -> dict[str, Any] | None:
        """Return the fields that a finished poll adds, given what `run` returned."""
        return None if self.record.waited and self.lane is not Lane.PROJECT else data

    def project_with(self, vars: dict[str, Any] | None) -> Project:
        """Return this request's project, parsed as if these vars were on the command line."""
        return self.services.projects.with_vars(self.project, vars, self.scope) if vars else self.project

    def switch(self, name: str, default: bool = False) -> bool:
        """Return a param that is true or false, or else dbt's variable of that name, or else the project's flag."""
        if (given := self.params.get(name)) is not None:
            return given
        config = self.project.config
        if text := setting(config.environ, name.upper()):
            return text.lower() in ("1", "true", "t", "yes", "y", "on")
        return bool(config.flags.get(name, default))

    def invocation(self, **fields: Any) -> Invocation:
        """Return an invocation that stops with this task and logs to it."""
        from rpc_server.context.invocation import Invocation

        # Not `self.log`: a cycle through this task would hold its SQL until the next full collection.
        invocation = Invocation(self.scope, log=partial(_log, self.record, self.services), **fields)
        if self.call.invocation_id:
            invocation.id = self.call.invocation_id
        return invocation

    def log(self, level: int, message: str, event: object = None, **extra: Any) -> None:
        """Add to the log that `poll` gives, from any thread. `level` is one of `logging`'s."""
        _log(self.record, self.services, level, message, event, **extra)

    @contextmanager
    def writing_artifacts(self) -> Iterator[None]:
        """Turn an OSError into a warning: the work is done, so a full disk must not cost the caller its results."""
        try:
            yield
        except OSError as error:
            self.log(logging.WARNING, f"Not every artifact could be written: {error}.")

    def progress(self, done: int, total: int) -> None:
        self.record.progress = (done, total)

    def handle(self) -> bytes | wire.Failure:
        """Return the request's result as JSON text, or its error. Never raises."""
        try:
            self._accept()
            return self._answer_now() if self.lane is Lane.IMMEDIATE else self._answer_as_task()
        except Exception as error:
            return self._failure(error)

    def subtask(self, kind: type[RemoteCallableTask], params: dict[str, Any]) -> RemoteCallableTask:
        """Return another method's task, ready to `run` as a part of this one, with its deadline, log and id."""
        task = kind(self.services, replace(self.call, params=params))
        task.params, task.scope, task.record = task._checked_params(), self.scope, self.record
        task.prepare()
        return task

    def _checked_params(self) -> dict[str, Any]:
        """Return the call's params with the workspace's defaults, or refuse the call."""
        params, policy = self.call.params, self.services.policy
        if not isinstance(params, dict):
            if params:
                raise InvalidParams("Give `params` by name, as an object, not by position.")
            params = {}
        if problem := schema.validator(self.METHOD_NAME, "params").problem(params):
            raise InvalidParams(problem[1], param=problem[0])
        if self.writes and policy.read_only:
            raise InvalidRequest(f"`{self.METHOD_NAME}` writes, and this server is read-only.")
        if not policy.defaults:
            return params
        known = schema.method_schema(self.METHOD_NAME, "params").get("properties", ())
        return params | {
            name: value for name, value in policy.defaults.items() if name in known and params.get(name) is None
        }

    def _accept(self) -> None:
        params = self.params = self._checked_params()
        self.scope = Scope(_timeout(params))
        if listener := self.services.policy.listener:
            shown = self.services.secrets.shown
            self.scope.on_statement = lambda sql: listener(logging.DEBUG, shown(sql), STATEMENT_SENT)
        tags = params.get("task_tags")
        self.record = TaskRecord(
            self.call, self.scope, None if tags is None else wire.encode(tags), waited=self._waits()
        )

    def _waits(self) -> bool:
        wait = self.params.get("wait")
        if wait is None:
            prefers_token = self.lane is Lane.PROJECT or self.services.policy.dbt_rpc
            return self.supports_sync and not (self.supports_async and prefers_token)
        if not (self.supports_sync if wait else self.supports_async):
            raise InvalidParams(
                f"`{self.METHOD_NAME}` cannot be called with `wait: {str(wait).lower()}`.", param="wait"
            )
        return wait

    def _answer_now(self) -> bytes:
        self.prepare()
        return wire.encode(self.run())

    def _answer_as_task(self) -> bytes | wire.Failure:
        record = self.record
        self.services.tasks.admit(record, self.lane.value)
        self.call.task_id = record.id
        try:
            self.prepare()
            if not record.waited:
                threading.Thread(target=self._work, name=f"task-{record.id[:8]}", daemon=True).start()
                return wire.encode({"request_token": record.id})
        except Exception as error:
            return self._end_with(error)
        return self._work()

    def _work(self) -> bytes | wire.Failure:
        """Run the task to its end. The return value is the answer for a caller who waits."""
        record, tasks = self.record, self.services.tasks
        try:
            tasks.wait_for_turn(record)
            data = self.run()
            if (fields := self.polled(data)) is not None:
                record.result = wire.encode(fields)
            # Encoded before the task ends, so that a value with no JSON form fails it.
            body = wire.encode(data) if record.waited and self.lane is not Lane.PROJECT else None
        except BaseException as error:  # Even `sys.exit` in a Python model must not leave the task running for ever.
            return self._end_with(error)
        tasks.finish(record, "failed" if self.failed else "success")
        if not record.waited:
            return b""
        return wire.envelope(record.id, self.failed, body or dbt_rpc.poll_result(record))

    def _end_with(self, error: BaseException) -> wire.Failure:
        failure = self._failure(error)
        _release_locals(error)
        killed = isinstance(error, Cancelled) and not isinstance(error, TimedOut)
        self.log(logging.ERROR, failure.data["message"], TASK_FAILED)
        self.record.error = wire.encode(failure)
        self.services.tasks.finish(self.record, "killed" if killed else "error")
        return failure

    def _failure(self, error: BaseException) -> wire.Failure:
        params = self.call.params
        tags = params.get("task_tags") if isinstance(params, dict) else None
        return wire.failure(error, self.services.secrets, tags if isinstance(tags, dict) else None)


def _log(record: TaskRecord, services: Services, level: int, message: str, event: object = None, **extra: Any) -> None:
    text = services.secrets.shown(str(message))
    record.log.add(level, text, extra)
    if services.policy.listener:
        services.policy.listener(level, text, event)


def _release_locals(error: BaseException | None) -> None:
    """Clear the error's frames. They form a cycle, which would hold a refused result's rows until a full collection."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def _timeout(params: dict[str, Any]) -> float | None:
    """Return the sooner of `timeout_seconds` and `timeout`, which is dbt-rpc's name for it."""
    given = [seconds for name in ("timeout_seconds", "timeout") if (seconds := params.get(name)) is not None]
    return min(*given, threading.TIMEOUT_MAX) if given else None
