"""Renders a node without the warehouse, and notes which table in the SQL is which node."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from rpc_server.adapters import Column, Relation
from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.context.invocation import Invocation
from rpc_server.context.node import NodeContext
from rpc_server.context.nodes import Node, RPCNode
from rpc_server.editor.offline import OfflineSession
from rpc_server.editor.sql.shapes import Shape, TableName
from rpc_server.errors import Cancelled, Error, LimitExceeded, TimedOut
from rpc_server.manifest.parsers.generic_tests import render_arguments
from rpc_server.manifest.project import Project
from rpc_server.templating import Span

# An editor sends text that is half typed, and that may loop for ever.
RENDER_SECONDS = 5

# `date_spine` asks the warehouse how many rows to make. No column depends on the answer, so any will do.
_ROW_COUNTS = {"macros": {f"{package}.get_intervals_between": 2 for package in ("dbt", "dbt_utils", "dbt_date")}}


@dataclass(slots=True)
class Rendered:
    """A node's SQL, with its source map and the tables that stand for nodes."""

    node: Node
    # Whether the node's own table was taken to exist, which makes `is_incremental()` true.
    built: bool = False
    # Whether `spans` is wanted, to tell which part of the template wrote which part of the SQL.
    mapped: bool = False
    sql: str = ""
    spans: list[Span] = field(default_factory=list)
    # Whether the template asked the warehouse something that we could not tell it, so that its real SQL may differ.
    guessed: bool = False
    asked_if_built: bool = False
    # The macros and the other names that the template looked up.
    reads: set[str] = field(default_factory=set)
    # The nodes that it read, each with its whole name in lower case, by the last part of that.
    tables: dict[str, list[tuple[TableName, Node]]] = field(default_factory=dict)

    def add(self, relation: Relation, node: Node) -> None:
        if name := tuple(part.lower() for part in name_of(relation)):
            self.tables.setdefault(name[-1], []).append((name, node))

    def nodes(self) -> list[Node]:
        return [node for named in self.tables.values() for _, node in named]

    def span_at(self, offset: int) -> Span:
        return self.spans[max(bisect_right(self.spans, offset, key=lambda span: span.output_start) - 1, 0)]

    def node_named(self, name: TableName) -> Node | None:
        """Return the node that a table's name means. A macro may have left out the database or the schema."""
        wanted = tuple(part.lower() for part in name)
        return next((node for whole, node in self.tables.get(wanted[-1], ()) if whole[-len(wanted) :] == wanted), None)


class Unrenderable(Error):
    """Raised when the template needs a query's result, and fails without one."""


@contextmanager
def ignoring_errors() -> Iterator[None]:
    """Leave the block at any error of a template or a query. A cancellation is still raised."""
    try:
        yield
    except Cancelled:
        raise
    except Error:
        pass


def request_node(project: Project, text: str, model: str | None) -> RPCNode:
    """Return the temporary node of a text that is being typed."""
    return Compiler(project, Invocation(Scope())).request_node(text, model=model)


def package_of(project: Project, model: str | None) -> str:
    """Return the package whose macros, vars and models a text sees first."""
    return project.manifest.find_model(model).package_name if model else project.config.root.name


def template_of(node: Node) -> str:
    """Return the text that is rendered for a node. Offsets count in this text."""
    return node.template if isinstance(node, RPCNode) else node.raw_code.replace("\r\n", "\n")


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
    """Renders nodes offline. `shape` gives the columns of a table that a template asks about."""

    def __init__(self, project: Project, scope: Scope, shape: Callable[[Rendered, TableName], Shape]) -> None:
        self._project = project
        self._scope = scope
        self._shape = shape

    def render(self, node: Node, *, built: bool = False, mapped: bool = False) -> Rendered:
        """Return a node's SQL. A template that needs a query is rendered as dbt renders it while parsing."""
        scope = _RenderingScope(self._scope)
        try:
            rendered = self._executing(Rendered(node, built, mapped), scope)
            return rendered or self._parsing(Rendered(node, built, mapped, guessed=True), scope)
        except TimedOut:
            self._scope.check()
            raise LimitExceeded(f"The Jinja takes more than the editor's limit of {RENDER_SECONDS} seconds.") from None

    def _executing(self, rendered: Rendered, scope: Scope) -> Rendered | None:
        session = OfflineSession(
            self._project.adapter,
            scope,
            lambda relation: self._columns(rendered, relation),
            lambda relation: self._exists(rendered, relation),
        )
        context = self._context(rendered, scope, session)
        try:
            self._run(rendered, context)
        except Error as error:
            # Some packages' macros read what their `on-run-start` hook has stored in `graph`.
            hooked = any(package.on_run_start for package in self._project.config.packages.values())
            needs_hook = hooked and error.file is not None and "graph" in context.reads
            if isinstance(error, Cancelled) or not (session.refused or rendered.guessed or needs_hook):
                raise
            return None
        return rendered

    def _parsing(self, rendered: Rendered, scope: Scope) -> Rendered:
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
        if node.generic_test:
            render_arguments(node.generic_test, context, lenient=context.lenient)
        if (
            node.resource_type in ("model", "snapshot")
            and not node.is_ephemeral
            and (rendered.built or "this" in node.raw_code)
        ):
            rendered.add(self._project.relation(node), node)
        if rendered.mapped:
            rendered.sql, rendered.spans = self._project.engine.render_mapped(template_of(node), context)
        else:
            rendered.sql = context.render(template_of(node), lenient=context.lenient)
        rendered.reads = context.reads

    def _context(self, rendered: Rendered, scope: Scope, session: OfflineSession | None) -> NodeContext:
        def note(target: Node, relation: Any) -> Any:
            # A source that is read from a file gets its name back, so that the SQL shows which source it is.
            relation = self._project.relation(target) if target.resource_type == "source" else relation
            rendered.add(relation, target)
            return relation

        return Compiler(self._project, Invocation(scope, which="build")).context(
            rendered.node, session, relations=note, overrides=_ROW_COUNTS
        )

    def _columns(self, rendered: Rendered, relation: Relation) -> list[Column]:
        shape, make = self._shape(rendered, name_of(relation)), self._project.adapter.Column.from_description
        rendered.guessed |= not shape.is_typed
        return [make(column.name, column.shown_type or "text") for column in shape.columns.values() if column.name]

    def _exists(self, rendered: Rendered, relation: Relation) -> bool:
        """Whether a template is told that a relation exists. A node's parents are built by the time that it runs."""
        name = name_of(relation)
        if name == name_of(self._project.relation(rendered.node)):
            rendered.asked_if_built = True
            return rendered.built
        shape, node = self._shape(rendered, name), rendered.node_named(name)
        if shape.complete or (node is not None and node.resource_type != "source"):
            return True
        rendered.guessed |= shape.in_warehouse is None
        return shape.in_warehouse is None and node is not None
