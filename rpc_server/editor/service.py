"""`Editor`: every question that an editor can ask about a project, and what is kept between them."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping

from rpc_server.adapters import Adapter
from rpc_server.adapters.describing import Ask, SqlFunction
from rpc_server.cancellation import Scope
from rpc_server.context.nodes import Node
from rpc_server.editor.checks.project import ProjectCheck, Report
from rpc_server.editor.completion.complete import complete
from rpc_server.editor.completion.items import Completions
from rpc_server.editor.completion.jinja import Vocabulary
from rpc_server.editor.definition import Definition, define
from rpc_server.editor.document import TextDocument
from rpc_server.editor.functions import sql_functions
from rpc_server.editor.impact import Impact, ImpactSearch
from rpc_server.editor.inference import Inference, Knowledge
from rpc_server.editor.jinja_errors import explain
from rpc_server.editor.lineage import WITH_SQL, Lineage, Tracer, find_column, find_node
from rpc_server.editor.problems import Problem
from rpc_server.editor.rendering import package_of, request_node
from rpc_server.editor.tracing import TracedColumn, trace_all, traced_columns
from rpc_server.editor.unsaved import with_unsaved
from rpc_server.editor.warehouse import PatientQuestions
from rpc_server.errors import Cancelled, Error, InvalidParams
from rpc_server.manifest.project import Project


class Editor:
    """Serves every load of a project that has this adapter. Safe to share between threads.

    It remembers each node's columns and mistakes, so a later call does only the work that an edit has reached.
    """

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self._knowledge = Knowledge(adapter)
        self._vocabulary: Vocabulary | None = None
        self._functions: dict[str, list[SqlFunction]] | None = None
        self._unsaved: tuple[Project, dict[str, str], Project] | None = None

    def with_unsaved(self, project: Project, scope: Scope, texts: Mapping[str, str]) -> Project:
        """Return the project with these texts, by path, in place of their files. Any other method takes the result."""
        if not texts:
            return project
        last = self._unsaved if self._unsaved and self._unsaved[0] is project else None
        if last is None or last[1] != texts:
            last = self._unsaved = project, dict(texts), with_unsaved(project, texts, scope, last[2] if last else None)
        return last[2]

    def check_text(self, project: Project, scope: Scope, text: str, model: str | None = None) -> list[Problem]:
        """Return the mistakes in one text. It never waits long for the warehouse."""
        document, started = TextDocument(text), time.monotonic()
        inference = self.inference(project, scope)
        problems = _mistakes(document, model, inference)
        # Another program may have altered a table, so no alarm rests on columns that were read before the request.
        if any(each.code not in ("jinja", "syntax") for each in problems) and not inference.tables.still_stand(started):
            return _mistakes(document, model, Inference(project, scope, self._knowledge, since=started))
        return problems

    def check_project(
        self, project: Project, scope: Scope, selected: Collection[str] | None = None, *, fresh: bool = True
    ) -> Report:
        """Return the mistakes in the nodes with these unique ids, or in all.

        With `fresh` false, the sources' columns may be those of a few seconds ago.
        """
        ask = PatientQuestions(self.adapter, scope)
        inference = Inference(project, scope, self._knowledge, since=time.monotonic() if fresh else None, ask=ask)
        report = ProjectCheck(inference, selected).run()
        report.warehouse_error = ask.failure
        return report

    def complete(
        self, project: Project, scope: Scope, text: str, line: int, column: int, model: str | None = None
    ) -> Completions:
        """Return what can be typed at a position."""
        vocabulary, document = self.vocabulary(project), TextDocument(text)
        return complete(document, document.offset(line, column), model, self.inference(project, scope), vocabulary)

    def vocabulary(self, project: Project) -> Vocabulary:
        """Return the names that Jinja can use in a project."""
        vocabulary = self._vocabulary
        if vocabulary is None or vocabulary.project is not project:
            vocabulary = self._vocabulary = Vocabulary(project)
        return vocabulary

    def functions(self) -> dict[str, list[SqlFunction]]:
        """Return the signatures of the warehouse's SQL functions, by name in lower case."""
        if self._functions is None:
            describer, grammar = self._knowledge.describer, self._knowledge.grammar
            listed = describer.functions(self._knowledge.warehouse.ask) if describer else []
            self._functions = sql_functions(grammar, listed)
        return self._functions

    def definition(self, project: Project, text: str, line: int, column: int, model: str | None = None) -> Definition:
        """Return where the ref, source or macro at a position is defined."""
        document = TextDocument(text)
        return define(project, document.text, document.offset(line, column), package_of(project, model))

    def lineage(
        self,
        project: Project,
        scope: Scope,
        model: str | None,
        column: str | None,
        direction: str,
        depth: int | None = None,
        text: str | None = None,
    ) -> Lineage:
        """Return the graph around a node or a column. `text` takes the model's place, or stands alone."""
        if text is not None:
            start: Node = request_node(project, text, model)
        elif model is not None:
            start = find_node(project.manifest, model)
        else:
            raise InvalidParams("Give `model`, `sql` or both.", param="model")
        return Tracer(self.inference(project, scope), start).lineage(column, direction, depth)

    def impact(self, project: Project, scope: Scope, model: str, column: str | None = None) -> Impact:
        """Return the nodes that use a column, or all that depend on the model."""
        inference, node = self.inference(project, scope, patient=True), find_node(project.manifest, model)
        if column is None:
            return ImpactSearch(inference).of_model(node)
        return ImpactSearch(inference).of_columns(node, [find_column(node, inference.shape(node), column)])

    def column_graph(self, project: Project, scope: Scope, *, offline: bool = False) -> dict[str, list[TracedColumn]]:
        """Return the columns of every model, snapshot and seed, and of the sources that they read, by unique id.

        With `offline`, the warehouse is asked nothing.
        """
        ask: Ask = (lambda _: None) if offline else PatientQuestions(self.adapter, scope)
        inference, manifest = Inference(project, scope, self._knowledge, ask=ask), project.manifest
        nodes = [node for node in manifest.enabled.values() if node.resource_type in (*WITH_SQL, "seed")]
        nodes += [node for node in manifest.sources.values() if node.enabled and manifest.children[node.unique_id]]
        trace_all(inference, nodes)
        return {node.unique_id: traced_columns(inference, node) for node in nodes}

    def inference(self, project: Project, scope: Scope, *, patient: bool = False) -> Inference:
        """Return one request's view of the project's columns. A `patient` one waits for the warehouse and for work."""
        ask = PatientQuestions(self.adapter, scope) if patient else None
        return Inference(project, scope, self._knowledge, ask=ask)


def _mistakes(document: TextDocument, model: str | None, inference: Inference) -> list[Problem]:
    """Return the mistakes in a text that takes a model's place, or that stands alone."""
    try:
        node = request_node(inference.project, document.text, model)
    except (Cancelled, InvalidParams):
        raise
    except Error as error:
        return explain(document, error, inference.project.engine, lambda tag: None)
    if node.language != "sql" or node.resource_type == "seed":
        return []
    return inference.typed(node).analysis.problems
