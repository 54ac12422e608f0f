"""Works out the columns of a project's nodes from their SQL, files and tables, and keeps them while they stand."""

from __future__ import annotations

import time
import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from rpc_server import cancellation
from rpc_server.adapters import Relation
from rpc_server.editor.binder import Binder, TableName
from rpc_server.editor.declared import as_node
from rpc_server.editor.dialects import is_plain, rules_for
from rpc_server.editor.rendering import Rendered, Renderer
from rpc_server.editor.scopes import QueryScope
from rpc_server.editor.shapes import UNKNOWN, InferredColumn, Shape, shape_of
from rpc_server.editor.store import Store
from rpc_server.editor.warehouse import Warehouse
from rpc_server.errors import Cancelled, Error
from rpc_server.manifest.nodes import Node
from rpc_server.manifest.project import Project
from rpc_server.tabular.reader import column_names

T = TypeVar("T")
# What can change without a reload: a table's columns, and a seed file's size and time.
Facts = dict[Relation | Path, Any]

# For reading models that one request has not met before. After that, those that are left count as unknown.
INFERENCE_SECONDS = 5


class InferredNode(Struct):
    """A node's shape, with all that it was worked out from."""

    shape: Shape
    node: Node
    project: weakref.ref[Project]
    # Those of the nodes that it read are included.
    facts: Facts
    sql_hash: int = 0
    tables: dict[TableName, Shape] = {}


class _Pending(Exception):
    """A node's shape is needed first. Raised in place of recursing, as a chain of `select *` may be thousands long."""

    def __init__(self, node: Node) -> None:
        self.node = node


class Inference:
    """For one request. With `since`, it takes from the warehouse only what was read after that time."""

    def __init__(
        self,
        project: Project,
        scope: cancellation.Scope,
        store: Store[tuple[str, bool], InferredNode],
        warehouse: Warehouse,
        since: float | None = None,
    ) -> None:
        self.project = project
        self.scope = scope
        self.rules = rules_for(project.adapter.dialect.name)
        self._warehouse = warehouse
        self._store = store
        self._since = since
        self._deadline = time.monotonic() + INFERENCE_SECONDS
        self._facts: Facts = {}
        self._settled: dict[str, InferredNode] = {}
        self._under_way: set[str] = set()

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    def still_stands(self, since: float) -> bool:
        """Whether every table that was used is seen, after that time, to have the same columns."""
        tables = [(key, value) for key, value in self._facts.items() if value and not isinstance(key, Path)]
        return all(self._warehouse.columns(self.project, relation, since) == listing for relation, listing in tables)

    def render(self, node: Node) -> Rendered:
        return Renderer(self.project, self.scope, self.table).render(node)

    def table(self, rendered: Rendered, name: TableName) -> Shape:
        """The shape of a table that the rendered SQL names."""
        if (node := rendered.node_named(name)) is None:
            return self._listed(self._relation(name), {})
        # `this` is the saved model, which the text may have moved on from.
        return self.shape(node).opened() if node.unique_id == rendered.node.unique_id else self.shape(node)

    def suggestions(self, rendered: Rendered, name: TableName) -> Shape:
        """As `table`, with the columns of a model's last build where its SQL does not tell them all."""
        shape, node = self.table(rendered, name), rendered.node_named(name)
        if shape.complete or node is None or node.is_ephemeral or node.resource_type == "source":
            return shape
        return replace(shape, columns=shape.columns | self._listed(self.project.relation(node), {}).columns)

    def shape(self, node: Node) -> Shape:
        """The columns that a node's readers see. Each has itself as its origin."""
        if node.unique_id not in self._settled and node.unique_id not in self._under_way:
            self._drive(self._settle(node))
        return derived.shape if (derived := self._settled.get(node.unique_id)) else UNKNOWN

    def trace(self, node: Node) -> Shape:
        """The columns of a node's SQL, each with the columns of other nodes that it is made from."""
        traces: list[Shape] = []

        def work() -> Iterator[Node]:
            traces.append((yield from self._derive(node, tracing=True)).shape)

        self._drive(work())
        return traces[0]

    def _drive(self, work: Iterator[Node]) -> None:
        """Run work that yields each node whose shape it has to wait for."""
        stack = [work]
        while stack:
            self.scope.check()
            if (needed := next(stack[-1], None)) is None:
                stack.pop()
            else:
                stack.append(self._settle(needed))

    def _settle(self, node: Node) -> Iterator[Node]:
        self._under_way.add(node.unique_id)
        self._settled[node.unique_id] = yield from self._derive(node, tracing=False)
        self._under_way.discard(node.unique_id)

    def _derive(self, node: Node, tracing: bool) -> Generator[Node, None, InferredNode]:
        old = self._store.get((node.unique_id, tracing))
        if old and old.project() is self.project and all(self._fact(key) == value for key, value in old.facts.items()):
            return old
        new = InferredNode(UNKNOWN, node, weakref.ref(self.project), {}, tables={})
        if self.out_of_time:
            return new
        if node.resource_type in ("source", "seed"):
            new.shape = UNKNOWN if tracing else as_node(self._stored(node, new.facts), node, self.rules)
        else:
            yield from self._from_sql(new, old if old and old.node == node else None, tracing)
        if not self.out_of_time:
            self._store.put((node.unique_id, tracing), new, len(new.shape.columns))
        return new

    def _from_sql(self, new: InferredNode, old: InferredNode | None, tracing: bool) -> Iterator[Node]:
        """Rendering is quick and parsing is not, so SQL that is as before, over tables that are as before, is kept."""
        shape = UNKNOWN
        if rendered := self._saved_sql(new):
            new.sql_hash = hash((rendered.sql, rendered.guessed))
            table = partial(self._input, new, rendered)
            if old and old.sql_hash == new.sql_hash:
                before = old.tables
                if (yield from _patiently(lambda: all(table(name) == was for name, was in before.items()))):
                    new.shape = old.shape
                    return
            if tree := self.rules.parse(rendered.sql):
                binder = Binder(self.rules, table, guessed=rendered.guessed)
                finish = _with_origins if tracing else lambda found: found
                with suppress(RecursionError):
                    shape = yield from _patiently(lambda: finish(binder.shape(tree, QueryScope())))
        new.shape = shape if tracing else as_node(shape, new.node, self.rules)

    def _saved_sql(self, new: InferredNode) -> Rendered | None:
        def table(rendered: Rendered, name: TableName) -> Shape:
            # A template cannot be paused, so this one look-up recurses.
            if node := rendered.node_named(name):
                self.shape(node)
            return self._input(new, rendered, name)

        if new.node.language != "sql" or self.project.manifest.problem_with(new.node):
            return None
        try:
            return Renderer(self.project, self.scope, table).render(new.node)
        except Cancelled:
            raise
        except Error:
            return None

    def _input(self, reader: InferredNode, rendered: Rendered, name: TableName) -> Shape:
        """The shape of a table that a saved model reads, noted as one of its inputs."""
        if (node := rendered.node_named(name)) is None:
            shape = self._listed(self._relation(name), reader.facts)
        elif derived := self._settled.get(node.unique_id):
            shape = derived.shape
            reader.facts.update(derived.facts)
        elif node.unique_id in self._under_way:
            shape = UNKNOWN
        else:
            raise _Pending(node)
        reader.tables[name] = shape
        return shape

    # What has no SQL.

    def _stored(self, node: Node, facts: Facts) -> Shape:
        if node.resource_type == "source":
            return self._listed(self.project.read_in_place(node), facts)
        path = self.project.file_path(node) or Path()
        facts[path] = self._fact(path)
        try:
            names = column_names(path, node.config.get("delimiter") or ",")
        except (Error, OSError):
            return UNKNOWN
        folded = self.rules.case_sensitive and node.config.get("quote_columns") is False
        types = node.config.get("column_types") or {}
        columns = (InferredColumn(name.lower() if folded else name, str(types.get(name, ""))) for name in names)
        return shape_of(columns, self.rules, complete=True)

    def _relation(self, name: TableName) -> Relation | None:
        """None for a name that DuckDB would take for a file or an address to read."""
        if len(name) > 3 or not all(is_plain(part.replace("-", "_").replace(" ", "_")) for part in name):
            return None
        return self.project.adapter.Relation.create(*[None] * (3 - len(name)), *name)

    def _listed(self, relation: Relation | None, facts: Facts) -> Shape:
        if relation is None:
            return UNKNOWN
        listing = facts[relation] = self._fact(relation)
        return shape_of((InferredColumn(*each) for each in listing), self.rules, complete=True) if listing else UNKNOWN

    def _fact(self, key: Relation | Path) -> Any:
        if key not in self._facts:
            if isinstance(key, Path):
                self._facts[key] = _stamp(key)
            else:
                self._facts[key] = None if self.out_of_time else self._warehouse.columns(self.project, key, self._since)
        return self._facts[key]


def _patiently(attempt: Callable[[], T]) -> Generator[Node, None, T]:
    """Try again each time that a node which the attempt needs has been settled."""
    while True:
        try:
            return attempt()
        except _Pending as pending:
            needed = pending.node
        yield needed


def _with_origins(shape: Shape) -> Shape:
    columns = {key: replace(column, inputs=tuple(sorted(column.origins()))) for key, column in shape.columns.items()}
    return replace(shape, columns=columns)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
