"""`docs.generate` and `get-manifest`: the project and its relations, described."""

from __future__ import annotations

import logging
import time
from typing import Any

import msgspec

from rpc_server.artifacts import docs_site
from rpc_server.artifacts.assets import copy_assets
from rpc_server.artifacts.catalog import Catalog
from rpc_server.artifacts.results import NodeRun, Status
from rpc_server.bundle import NOT_BUILT
from rpc_server.config.loading import read_project_file
from rpc_server.context.invocation import Invocation
from rpc_server.context.nodes import REFABLE, Node
from rpc_server.errors import Error
from rpc_server.files import write_atomic
from rpc_server.tasks import wire
from rpc_server.tasks.editor import editor_for
from rpc_server.tasks.project import COMPILED_TYPES, GraphTask


class DocsTask(GraphTask):
    """Compiles the selection, reads its relations, and writes the docs site. What does not compile stops nothing."""

    METHOD_NAME = "docs.generate"
    resource_types = COMPILED_TYPES
    which = "generate"
    compiles_only = True

    def selected(self) -> set[str]:
        return super().selected() if self.request.params.get("compile", True) else set()

    def record_results(self, results: list[NodeRun], invocation: Invocation, elapsed: float) -> None:
        if results:
            super().record_results(results, invocation, elapsed)

    def answer(self, results: list[NodeRun], invocation: Invocation, elapsed: float) -> dict[str, Any]:
        catalog = Catalog(errors=[str(r.outcome.message) for r in results if r.outcome.status is Status.ERROR])
        if not self.request.params.get("empty_catalog"):
            with self.project.adapter.session(self.scope) as session:
                catalog.read(self._described(), session)
        with self.writing_artifacts():
            catalog.write(self.project, invocation)
            self._write_site(results, catalog)
            options = self.services.options.with_vars(self.params.get("vars"))
            copy_assets(read_project_file(options, self.services.environ), self.project.config.target_path)
        self.failed = bool(catalog.errors)
        return {**catalog.fields(), "results": self.entries(results), "generated_at": wire.timestamp(time.time())}

    def _write_site(self, results: list[NodeRun], catalog: Catalog) -> None:
        static = self.request.params.get("static")
        if not docs_site.TEMPLATE.exists():
            if static:
                raise Error(NOT_BUILT)
            self.log(logging.WARNING, f"The docs site was not written. {NOT_BUILT}")
            return
        compiled = [result.compiled for result in results if result.compiled]
        manifest = self.services.projects.writer.manifest_json(self.project, compiled)
        offline = bool(self.request.params.get("empty_catalog"))
        traced = editor_for(self.services, self.project).column_graph(self.project, self.scope, offline=offline)
        page = docs_site.site_page(manifest, catalog, msgspec.to_builtins(traced))
        for name in ("index.html", "static_index.html") if static else ("index.html",):
            write_atomic(self.project.config.target_path / name, page)

    def _described(self) -> list[Node]:
        resources = self.project.manifest.resources
        nodes = (resources[unique_id] for unique_id in sorted(self.request.select_exactly((*REFABLE, "source"))))
        return [node for node in nodes if not node.is_ephemeral and self.project.outside_table(node) is None]


class GetManifestTask(GraphTask):
    """Compiles every node, whatever the default selector says, and writes no file."""

    METHOD_NAME = "get-manifest"
    which = "compile"
    compiles_only = True

    def selected(self) -> set[str]:
        nodes = self.project.manifest.nodes.values()
        return {node.unique_id for node in nodes if node.enabled and node.resource_type != "seed"}

    def record_results(self, results: list[NodeRun], invocation: Invocation, elapsed: float) -> None:
        pass

    def answer(self, results: list[NodeRun], invocation: Invocation, elapsed: float) -> dict[str, Any]:
        compiled = [result.compiled for result in results if result.compiled]
        return {"manifest": msgspec.Raw(self.services.projects.writer.manifest_json(self.project, compiled))}
