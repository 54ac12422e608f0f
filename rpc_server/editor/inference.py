"""Works out the nodes' columns and types, parents first, and keeps each answer until an edit reaches it."""

from __future__ import annotations

import math
import time
import weakref
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from graphlib import TopologicalSorter
from pkgutil import resolve_name
from typing import Any

from msgspec.structs import replace

from rpc_server.adapters import Adapter
from rpc_server.adapters.describing import Ask, Describer, Description, Fault, Refusal
from rpc_server.cancellation import Scope
from rpc_server.context.namespace import MacroIndex
from rpc_server.context.nodes import Node
from rpc_server.editor.analysis import Analysis, analyse
from rpc_server.editor.declared import readers_shape
from rpc_server.editor.hooks import Hooks
from rpc_server.editor.problems import Problem
from rpc_server.editor.rendering import Rendered, Renderer
from rpc_server.editor.seeds import file_stamp, seed_shape
from rpc_server.editor.sql.check import NAME_FAULTS, SqlCheck, SqlCheckResult
from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.shapes import UNKNOWN, Shape, TableName
from rpc_server.editor.store import Store
from rpc_server.editor.tables import Tables
from rpc_server.editor.walking import distances
from rpc_server.editor.warehouse import RETRY_SECONDS, Warehouse
from rpc_server.errors import Cancelled, Error
from rpc_server.manifest.manifest import Manifest
from rpc_server.manifest.project import Project

# For reading models that one request has not met before. After that, those that are left count as unknown.
INFERENCE_SECONDS = 5
# Binding takes more than half of the time, and leaves the interpreter free for another thread.
_THREADS = 2


@dataclass(slots=True, eq=False)
class InferredNode:
    """A node's analysis, with all that it was worked out from."""

    node: Node
    analysis: Analysis = field(default_factory=Analysis)
    # The columns that the node's readers see.
    shape: Shape = UNKNOWN
    # For a model, the project's config and macros. For a seed, its file's stamp. For a source, its table's shape.
    basis: tuple[Any, ...] = ()
    # The shape of each table that was looked up, by the node's unique id or else by the table's name.
    inputs: dict[str | TableName, Shape] = field(default_factory=dict)
    # By the hash of the SQL, each with the tables that it rests on.
    results: dict[int, tuple[SqlCheckResult, dict[TableName, Shape]]] = field(default_factory=dict)
    expires: float = math.inf
    # The manifest that it was worked out in, while that is still in use.
    manifest: weakref.ref[Manifest] | None = None
    # What other modules have worked out from this, by their own keys. It goes when this does.
    derived: dict[str, Any] = field(default_factory=dict)


class Knowledge:
    """What one editor keeps between requests, for every load of a project that has this adapter."""

    def __init__(self, adapter: Adapter) -> None:
        self.grammar = Grammar(adapter.dialect)
        self.warehouse = Warehouse(adapter)
        path = adapter.dialect.describer_class
        self.describer: Describer | None = resolve_name(path)(adapter) if path else None
        self.nodes: Store[str, InferredNode] = Store()


class Inference:
    """One request's view of a project's columns."""

    def __init__(
        self,
        project: Project,
        scope: Scope,
        knowledge: Knowledge,
        *,
        since: float | None = None,
        ask: Ask | None = None,
    ) -> None:
        """Start a request's view.

        With `since`, only what the warehouse says after that time counts. With `ask`, nothing is cut short.
        """
        self.project, self.scope, self.grammar = project, scope, knowledge.grammar
        self._knowledge = knowledge
        self._ask: Ask = ask or knowledge.warehouse.ask
        self.tables = Tables(project, self.grammar, knowledge.warehouse, self._ask, since)
        self._hooks = Hooks(project)
        self._now = time.monotonic()
        self._since = since
        self._deadline = math.inf if ask else self._now + INFERENCE_SECONDS
        self._settled: dict[str, InferredNode] = {}
        self._under_way: set[str] = set()
        # By an earlier load's macros, the names that mean something else now.
        self._changed_macros: dict[MacroIndex, set[str]] = {}

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    def shape(self, node: Node) -> Shape:
        """Return the columns that a node's readers see. Each has itself as its origin."""
        return self.inferred(node).shape

    def inferred(self, node: Node) -> InferredNode:
        """Return what is known of one of the project's nodes."""
        if node.unique_id not in self._settled and node.unique_id not in self._under_way:
            self._settle_with_ancestors(node)
        return self._settled.get(node.unique_id) or InferredNode(node)

    def infer_all(self, nodes: Iterable[Node]) -> None:
        """Work out these nodes and their ancestors, several at a time. It only makes later look-ups quick."""
        resources, parents = self.project.manifest.resources, self.project.manifest.parents
        needed = distances({node.unique_id: 0 for node in nodes}, lambda each, _: parents.get(each, ()))
        graph = {each: parents.get(each, ()) for each in needed}
        # A source may be a seed's table, which the graph does not show.
        for node in (resources[each] for each in graph if resources[each].resource_type in ("seed", "source")):
            self.inferred(node)
        order = TopologicalSorter(graph)
        order.prepare()
        with ThreadPoolExecutor(_THREADS, "editor-inference") as pool:
            while ready := order.get_ready():
                unsettled = [resources[each] for each in ready if each not in self._settled]
                self._settled |= {node.unique_id: old for node in unsettled if (old := self._standing(node))}
                unsettled = [node for node in unsettled if node.unique_id not in self._settled]
                self._settled |= {each.node.unique_id: each for each in pool.map(self._current, unsettled)}
                order.done(*ready)

    def typed(self, node: Node) -> InferredNode:
        """Return what is known of a request's text. Nothing of it is kept."""
        return self._from_sql(node, None)

    def render(self, node: Node, *, built: bool = False) -> Rendered:
        return Renderer(self.project, self.scope, self.table).render(node, built=built)

    def table(self, rendered: Rendered, name: TableName) -> Shape:
        """Return the shape of a table that the rendered SQL names."""
        if (node := self._node_named(rendered, name)) is None:
            return self.tables.named(name)
        # `this` is the saved model, which the text may have moved on from.
        return self.shape(node).opened() if node.unique_id == rendered.node.unique_id else self.shape(node)

    def suggestions(self, rendered: Rendered, name: TableName) -> Shape:
        """Return what `table` does, with the columns of a model's last build where its SQL does not tell them all."""
        shape, node = self.table(rendered, name), rendered.node_named(name)
        if shape.complete or node is None or node.is_ephemeral or node.resource_type == "source":
            return shape
        return replace(shape, columns=shape.columns | self.tables.listed(self.project.relation(node)).columns)

    def describe(self, sql: str) -> Description | Refusal | None:
        """Return the engine's answer about a statement, or None if there is no engine to ask."""
        answer = self._knowledge.describer.describe(sql, self._ask) if self._knowledge.describer else None
        if isinstance(answer, Refusal) and answer.fault in NAME_FAULTS and self._may_be_defined(answer.name):
            return answer._replace(fault=Fault.OTHER)
        return answer

    def _may_be_defined(self, name: str) -> bool:
        """Return whether the user's database, with its macros and extensions, may have what the engine lacks."""
        return self._defined_names is None or name in self._defined_names

    @cached_property
    def _defined_names(self) -> set[str] | None:
        return self._knowledge.describer.defined_names(self._ask) if self._knowledge.describer else None

    def _node_named(self, rendered: Rendered, name: TableName) -> Node | None:
        """Return the node that a name means. A macro may have put a parent's name together without calling `ref`."""
        if rendered.node_named(name) is None and len(name) > 1:
            manifest = self.project.manifest
            for parent in (manifest.resources[each] for each in manifest.parents.get(rendered.node.unique_id, ())):
                if parent.alias.lower() == name[-1].lower() and parent.relation_name:
                    rendered.add(self.project.relation(parent), parent)
        return rendered.node_named(name)

    def _settle_with_ancestors(self, target: Node) -> None:
        """Work out a node, parents first. It uses a stack of its own, as a chain of models may be thousands long."""
        manifest, stack = self.project.manifest, [(target, False)]
        while stack:
            node, ready = stack.pop()
            if ready:
                if node is target or not self.out_of_time:
                    self._settled[node.unique_id] = self._current(node)
                self._under_way.discard(node.unique_id)
            elif node.unique_id not in self._settled and node.unique_id not in self._under_way:
                self._under_way.add(node.unique_id)
                stack.append((node, True))
                stack += [(manifest.resources[each], False) for each in manifest.parents.get(node.unique_id, ())]

    def _current(self, node: Node) -> InferredNode:
        self.scope.check()
        old = self._knowledge.nodes.get(node.unique_id)
        if node.resource_type in ("source", "seed"):
            new = self._without_sql(node, old)
        elif node.language != "sql" or not node.raw_code:
            new = InferredNode(node, shape=readers_shape(UNKNOWN, node, self.grammar))
        else:
            new = self._standing(node) or self._from_sql(node, old)
        if new is not old:
            self._knowledge.nodes.put(node.unique_id, new, len(new.shape.columns))
        return new

    def _without_sql(self, node: Node, old: InferredNode | None) -> InferredNode:
        if node.resource_type == "seed":
            basis: Any = file_stamp(self.project, node)
        else:
            seed = self.tables.seed_behind(node)
            basis = self.shape(seed) if seed else self.tables.of_source(node)
        if old and old.node == node and old.basis == (basis,):
            return old
        new = InferredNode(node, Analysis(thorough=True), basis=(basis,))
        try:
            new.analysis.shape = (
                basis if isinstance(basis, Shape) else seed_shape(self.project, node, self.grammar, self.scope)
            )
        except Cancelled:
            raise
        except Error as error:
            new.analysis.problems.append(Problem(error.line or 1, 1, error.line or 1, 1, error.message, "seed"))
        except OSError:
            new.analysis.thorough = False
        new.shape = readers_shape(new.analysis.shape, node, self.grammar, altered=self._hooks.may_alter(node))
        return new

    def _standing(self, node: Node) -> InferredNode | None:
        """Return the earlier answer for a node with SQL, if it still holds."""
        old = self._knowledge.nodes.get(node.unique_id)
        return old if old and old.manifest and self._stands(old, node) else None

    def _stands(self, old: InferredNode, node: Node) -> bool:
        """Return whether nothing has changed that went into an earlier answer."""
        project, manifest, used = self.project, self.project.manifest, old.analysis.used
        if old.node != node or old.basis[0] is not project.config:
            return False
        if used is None and not (old.manifest and old.manifest() is manifest):
            return False
        if (macros := old.basis[1]) is not project.macros:
            if macros not in self._changed_macros:
                self._changed_macros[macros] = project.macros.differences(macros)
            changed = self._changed_macros[macros]
            may_alter = node.config.get("post-hook") or any(name.startswith("materialization_") for name in changed)
            if may_alter or not changed.isdisjoint(old.analysis.reads):
                return False
            old.basis = project.config, project.macros, old.basis[2]
        if old.expires < self._now or (self._since is not None and old.expires < math.inf):
            return False
        for before in used or ():
            now = manifest.resources.get(before.unique_id)
            if now is None or (now.relation_name, now.alias) != (before.relation_name, before.alias):
                return False
            if before.unique_id != node.unique_id and manifest.problem_with(now):
                return False
        return old.basis[2] == manifest.parents.get(node.unique_id) and all(
            self._input(key) == shape for key, shape in old.inputs.items()
        )

    def _input(self, key: str | TableName) -> Shape:
        if not isinstance(key, str):
            return self.tables.named(key)
        node = self.project.manifest.resources.get(key)
        return self.shape(node) if node else UNKNOWN

    def _from_sql(self, node: Node, old: InferredNode | None) -> InferredNode:
        project, altered = self.project, self._hooks.may_alter(node)
        new = InferredNode(node, basis=(project.config, project.macros, project.manifest.parents.get(node.unique_id)))
        new.manifest = weakref.ref(project.manifest)

        def table(rendered: Rendered, name: TableName) -> Shape:
            if (read := self._node_named(rendered, name)) is None:
                return new.inputs.setdefault(name, self.tables.named(name))
            if read.unique_id == node.unique_id:
                # On a later build, `this` has the columns that the first build gave it.
                return readers_shape(new.analysis.shape, node, self.grammar, altered=altered)
            # The node that is asked for first is settled even when time is up. What it reads then stays unknown.
            late = self._under_way and self.out_of_time and read.unique_id not in self._settled
            return new.inputs.setdefault(read.unique_id, UNKNOWN if late else self.shape(read))

        def check(rendered: Rendered) -> SqlCheckResult:
            return self._check_result(rendered, partial(table, rendered), new, old)

        analyse(project, node, new.analysis, Renderer(project, self.scope, table), check)
        new.shape = readers_shape(new.analysis.shape, node, self.grammar, altered=altered)
        return new

    def _check_result(
        self, rendered: Rendered, table: Callable[[TableName], Shape], new: InferredNode, old: InferredNode | None
    ) -> SqlCheckResult:
        """Return the result for one rendering.

        Rendering is quick and binding is not, so the result for the same SQL over the same tables is used again.
        """
        has_keys = any(map(_has_primary_key, rendered.nodes()))
        key = hash((rendered.sql, rendered.guessed, has_keys, self.tables.warehouse_exists))
        kept = old.results.get(key) if old else None
        unknown = kept[0].unknown_name if kept else ""
        if unknown and (self._may_be_defined(unknown) or self._hooks.may_create(unknown)):
            kept = None
        if kept is None or any(table(name) != shape for name, shape in kept[1].items()):
            read: dict[TableName, Shape] = {}
            check = SqlCheck(
                self.grammar,
                self._knowledge.describer,
                self.describe,
                table=lambda name: read.get(name) or read.setdefault(name, table(name)),
                is_node=lambda name: rendered.node_named(name) is not None,
                may_be_created=self._hooks.may_create,
                warehouse_exists=self.tables.warehouse_exists,
                guessed=rendered.guessed,
                has_keys=has_keys,
            )
            kept = check.run(rendered.sql), read
        result = kept[0]
        if result.provisional:
            new.expires = self._now + RETRY_SECONDS
        if result.unknown_name or not result.provisional:
            new.results[key] = kept
        return result


def _has_primary_key(node: Node) -> bool:
    constraints = [
        *node.constraints,
        *(each for column in node.columns.values() for each in column.get("constraints") or ()),
    ]
    return any(each.get("type") == "primary_key" for each in constraints)
