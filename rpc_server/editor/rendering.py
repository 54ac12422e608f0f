"""Renders a node without the warehouse, and notes which table in the SQL is which node."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rpc_server.adapters import Column, Relation
from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.context.invocation import Invocation
from rpc_server.context.node import NodeContext
from rpc_server.editor.binder import TableName
from rpc_server.editor.offline import OfflineSession
from rpc_server.editor.shapes import Shape
from rpc_server.errors import Cancelled, Error, LimitExceeded, TimedOut
from rpc_server.manifest.nodes import Node, RPCNode
from rpc_server.manifest.project import Project
from rpc_server.templating import Span

# An editor sends text that is half typed, and that may loop for ever.
RENDER_SECONDS = 5


@dataclass(slots=True)
class Rendered:
    node: Node
    sql: str = ""
    spans: list[Span] = field(default_factory=list)
    # Whether the template asked about the warehouse, so that its real SQL may differ.
    guessed: bool = False
    # The nodes that it read, each with its whole name in lower case, by the last part of that.
    tables: dict[str, list[tuple[TableName, Node]]] = field(default_factory=dict)

    def add(self, relation: Relation, node: Node) -> None:
        if name := tuple(part.lower() for part in name_of(relation)):
            self.tables.setdefault(name[-1], []).append((name, node))

    def span_at(self, offset: int) -> Span:
        return self.spans[max(bisect_right(self.spans, offset, key=lambda span: span.output_start) - 1, 0)]

    def node_named(self, name: TableName) -> Node | None:
        """A macro may have left out the database or the schema."""
        wanted = tuple(part.lower() for part in name)
        return next((node for whole, node in self.tables.get(wanted[-1], ()) if whole[-len(wanted) :] == wanted), None)


class Unrenderable(Error):
    """The template needs a query's result, and fails without one."""


def request_node(project: Project, text: str, model: str | None) -> RPCNode:
    return Compiler(project, Invocation(Scope())).request_node(text, model=model)


def package_of(project: Project, model: str | None) -> str:
    """The package whose macros, vars and models a text sees first."""
    return project.manifest.find_model(model).package_name if model else project.config.root.name


def name_of(relation: Relation) -> TableName:
    return tuple(str(part) for part in (relation.database, relation.schema, relation.identifier) if part)


class _RenderingScope(Scope):
    """Ends with the task, and at a deadline of its own."""

    def __init__(self, task: Scope) -> None:
        remaining = task.remaining()
        super().__init__(RENDER_SECONDS if remaining is None else min(remaining, RENDER_SECONDS))
        self._task = task

    def check(self) -> None:
        self._task.check()
        super().check()


class Renderer:
    def __init__(self, project: Project, scope: Scope, shape: Callable[[Rendered, TableName], Shape]) -> None:
        self._project = project
        self._scope = scope
        self._shape = shape

    def render(self, node: Node) -> Rendered:
        """A template that needs a query is rendered as dbt renders it while parsing, which every model must allow."""
        scope = _RenderingScope(self._scope)
        try:
            return self._executing(node, scope) or self._parsing(node, scope)
        except TimedOut:
            self._scope.check()
            raise LimitExceeded(f"The Jinja takes more than the editor's limit of {RENDER_SECONDS} seconds.") from None

    def _executing(self, node: Node, scope: Scope) -> Rendered | None:
        rendered = Rendered(node)
        session = OfflineSession(
            self._project.adapter,
            scope,
            lambda relation: self._columns(rendered, relation),
            lambda relation: self._exists(rendered, relation),
        )
        try:
            self._run(rendered, self._context(rendered, scope, session))
        except Error as error:
            if isinstance(error, Cancelled) or not (session.refused or rendered.guessed):
                raise
            return None
        return rendered

    def _parsing(self, node: Node, scope: Scope) -> Rendered:
        rendered = Rendered(node, guessed=True)
        context = self._context(rendered, scope, None)
        context.execute, context.lenient = False, True
        try:
            self._run(rendered, context)
        except Error as error:
            if isinstance(error, Cancelled) or error.data.get("type") == "TargetNotFoundError":
                raise
            raise Unrenderable(error.message) from None
        return rendered

    def _run(self, rendered: Rendered, context: NodeContext) -> None:
        node = rendered.node
        if isinstance(node, RPCNode):
            if node.model:
                rendered.add(self._project.relation(node.model), node.model)
            rendered.sql, rendered.spans = self._project.engine.render_mapped(node.template, context)
        else:
            rendered.sql = context.render(node.raw_code, file=node.original_file_path, lenient=context.lenient)

    def _context(self, rendered: Rendered, scope: Scope, session: OfflineSession | None) -> NodeContext:
        def note(target: Node, relation: Any) -> Any:
            # A source that is read from a file gets its name back, so that the SQL shows which source it is.
            relation = self._project.relation(target) if target.resource_type == "source" else relation
            rendered.add(relation, target)
            return relation

        return Compiler(self._project, Invocation(scope)).context(rendered.node, session, relations=note)

    def _columns(self, rendered: Rendered, relation: Relation) -> list[Column]:
        rendered.guessed = True
        known = self._shape(rendered, name_of(relation)).columns.values()
        return [self._project.adapter.Column(column.name, column.detail or "text") for column in known if column.name]

    def _exists(self, rendered: Rendered, relation: Relation) -> bool:
        """The text being edited is taken to be built, so that its incremental part is checked. Saved models are not."""
        node, name = rendered.node, name_of(relation)
        if name == name_of(self._project.relation(node)):
            return isinstance(node, RPCNode)
        rendered.guessed = True
        return rendered.node_named(name) is not None or self._shape(rendered, name).complete
