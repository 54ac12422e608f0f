"""`retry`: the last command again, on the nodes that failed or were skipped."""

from __future__ import annotations

import logging
from typing import Any

from rpc_server import schema
from rpc_server.errors import InvalidParams
from rpc_server.manifest.selection import State
from rpc_server.tasks import dbt_rpc
from rpc_server.tasks.base import Lane, RemoteCallableTask
from rpc_server.tasks.methods import task_class
from rpc_server.tasks.project import GraphTask

# By the `which` of run_results.json.
_METHODS = {name: name for name in ("build", "run", "test", "seed", "snapshot", "compile", "clone", "run-operation")}
_METHODS["generate"] = "docs.generate"
_UNDONE = frozenset({"error", "fail", "skipped", "runtime error"})
# The nodes are known by now, and the rest is about the earlier request and not its work.
_NOT_REPEATED = frozenset({"select", "models", "exclude", "selector", "show", "warn_error"})


class RetryTask(RemoteCallableTask):
    """Runs the last command again, from its run_results.json."""

    METHOD_NAME = "retry"
    supports_async = True
    lane = Lane.PROJECT

    def prepare(self) -> None:
        super().prepare()
        config = self.project.config
        state = State(config.root.root / (self.params.get("state") or config.target_path))
        args, statuses = state.args, state.statuses
        if (method := _METHODS.get(args.get("which", ""))) is None:
            raise InvalidParams(f"The last command, '{args.get('which')}', cannot be retried.", param="state")
        if (target := args.get("target")) not in (None, config.profile.target_name):
            raise InvalidParams(
                f"The last command ran on the target '{target}', and this is '{config.target['name']}'."
            )
        if "partial success" in statuses.values():
            raise InvalidParams(
                "dbt left batches of a microbatch model undone. Run it with --event-time-start and --event-time-end."
            )
        wanted = _UNDONE | {"warn"} if self.params.get("warn_error") else _UNDONE
        undone = {unique_id for unique_id, status in statuses.items() if status in wanted}
        known = schema.method_schema(method, "params")["properties"]
        earlier = {name: value for name, value in args.items() if name not in _NOT_REPEATED and value not in (None, [])}
        own = {name: value for name, value in self.params.items() if name != "state" and value is not None}
        params = {name: value for name, value in (earlier | own).items() if name in known}
        if params.get("vars") == config.cli_vars:
            del params["vars"]
        self._task = self.subtask(task_class(method), params) if undone else None
        if isinstance(self._task, GraphTask):
            self._task.retried = undone

    def run(self) -> dict[str, Any]:
        if self._task is None:
            self.log(logging.WARNING, "Nothing to do: nothing failed in the last command.")
            return dbt_rpc.run_fields([], 0)
        fields = self._task.run()
        self.failed = self._task.failed
        return {"elapsed_time": 0, "args": {}, **fields}
