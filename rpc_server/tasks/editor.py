"""`check_sql`, `complete`, `definition` and `lineage`."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from rpc_server.editor.definition import Definition
from rpc_server.editor.items import Completions
from rpc_server.editor.lineage import Lineage
from rpc_server.editor.service import Editor
from rpc_server.tasks import wire
from rpc_server.tasks.base import RemoteCallableTask
from rpc_server.tasks.sql import decode_sql


def _editor(task: RemoteCallableTask) -> Editor:
    """The server's editor. What it knows is of one warehouse, so another profile gets a new one."""
    caches, adapter = task.services.caches, task.project.adapter
    editor = caches.get("editor")
    if editor is None or editor.adapter is not adapter:
        editor = caches["editor"] = Editor(adapter)
    return editor


def _cursor(params: dict[str, Any]) -> tuple[str, int, int, str | None]:
    return decode_sql(params["sql"]), int(params["line"]), int(params["column"]), params.get("model")


class CheckSQLTask(RemoteCallableTask):
    METHOD_NAME = "check_sql"

    def run(self) -> dict[str, Any]:
        text, mask = decode_sql(self.params["sql"]), self.services.secrets.mask
        self.project = self.project_with(self.params.get("vars"))
        problems = _editor(self).check(self.project, self.scope, text, self.params.get("model"))
        return {"diagnostics": [replace(each, message=wire.sendable(mask(each.message))) for each in problems]}


class CompleteTask(RemoteCallableTask):
    METHOD_NAME = "complete"

    def run(self) -> Completions:
        return _editor(self).complete(self.project, self.scope, *_cursor(self.params))


class DefinitionTask(RemoteCallableTask):
    METHOD_NAME = "definition"

    def run(self) -> Definition:
        return _editor(self).definition(self.project, *_cursor(self.params))


class LineageTask(RemoteCallableTask):
    METHOD_NAME = "lineage"

    def run(self) -> Lineage:
        params = self.params
        direction = params.get("direction") or "both"
        return _editor(self).lineage(
            self.project, self.scope, params["model"], params.get("column"), direction, params.get("depth")
        )
