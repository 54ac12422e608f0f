"""`docs.generate` and `get-manifest`: the project and its relations, described."""

from __future__ import annotations

import time
from typing import Any

import msgspec

from rpc_server.artifacts.catalog import Catalog
from rpc_server.artifacts.results import NodeResult, Status
from rpc_server.context.invocation import Invocation
from rpc_server.manifest.nodes import REFABLE, Node
from rpc_server.tasks import wire
from rpc_server.tasks.base import Lane, RemoteCallableTask
from rpc_server.tasks.project import COMPILED_TYPES, GraphTask
from rpc_server.tasks.project_request import ProjectRequest


class DocsTask(GraphTask):
    """Compiles the selection, then reads its relations. What does not compile is an error, and stops nothing."""

    METHOD_NAME = "docs.generate"
    resource_types = COMPILED_TYPES
    which = "generate"
    compiles_only = True

    def selected(self) -> set[str]:
        return super().selected() if self.request.params.get("compile", True) else set()

    def record_results(self, results: list[NodeResult], invocation: Invocation, elapsed: float) -> None:
        if results:
            super().record_results(results, invocation, elapsed)

    def answer(self, results: list[NodeResult], invocation: Invocation, elapsed: float) -> dict[str, Any]:
        catalog = Catalog(errors=[str(r.verdict.message) for r in results if r.verdict.status is Status.ERROR])
        if not self.request.params.get("empty_catalog"):
            with self.project.adapter.session(self.scope) as session:
                catalog.read(self._described(), session)
        catalog.write(self.project, invocation)
        self.failed = bool(catalog.errors)
        return {**catalog.fields(), "generated_at": wire.timestamp(time.time())}

    def _described(self) -> list[Node]:
        resources = self.project.manifest.resources
        nodes = (resources[unique_id] for unique_id in sorted(self.request.select((*REFABLE, "source"))))
        return [node for node in nodes if not node.is_ephemeral]


class GetManifestTask(RemoteCallableTask):
    METHOD_NAME = "get-manifest"
    supports_async = True
    lane = Lane.PROJECT

    def run(self) -> dict[str, Any]:
        request = ProjectRequest(self)
        writer = self.services.projects.writer
        for problem in writer.compile_all(request.project, request.invocation("compile"), progress=self.progress):
            request.warn(str(problem))
        return {"manifest": msgspec.Raw(writer.manifest_json(request.project))}
