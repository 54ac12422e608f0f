"""The resolver for compiling: it looks up what a template asks for in the manifest."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import Any

from rpc_server.adapters import EventTimeFilter
from rpc_server.context.invocation import Invocation
from rpc_server.context.nodes import Node, Ref, RPCNode, Version
from rpc_server.context.resolver import Resolver
from rpc_server.context.settings import Config
from rpc_server.errors import CompilationError
from rpc_server.manifest.linker import wanted_by
from rpc_server.manifest.manifest import ref_key
from rpc_server.manifest.project import Project
from rpc_server.manifest.serialize import model_of

# Given a node that is depended on and its relation, the relation to use in its place.
Rewrite = Callable[[Node, Any], Any]


class ManifestResolver(Resolver):
    """Resolves `ref`, `source` and the rest for one node, and notes what it was asked for."""

    execute = True
    requires_vars = True

    def __init__(
        self, project: Project, invocation: Invocation, graph: Callable[[], dict[str, Any]], node: Node | None
    ) -> None:
        self.package = node.package_name if node else project.config.root.name
        self.rewrite: Rewrite | None = None
        # Set for a request that has yet to be parsed. Most never need to be.
        self.parse: Callable[[], Node] | None = None
        self.compiled_code: str | None = None
        # Every node that was asked for, and of those the ephemeral ones to splice in.
        self.used: dict[str, Node] = {}
        self.ephemerals: dict[str, Node] = {}
        self._project = project
        self._manifest = project.manifest
        self._invocation = invocation
        self._graph = graph
        self._node = node

    @property
    def node(self) -> Node | None:
        if self.parse is not None:
            parse, self.parse = self.parse, None
            self._node = parse()
        return self._node

    def ref(self, name: str, package: str | None, version: Version) -> Any:
        """Return the relation that a ref means: the node's own, a deferred one, or an ephemeral model's CTE."""
        ref = Ref(name, package, version)
        target = self._find(ref_key(ref), package)
        self._check_known_to_parsing(ref, target)
        if not target.is_ephemeral:
            parents = self._invocation.parents
            deferred = parents.relation(target) if parents else self._invocation.deferred.get(target.unique_id)
            return self._adjusted(target, deferred or self._project.relation(target))
        if self._node is None:
            raise CompilationError(f"An operation cannot ref '{name}', which is ephemeral.")
        own = self._project.adapter.Relation.create_ephemeral(target.alias)
        relation = self._adjusted(target, own)
        if getattr(relation, "identifier", None) == own.identifier:
            self.ephemerals[target.unique_id] = target
        return relation

    def source(self, source_name: str, table_name: str) -> Any:
        target = self._find(("source", source_name, table_name))
        return self._adjusted(target, self._project.read_in_place(target))

    def metric(self, name: str, package: str | None) -> Any:
        return _Metric(self._manifest.to_dict(self._find(("metric", name), package)))

    def function(self, name: str, package: str | None) -> Any:
        target = self._find(("function", name), package)
        relation = self._invocation.deferred.get(target.unique_id) or self._project.relation(target)
        return relation.incorporate(type="function")

    def config(self) -> Any:
        return Config(lambda: node.config if (node := self.node) else {}, self.model)

    def graph(self) -> dict[str, Any]:
        # As for `execute`: this is empty while parsing, so parsing may have gone another way.
        _ = self.node
        return self._graph()

    def model(self) -> dict[str, Any]:
        """Return the template's `model`: the node as manifest.json has it."""
        if (node := self.node) is None:
            return {"resource_type": "macro", "package_name": self.package}
        model = model_of(self._manifest.describe(node, for_templates=True))
        if isinstance(node, RPCNode):
            found = (self._manifest.find(key, self.package, package) for key, package in wanted_by(node))
            model["depends_on"]["nodes"] = list(dict.fromkeys(each.unique_id for each in found if each))
        if self.compiled_code is not None:
            model |= {"compiled": True, "compiled_code": self.compiled_code, "compiled_sql": self.compiled_code}
        if model.get("contract", {}).get("alias_types"):
            for column in model["columns"].values():
                if "data_type" in column:
                    column["data_type"] = self._project.adapter.Column.translate_type(column["data_type"])
        return model

    def _find(self, key: tuple[str, ...], package: str | None = None) -> Node:
        target = self._manifest.find(key, self.package, package)
        if target is None:
            asker = f"'{self._node.unique_id}'" if self._node else "This macro"
            why = self._manifest.not_found(key, package)
            raise CompilationError(f"{asker} depends on {why}", type="TargetNotFoundError")
        if problem := self._manifest.problem_with(target):
            message = f"'{target.name}' is broken: {problem.message}"
            raise CompilationError(message, file=problem.file, line=problem.line, broken=target.unique_id)
        self.used[target.unique_id] = target
        return target

    def _check_known_to_parsing(self, ref: Ref, target: Node) -> None:
        node = self._node
        if node is None or self.parse is not None or ref in node.refs:
            return
        if all(self._manifest.find_ref(known, self.package) is not target for known in node.refs):
            raise CompilationError(
                f"Unable to infer all dependencies of '{node.name}': parsing did not reach its ref to {ref}, which"
                f" happens when a ref is inside a condition. Add this line: -- depends_on: {{{{ ref('{ref.name}') }}}}"
            )

    def _adjusted(self, target: Node, relation: Any) -> Any:
        if self._invocation.empty and hasattr(relation, "incorporate"):
            relation = relation.incorporate(limit=0)
        if (sample := self._invocation.sample) and self._node and self._node.resource_type in ("model", "snapshot"):
            relation = during(sample, target, relation)
        return self.rewrite(target, relation) if self.rewrite else relation


def during(window: tuple[datetime, datetime], node: Node, relation: Any) -> Any:
    """Return the node's relation, cut down to the rows whose `event_time` is in the window, if it has that config."""
    if not (column := node.config.get("event_time")) or not hasattr(relation, "incorporate"):
        return relation
    quote = (node.columns.get(column) or {}).get("quote")
    if quote is None:
        quote = (node.quoting or {}).get("column")
    return relation.incorporate(
        event_time_filter=EventTimeFilter(relation.quoted(column) if quote else column, *window)
    )


class _Metric(dict[str, Any]):
    def __str__(self) -> str:
        return self["name"]
