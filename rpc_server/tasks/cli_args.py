"""`cli_args`: a dbt command line, run by the method that does the same."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from rpc_server import schema
from rpc_server.tasks.base import Lane, RemoteCallableTask
from rpc_server.tasks.command_line import Command, flag, parse_command, refuse
from rpc_server.tasks.methods import task_class
from rpc_server.tasks.project_list import ListTask


class CliArgsTask(RemoteCallableTask):
    METHOD_NAME = "cli_args"
    supports_async = True
    lane = Lane.PROJECT

    def prepare(self) -> None:
        command = parse_command(self.params["cli"])
        self.call.command_line = self.services.secrets.mask(f"dbt {self.params['cli']}")
        self._task = self.subtask(task_class(command.method), self._params(command))
        for name, value in command.settings.items():
            if not self._is_served(name, value):
                refuse(f"{flag(name)} cannot differ from what the server was started with.")

    def run(self) -> dict[str, Any]:
        task = self._task
        fields = task.listing() if isinstance(task, ListTask) else task.run()
        self.failed = task.failed
        return fields

    def _params(self, command: Command) -> dict[str, Any]:
        """The command's params, with the request's own `vars` and `full_refresh` where the line does not give them."""
        params: dict[str, Any] = {"output": "selector"} if command.method == "list" else {}
        if self.params.get("full_refresh"):
            params["full_refresh"] = True
        params |= command.params | {"vars": (self.params.get("vars") or {}) | command.params.get("vars", {})}
        known = schema.method_schema(command.method, "params")["properties"]
        if unknown := [name for name in params if name not in known]:
            refuse(f"{flag(unknown[0])} is not supported by {command.method}.")
        if problem := schema.validator(command.method, "params").problem(params):
            refuse(problem[1])
        return params

    def _is_served(self, name: str, value: str) -> bool:
        config = self.services.projects.current(self.scope).config
        root = config.root.root
        if name in ("target", "profile"):
            return value == (config.profile.target_name if name == "target" else config.profile.name)
        folders = {
            "project_dir": [root],
            "target_path": [config.target_path],
            "profiles_dir": [path.parent for path in config.files if path.name == "profiles.yml" and path.exists()],
        }
        return (root / Path(value).expanduser()).resolve() in [folder.resolve() for folder in folders[name]]
