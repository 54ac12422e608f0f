"""`cli_args`: a dbt command line, run by the method that does the same."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from rpc_server import schema
from rpc_server.tasks.base import Lane, RemoteCallableTask
from rpc_server.tasks.command_line import Command, flag, parse_command, refuse
from rpc_server.tasks.methods import task_class
from rpc_server.tasks.project_list import ListTask

# A server has settled these, and a line cannot change them.
_FIXED = ("warn_error_options", "maximum_seed_size_mib", "log_path")


class CliArgsTask(RemoteCallableTask):
    """Runs a dbt command line as a subtask."""

    METHOD_NAME = "cli_args"
    supports_async = True
    lane = Lane.PROJECT
    needs_project = False

    def prepare(self) -> None:
        try:
            command = parse_command(shlex.split(self.params["cli"]))
        except ValueError as error:
            refuse(f"{error}.")
        if "add_package" in command.settings:
            refuse("--add-package needs a terminal. Run it with `rpc-dbt`.")
        if command.method is None:
            refuse(f"The command '{command.name}' needs a terminal. Run it with `rpc-dbt`.")
        self.call.command_line = self.services.secrets.mask(f"dbt {self.params['cli']}")
        self._task = self.subtask(task_class(command.method), self._params(command, command.method))
        for name, value in command.settings.items():
            if not self._is_served(name, value) or (name, command.name) == ("output", "source freshness"):
                refuse(f"{flag(name)} cannot differ from what the server was started with.")

    def run(self) -> dict[str, Any]:
        task = self._task
        fields = task.listing() if isinstance(task, ListTask) else task.run()
        self.failed = task.failed
        return fields

    def _params(self, command: Command, method: str) -> dict[str, Any]:
        """Return the line's params, with the request's `vars` and `full_refresh` where the line does not give them."""
        params: dict[str, Any] = {"output": "selector"} if method == "list" else {}
        if self.params.get("full_refresh"):
            params["full_refresh"] = True
        params |= command.params | {"vars": (self.params.get("vars") or {}) | command.params.get("vars", {})}
        if problem := schema.validator(method, "params").problem(params):
            refuse(problem[1])
        return params

    def _is_served(self, name: str, value: Any) -> bool:
        if name not in ("target", "profile", "project_dir", "target_path", "profiles_dir"):
            return name not in _FIXED and (name, value) != ("write_json", False)
        config = self.services.projects.current(self.scope).config
        if name in ("target", "profile"):
            return value == (config.profile.target_name if name == "target" else config.profile.name)
        root = config.root.root
        folder = {"project_dir": root, "target_path": config.target_path, "profiles_dir": config.profiles_dir}[name]
        return (root / Path(value).expanduser()).resolve() == folder.resolve()
