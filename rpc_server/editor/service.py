"""One server's editor: the four methods, and what they keep between requests."""

from __future__ import annotations

import time

from rpc_server.adapters import Adapter
from rpc_server.cancellation import Scope
from rpc_server.editor.check import Problem, check
from rpc_server.editor.complete import complete
from rpc_server.editor.complete_jinja import Vocabulary
from rpc_server.editor.definition import Definition, define
from rpc_server.editor.dialects import rules_for
from rpc_server.editor.document import TextDocument
from rpc_server.editor.inference import Inference, InferredNode
from rpc_server.editor.items import Completions
from rpc_server.editor.lineage import Lineage, Tracer
from rpc_server.editor.rendering import package_of
from rpc_server.editor.store import Store
from rpc_server.editor.syntax import syntax_for
from rpc_server.editor.warehouse import Warehouse
from rpc_server.manifest.project import Project


class Editor:
    """Serves every load of a project that has this adapter. Safe to share between threads."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self._warehouse = Warehouse(adapter)
        self._syntax = syntax_for(rules_for(adapter.dialect.name), self._warehouse)
        self._shapes: Store[tuple[str, bool], InferredNode] = Store()
        self._vocabulary: Vocabulary | None = None

    def check(self, project: Project, scope: Scope, text: str, model: str | None = None) -> list[Problem]:
        """Another program may have altered a table, so no alarm rests on columns that were read before the request."""
        document, started = TextDocument(text), time.monotonic()
        inference = self._inference(project, scope)
        problems = check(document, model, inference, self._syntax)
        if problems and not inference.still_stands(started):
            return check(document, model, self._inference(project, scope, started), self._syntax)
        return problems

    def complete(
        self, project: Project, scope: Scope, text: str, line: int, column: int, model: str | None = None
    ) -> Completions:
        vocabulary, document = self._vocabulary, TextDocument(text)
        if vocabulary is None or vocabulary.project is not project:
            vocabulary = self._vocabulary = Vocabulary(project)
        return complete(document, document.offset(line, column), model, self._inference(project, scope), vocabulary)

    def definition(self, project: Project, text: str, line: int, column: int, model: str | None = None) -> Definition:
        document = TextDocument(text)
        return define(project, document.text, document.offset(line, column), package_of(project, model))

    def lineage(
        self, project: Project, scope: Scope, model: str, column: str | None, direction: str, depth: int | None = None
    ) -> Lineage:
        return Tracer(self._inference(project, scope)).lineage(model, column, direction, depth)

    def _inference(self, project: Project, scope: Scope, since: float | None = None) -> Inference:
        return Inference(project, scope, self._shapes, self._warehouse, since)
