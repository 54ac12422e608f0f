"""`check_sql`, `check`, `complete`, `definition`, `lineage` and `impact`."""

from __future__ import annotations

from typing import Any, TypeVar

from msgspec.structs import replace

from rpc_server.editor.checks.project import CHECKED_TYPES, Report
from rpc_server.editor.completion.items import Completions
from rpc_server.editor.definition import Definition
from rpc_server.editor.impact import Impact
from rpc_server.editor.lineage import Lineage
from rpc_server.editor.problems import Problem
from rpc_server.editor.service import Editor
from rpc_server.manifest.project import Project
from rpc_server.tasks.base import RemoteCallableTask
from rpc_server.tasks.project_request import ProjectRequest
from rpc_server.tasks.services import Services
from rpc_server.tasks.sql import decode_sql

AnyProblem = TypeVar("AnyProblem", bound=Problem)


def editor_for(services: Services, project: Project) -> Editor:
    """Return the workspace's editor. What it knows is of one warehouse, so another profile gets a new one."""
    editor = services.caches.get("editor")
    if editor is None or editor.adapter is not project.adapter:
        editor = services.caches["editor"] = Editor(project.adapter)
    return editor


class EditorTask(RemoteCallableTask):
    """The base of the methods that ask the editor."""

    @property
    def editor(self) -> Editor:
        return editor_for(self.services, self.project)

    def prepare(self) -> None:
        super().prepare()
        self.project = self.project_with(self.params.get("vars"))
        self.project = self.editor.with_unsaved(self.project, self.scope, self.params.get("unsaved") or {})

    def cursor(self) -> tuple[str, int, int, str | None]:
        params = self.params
        return decode_sql(params["sql"]), int(params["line"]), int(params["column"]), params.get("model")

    def masked(self, problems: list[AnyProblem]) -> list[AnyProblem]:
        return [replace(each, message=self.services.secrets.shown(each.message)) for each in problems]


class CheckSQLTask(EditorTask):
    """Finds the mistakes in one text."""

    METHOD_NAME = "check_sql"

    def run(self) -> dict[str, Any]:
        text, model = decode_sql(self.params["sql"]), self.params.get("model")
        return {"diagnostics": self.masked(self.editor.check_text(self.project, self.scope, text, model))}


class CheckTask(EditorTask):
    """Finds the mistakes in the selected nodes, or in the whole project."""

    METHOD_NAME = "check"

    def run(self) -> Report:
        selected = None
        if any(self.params.get(name) for name in ("select", "models", "exclude", "selector")):
            request = ProjectRequest(self)
            request.project = self.project
            selected = request.select_exactly(CHECKED_TYPES)
        report = self.editor.check_project(self.project, self.scope, selected)
        failure = report.warehouse_error and self.services.secrets.mask(report.warehouse_error)
        return replace(report, diagnostics=self.masked(report.diagnostics), warehouse_error=failure)


class CompleteTask(EditorTask):
    """Suggests what could stand at the cursor."""

    METHOD_NAME = "complete"

    def run(self) -> Completions:
        return self.editor.complete(self.project, self.scope, *self.cursor())


class DefinitionTask(EditorTask):
    """Finds where the name at the cursor is defined."""

    METHOD_NAME = "definition"

    def run(self) -> Definition:
        return self.editor.definition(self.project, *self.cursor())


class LineageTask(EditorTask):
    """Traces a model or a column upstream and downstream."""

    METHOD_NAME = "lineage"

    def run(self) -> Lineage:
        get = self.params.get
        text = None if get("sql") is None else decode_sql(self.params["sql"])
        direction = get("direction") or "both"
        return self.editor.lineage(self.project, self.scope, get("model"), get("column"), direction, get("depth"), text)


class ImpactTask(EditorTask):
    """Lists what uses a model or a column."""

    METHOD_NAME = "impact"

    def run(self) -> Impact:
        return self.editor.impact(self.project, self.scope, self.params["model"], self.params.get("column"))
