"""The params that project methods share, with their defaults, read as a selection and an invocation."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from rpc_server.config import setting, severity_of
from rpc_server.context.invocation import Invocation
from rpc_server.errors import CompilationError, Error, InvalidParams
from rpc_server.manifest.selection import Selection, State, select
from rpc_server.materializations.deferral import deferred_relations
from rpc_server.materializations.periods import sample_window
from rpc_server.tasks.base import RemoteCallableTask

# These are about the request, not the command, so `invocation_args_dict` and run_results.json leave them out.
_TRANSPORT = frozenset({"wait", "timeout", "timeout_seconds", "task_tags"})
# `status` lists them all.
_MAX_LOGGED_WARNINGS = 20
# Switches that dbt's environment variables, and then the project's `flags`, can turn on for every request.
_AMBIENT_SWITCHES = ("defer", "favor_state", "fail_fast", "warn_error")


class ProjectRequest:
    """One task's params, and the project under its vars."""

    def __init__(self, task: RemoteCallableTask) -> None:
        self._task = task
        given = {name: value for name, value in task.params.items() if value is not None}
        self._served = task.project
        self.project = task.project_with(given.get("vars"))
        self.params: dict[str, Any] = {name: task.switch(name) for name in _AMBIENT_SWITCHES} | given
        self.threads = int(self.params.get("threads") or self.project.config.profile.threads)
        self._report_parse_warnings()

    def words(self, name: str) -> list[str]:
        """Return the words of a param that is a list of strings or one string, with or without spaces."""
        value = self.params.get(name, [])
        return [word for text in ([value] if isinstance(value, str) else value) for word in text.split()]

    def select(self, resource_types: Sequence[str], extra_types: Sequence[str] = ()) -> set[str]:
        """Return the selected nodes of these types.

        The request's `resource_types` can narrow them, or add `extra_types`.
        """
        groups = {"default": resource_types, "all": (*resource_types, *extra_types)}
        wanted = self._types("resource_types", groups) or set(resource_types)
        return self.select_exactly(wanted, without=self._types("exclude_resource_types", groups))

    def select_exactly(self, resource_types: Collection[str], without: Collection[str] = ()) -> set[str]:
        """Return the selected nodes of these types, whatever the request's own `resource_types` say."""
        selection = Selection(
            select=self.words("models") or self.words("select"),
            exclude=self.words("exclude"),
            selector=self.params.get("selector"),
            resource_types=sorted(resource_types),
            exclude_resource_types=sorted(without),
            indirect_selection=self.params.get("indirect_selection"),
            state=self._state,
        )
        return select(self.project, selection, warn=self.warn)

    def invocation(
        self, which: str, selected: Collection[str] = (), built: Collection[str] = (), *, defer: bool = True
    ) -> Invocation:
        """Return the task's invocation. `built` holds the nodes whose relations the task is about to write."""
        params = self.params
        args = {name: value for name, value in params.items() if name not in _TRANSPORT and name != "models"}
        args |= {"which": which, "threads": self.threads, "vars": self.project.config.cli_vars}
        args |= {"select": self.words("models") or self.words("select"), "exclude": self.words("exclude")}
        args |= {
            "project_dir": str(self.project.config.root.root),
            "profiles_dir": str(self.project.config.profiles_dir),
        }
        args["invocation_command"] = self._task.call.command_line or f"dbt {which}"
        return self._task.invocation(
            which=which,
            full_refresh=params.get("full_refresh", False),
            empty=params.get("empty", False),
            sample=sample_window(params["sample"], datetime.now(UTC)) if "sample" in params else None,
            store_failures=params.get("store_failures", False),
            selected=selected,
            deferred=self._deferred(selected, built) if defer and params["defer"] else {},
            args=args,
        )

    def deferred_state(self, asker: str) -> State:
        """Return the state that names another environment's relations."""
        if (state := self._read_state("defer_state") or self._state) is None:
            raise InvalidParams(
                f"{asker} needs `state` or `defer_state`: a folder with a manifest.json.", param="state"
            )
        return state

    def warn(self, event: str, message: str) -> None:
        """Log a warning, or raise it if `warn_error_options` makes an error of `event`, which is dbt's name for it."""
        if (severity := severity_of(event, self.project.config.flags, self.params)) == "error":
            raise CompilationError(f"{message.removesuffix('.')}. This warning is an error because of `warn_error`.")
        if severity:
            self._task.log(logging.WARNING, message)

    def _report_parse_warnings(self) -> None:
        """Log the parse's warnings. As in dbt, one that counts as an error stops every task, whatever it selects."""
        warnings = self.project.warnings(self.params)
        if error := next((each for each in warnings if each.severity == "error"), None):
            message = f"{error.message} This warning, {error.event}, is an error because of `warn_error`."
            raise CompilationError(message, file=error.file, line=error.line)
        for warning in warnings[:_MAX_LOGGED_WARNINGS]:
            self._task.log(logging.WARNING, str(warning))

    def is_current(self) -> bool:
        """Return whether the project's files are still as they were when the request came."""
        try:
            return self._task.services.projects.current(self._task.scope) is self._served
        except Error:
            return False

    def _types(self, param: str, groups: dict[str, Sequence[str]]) -> set[str]:
        named = self.words(param)
        if unknown := [name for name in named if name not in groups and name not in groups["all"]]:
            known = ", ".join([*groups["all"], *groups])
            raise InvalidParams(f"Invalid param '{param}': '{unknown[0]}' is not one of {known}.", param=param)
        return {kind for name in named for kind in groups.get(name, [name])}

    @cached_property
    def _state(self) -> State | None:
        return self._read_state("state")

    def _read_state(self, param: str) -> State | None:
        config = self.project.config
        folder = self.params.get(param) or setting(config.environ, param.upper())
        return State(config.root.root / folder) if folder else None

    def _deferred(self, selected: Collection[str], built: Collection[str]) -> dict[str, Any]:
        project = self.project
        state = self.deferred_state("`defer`")
        favored = project.manifest.resources.keys() - selected if self.params["favor_state"] else ()
        with project.adapter.session(self._task.scope) as session:
            return deferred_relations(project, state, session, built=built, favored=favored)
