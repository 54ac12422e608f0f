"""Compiles nodes and requests against one project, for one task."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from rpc_server.compiler.comment import render_comment
from rpc_server.compiler.ctes import cte, splice
from rpc_server.compiler.python import python_postscript
from rpc_server.compiler.request import new_request, parse_request
from rpc_server.compiler.resolver import ManifestResolver, Rewrite
from rpc_server.context.invocation import Invocation
from rpc_server.context.isolation import CopyOnRead, copied
from rpc_server.context.names import new_context
from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.node import BoundMacro, NodeContext
from rpc_server.context.nodes import Macro, Node, RPCNode
from rpc_server.errors import CompilationError, LimitExceeded
from rpc_server.manifest.parsers.generic_tests import render_arguments
from rpc_server.manifest.project import Project
from rpc_server.templating import Span

if TYPE_CHECKING:
    from rpc_server.adapters.session import Session
    from rpc_server.adapters.sqltext import Comment

# Ephemeral models that ref ephemeral models, one inside the other.
MAX_EPHEMERAL_DEPTH = 200

# With these, a template takes the path that it takes on a full refresh, whatever its `full_refresh` config says.
WHOLE = {"is_incremental": lambda: False, "should_full_refresh": lambda: True}

_BUILT_IN_MATERIALIZATIONS = ("table", "view", "incremental", "seed", "snapshot", "test", "unit", "materialized_view")


class Compiled(msgspec.Struct, gc=False):
    """A node's compiled SQL, and what the compiling used."""

    node: Node
    sql: str
    # The unique id and the text of each ephemeral model in `sql`, and `sql` as it was without them.
    ctes: list[tuple[str, str]] = []
    own_sql: str = ""
    # All that went into `sql`: the nodes that were looked up, and the names, vars and variables that were read.
    used: tuple[Node, ...] = ()
    reads: frozenset[str] = frozenset()
    # Which part of the node's code gave which part of `own_sql`, if the compiler keeps that.
    spans: Sequence[Span] = ()
    # Unique ids of the macros that the node called itself.
    macros: tuple[str, ...] = ()

    @property
    def sources(self) -> list[Node]:
        return [node for node in self.used if node.resource_type == "source"]


class Compiler:
    """Turns nodes into SQL."""

    def __init__(self, project: Project, invocation: Invocation, *, keeps_spans: bool = False) -> None:
        self.project = project
        self.invocation = invocation
        self._keeps_spans = keeps_spans
        # The ephemeral models compiled so far, by unique id.
        self.ephemerals: dict[str, Compiled] = {}
        self._graph: dict[str, Any] | None = None
        self._lock = threading.Lock()

    def request_node(
        self,
        sql: str,
        name: str | None = None,
        model: str | None = None,
        macros: str | None = None,
        language: str | None = None,
    ) -> RPCNode:
        node = new_request(self.project, sql, name, self.project.manifest.find_model(model) if model else None, macros)
        node.language = language or node.language
        return node

    def parsed(self, request: RPCNode) -> RPCNode:
        """Return the request's node with its config, place and refs, which compiling works out only if it needs
        them.
        """
        return parse_request(self._project_for(request), self.invocation, request)

    def compile(
        self,
        node: Node,
        session: Session | None,
        *,
        names: Mapping[str, Any] | None = None,
        relations: Rewrite | None = None,
        overrides: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> Compiled:
        context = self.context(node, session, names=names, relations=relations, overrides=overrides)
        return self._compile(context, node, 0)

    def _compile(self, context: NodeContext, node: Node, depth: int) -> Compiled:
        compiled = self.finish(context, node, self._render(context, node), depth)
        context.close()
        return compiled

    def finish(self, context: NodeContext, node: Node, sql: str, depth: int = 0) -> Compiled:
        """Splice into a node's rendered SQL the ephemeral models that the rendering asked for."""
        resolver = context.resolver
        assert isinstance(resolver, ManifestResolver)
        ctes: dict[str, str] = {}
        used, reads = resolver.used, context.reads
        for unique_id, target in resolver.ephemerals.items():
            # A request may send its own writes, but it has not asked for those of the models that it reads.
            session = context.open_session if isinstance(node, RPCNode) else None
            with session.withholding() if session else nullcontext():
                inner = self._ephemeral(target, context, depth)
            ctes.update(inner.ctes)
            ctes[unique_id] = cte(self.project.adapter.Relation.add_ephemeral_prefix(target.alias), inner.own_sql)
            used.update((each.unique_id, each) for each in inner.used)
            reads |= inner.reads
        if node.language != "python":
            whole = splice(sql, list(ctes.values()), self.project.adapter.dialect)
        elif isinstance(node, RPCNode):
            whole = sql + python_postscript(context, context.node or node, list(ctes.items()))
        else:
            whole = sql
        went_in = tuple(used.values()), frozenset(reads), context.spans, tuple(context.called)
        return Compiled(node, whole, list(ctes.items()), sql, *went_in)

    def context(
        self,
        node: Node | None,
        session: Session | None,
        *,
        names: Mapping[str, Any] | None = None,
        compiled: Compiled | None = None,
        relations: Rewrite | None = None,
        overrides: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> NodeContext:
        """Return the context for a node's code, hooks and materialization; with no node, for a macro that runs by
        itself.
        """
        self.project.serve_outside_tables(session, self.invocation)
        if session is not None and self.project.config.query_comment.comment:
            session.label(partial(self._comment, node))
        resolver = self._resolver(node)
        resolver.rewrite = relations
        context = new_context(self._project_for(node), self.invocation, resolver, session, names)
        if compiled:
            resolver.compiled_code = compiled.sql
            sql = compiled.sql if compiled.node.language == "sql" else None
            context.names = {"sql": sql, "compiled_code": compiled.sql, **context.names}
        if overrides:
            _override(context, overrides)
        return context

    def materialization(self, name: str) -> Macro | None:
        """Return a project's own materialization.

        A package may add one, but not replace a built-in unless a flag lets it.
        """
        config, packages = self.project.config, self.project.macros.packages
        guarded = config.flags["require_explicit_package_overrides_for_builtin_materializations"]
        owners = [config.root.name] if guarded and name in _BUILT_IN_MATERIALIZATIONS else config.packages
        for prefix in self.project.adapter.dispatch_prefixes:
            for package in owners:
                if macro := packages.get(package, {}).get(f"materialization_{name}_{prefix}"):
                    return macro
        own = f"materialization_{name}_{self.project.adapter.type}"  # One that the adapter writes in Jinja.
        return None if name in _BUILT_IN_MATERIALIZATIONS else packages["dbt"].get(own)

    def _resolver(self, node: Node | None) -> ManifestResolver:
        resolver = ManifestResolver(self.project, self.invocation, self._task_graph, node)
        if isinstance(node, RPCNode):
            resolver.parse = partial(self.parsed, node)
        return resolver

    def _comment(self, node: Node | None) -> Comment:
        if isinstance(node, RPCNode):
            node = self.parsed(node)
        described = self.project.manifest.describe(node) if node and node.resource_type != "operation" else None
        return render_comment(self.context(None, None), described)

    def _render(self, context: NodeContext, node: Node) -> str:
        if isinstance(node, RPCNode):
            return self._render_request(context, node)
        if problem := self.project.manifest.problem_with(node) or node.unread_properties:
            raise CompilationError(problem.message, file=problem.file, line=problem.line, broken=node.unique_id)
        if node.language == "python" and node.resource_type != "function":
            return _python(context, node)
        if node.generic_test:
            render_arguments(node.generic_test, context)
            return context.render(node.raw_code)
        render = context.render_mapped if self._keeps_spans else context.render
        return render(node.raw_code, file=node.original_file_path, line=node.line)

    def _render_request(self, context: NodeContext, request: RPCNode) -> str:
        if request.language == "python":
            return _python(context, context.node or request)
        sql = context.render(request.template)
        if request.model:
            # dbt strips a model's file before rendering it. Doing so here instead keeps errors' columns as typed.
            sql = sql.removeprefix(request.template[: len(request.template) - len(request.template.lstrip())])
        return sql

    def _ephemeral(self, node: Node, outer: NodeContext, depth: int) -> Compiled:
        if depth >= MAX_EPHEMERAL_DEPTH:
            raise LimitExceeded(f"Ephemeral models are nested more than the limit of {MAX_EPHEMERAL_DEPTH} deep.")
        if (compiled := self.ephemerals.get(node.unique_id)) is None:
            context = new_context(self.project, self.invocation, self._resolver(node), outer.open_session)
            compiled = self.ephemerals[node.unique_id] = self._compile(context, node, depth + 1)
        return compiled

    def _project_for(self, node: Node | None) -> Project:
        if isinstance(node, RPCNode) and node.own_macros:
            return dataclasses.replace(self.project, macros=self.project.macros.with_macros(node.own_macros))
        return self.project

    def _task_graph(self) -> dict[str, Any]:
        """Return `graph`. As in dbt, a task has one, and macros use it to keep things from one node to the next."""
        with self._lock:
            if self._graph is None:
                self._graph = CopyOnRead(self.project.manifest.flat_graph)
            return self._graph


def _python(context: NodeContext, node: Node) -> str:
    """Return a Python model's code as it stands, after checking that what it reads exists."""
    for ref in node.refs:
        context.resolver.ref(ref.name, ref.package, ref.version)
    for source in node.sources:
        context.resolver.source(*source)
    return node.raw_code


def _override(context: NodeContext, overrides: Mapping[str, Mapping[str, Any]]) -> None:
    """Apply a unit test's fixed values for vars, environment variables and macros."""
    context.vars = {**context.vars, **(overrides.get("vars") or {})}
    if variables := overrides.get("env_vars"):
        real = context.builtin("env_var")
        context.names["env_var"] = lambda var, default=None: variables[var] if var in variables else real(var, default)
    for name, value in copied(overrides.get("macros") or {}).items():
        bare = name.removeprefix(f"{BUILT_IN}.")
        is_macro = "." in name or isinstance(context.resolve(name), BoundMacro)
        context.names[name] = context.names[bare] = _constant(value) if is_macro else value
        if bare in context.environment.macros.packages[BUILT_IN]:
            context.names[f"{BUILT_IN}.{bare}"] = context.names[name]


def _constant(value: Any) -> Callable[..., Any]:
    return lambda *args, **kwargs: value
