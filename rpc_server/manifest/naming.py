"""Where a node is built: its database, schema and alias, from the `generate_*_name` macros."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from rpc_server.context.invocation import Invocation
from rpc_server.context.isolation import copied
from rpc_server.context.names import new_context
from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.node import NodeContext
from rpc_server.context.nodes import Node
from rpc_server.context.resolver import Environment
from rpc_server.context.settings import Config
from rpc_server.errors import CompilationError
from rpc_server.manifest.recorder import Recorder
from rpc_server.manifest.serialize import ResourceType, describe

PLACE = ("database", "schema", "alias")

# A macro that looks at each node's name never gives an answer twice, so remembering them all would only cost memory.
_MAX_ANSWERS = 2_000
# The fields that a node holds just as manifest.json gives them.
_OWN_FIELDS = (
    "name",
    "resource_type",
    "package_name",
    "path",
    "unique_id",
    "fqn",
    "config",
    "database",
    "schema",
    "version",
)


class Namer:
    """Names the nodes of one load. Not for several threads at once."""

    def __init__(self, environment: Environment, invocation: Invocation) -> None:
        self._environment = environment
        self._invocation = invocation
        self._macros: dict[str, list[_NamingMacro]] = {}

    def name(self, node: Node, unset: Container[str], reads: set[str]) -> None:
        """Set the node's place, and add to `reads` what that depended on. The configs in `unset` count as none."""
        if (macros := self._macros.get(node.package_name)) is None:
            macros = self._macros[node.package_name] = [
                _NamingMacro(self._environment, self._invocation, part, node.package_name) for part in PLACE
            ]
        for macro in macros:
            setattr(
                node,
                macro.part,
                macro.answer(node, None if macro.part in unset else node.config.get(macro.part), reads),
            )
        if node.resource_type == "snapshot":
            node.database = node.config["target_database"] or node.database
            node.schema = node.config["target_schema"] or node.schema
        if node.is_relational and not node.is_ephemeral:
            node.relation_name = str(self._environment.relation(node))


class _MacroRecorder(Recorder):
    requires_vars = True

    def config(self) -> Any:
        return Config(dict)


class _NamingMacro:
    """A naming macro and its answers. Most look at little of the node, so one answer serves all that look the same."""

    def __init__(self, environment: Environment, invocation: Invocation, part: str, package: str) -> None:
        self.part = part
        name = f"generate_{part}_name"
        macro = environment.macros.find(name, package)
        if macro is None:
            raise CompilationError(f"There is no macro named '{name}'.")
        owner = environment.config.root.name if macro.package_name == BUILT_IN else macro.package_name
        self._environment, self._invocation, self._package = environment, invocation, owner
        self._macro = macro
        self._fields: tuple[str, ...] = ()
        self._answers: dict[tuple[Any, ...], tuple[Any, set[str]]] = {}
        context = self._new_context()
        self._is_default_alias = (
            part == "alias"
            and macro.package_name == BUILT_IN
            and context.dispatch(name, BUILT_IN).macro["package_name"] == BUILT_IN
        )
        self._reads = {name, *context.reads}

    def answer(self, node: Node, custom: str | None, reads: set[str]) -> Any:
        reads |= self._reads
        if self._is_default_alias and not custom and not node.version:
            return node.name
        if (known := self._answers.get(self._key(node, custom))) is None:
            known = self._run(node, custom, reads)
        reads |= known[1]
        return known[0]

    def _new_context(self) -> NodeContext:
        return new_context(self._environment, self._invocation, _MacroRecorder(self._environment, self._package, None))

    def _key(self, node: Node, custom: str | None) -> tuple[Any, ...]:
        return custom, *[repr(_field(node, name)) for name in self._fields]

    def _run(self, node: Node, custom: str | None, reads: set[str]) -> tuple[Any, set[str]]:
        context, seen = self._new_context(), set[str]()
        try:
            value = context.bind(self._macro)(custom, _NodeView(node, seen))
        finally:
            reads |= context.reads
            context.close()
        if seen.difference(self._fields) or len(self._answers) > _MAX_ANSWERS:
            self._fields = tuple(seen.union(self._fields))
            self._answers.clear()
        known = self._answers[self._key(node, custom)] = None if value is None else str(value).strip(), context.reads
        return known


def _field(node: Node, name: str) -> Any:
    if name in _OWN_FIELDS:
        return getattr(node, name)
    return node.alias if name == "identifier" else describe(node).get(name, AttributeError)


class _NodeView:
    """The `node` that a naming macro gets. It adds to `seen` each field that is looked at."""

    def __init__(self, node: Node, seen: set[str]) -> None:
        self._node = node
        self._seen = seen

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("unsafe_callable", "alters_data"):
            raise AttributeError(name)
        self._seen.add(name)
        if (value := _field(self._node, name)) is AttributeError:
            raise AttributeError(name)
        return ResourceType(value) if name == "resource_type" else copied(value)
