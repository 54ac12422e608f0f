"""The resolver for parsing: it notes what a template depends on, and looks nothing up."""

from __future__ import annotations

from functools import partial
from typing import Any

from rpc_server.context.nodes import Node, Ref, Version
from rpc_server.context.resolver import Environment, Resolver
from rpc_server.context.settings import RecordingConfig
from rpc_server.manifest.config_keys import Config
from rpc_server.manifest.configs import add_call
from rpc_server.manifest.serialize import describe, model_of


class Recorder(Resolver):
    """Notes a template's refs, sources and config calls on its node."""

    execute = False
    requires_vars = False

    def __init__(self, environment: Environment, package: str, node: Node | None) -> None:
        self.package = package
        self.calls: Config = {}
        self._environment = environment
        self._node = node
        self._relation: Any = None

    @property
    def node(self) -> Node | None:
        return self._node

    def ref(self, name: str, package: str | None, version: Version) -> Any:
        if self._node:
            self._node.refs += (Ref(name, package, version),)
        return self._own_relation()

    def source(self, source_name: str, table_name: str) -> Any:
        if self._node:
            self._node.sources += ((source_name, table_name),)
        return self._own_relation()

    def metric(self, name: str, package: str | None) -> Any:
        if self._node:
            self._node.metrics += ((package, name) if package else (name,),)
        return name

    def function(self, name: str, package: str | None) -> Any:
        if self._node:
            self._node.functions += ((package, name) if package else (name,),)
        return self._own_relation()

    def config(self) -> Any:
        return RecordingConfig(partial(add_call, self.calls), self.model)

    def graph(self) -> dict[str, Any]:
        return {}

    def model(self) -> dict[str, Any]:
        return model_of(describe(self._node, for_templates=True)) if self._node else {}

    def _own_relation(self) -> Any:
        if self._relation is None and self._node:
            self._relation = self._environment.relation(self._node)
        return self._relation
