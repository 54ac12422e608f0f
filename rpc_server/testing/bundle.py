"""The server's own template context, for a made-up model whose configs, vars and names a test controls."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from typing import Any

from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.context.invocation import Invocation
from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.node import NodeContext
from rpc_server.context.nodes import REFABLE, Node, Ref
from rpc_server.context.settings import Var
from rpc_server.manifest.configs import Configurer
from rpc_server.manifest.project import Project
from rpc_server.templating import MISSING
from rpc_server.testing.offline import DisconnectedSession

MODEL_NAME = "some_table"


class TemplateBundle:
    """What a macro test works with: the macros, the names that they see, and a relation."""

    def __init__(self, project: Project, config: dict[str, Any], var: dict[str, Any]) -> None:
        node = _model(project)
        invocation = Invocation(Scope(), which="run")
        session = DisconnectedSession(project.adapter, invocation.scope)
        self.context = MockableContext(Compiler(project, invocation).context(node, session), config, var)
        self.template = Template(self.context, session.statements)
        self.relation = project.relation(node).incorporate(type="table")


class MockableContext(MutableMapping[str, Any]):
    """What macros see. A name that a test sets or reads keeps its value, so that a mock put on it stays."""

    def __init__(self, host: NodeContext, config: dict[str, Any], var: dict[str, Any]) -> None:
        self._host = host
        assert host.node is not None
        self._node = host.node
        self._config = ChainMap(config, host.node.config)
        self._vars = ChainMap(var, dict(host.vars))
        self._kept: dict[str, Any] = {}

    def refreshed(self) -> NodeContext:
        """Return the context as the test has set it up by now. The server's own reads each name only once."""
        host = self._host
        self._node.config = dict(self._config)
        host.names.clear()
        host.names.update(config=host.resolver.config(), model=host.resolver.model(), var=Var(host, self._vars))
        host.names.update({f"{BUILT_IN}.{name}": value for name, value in self._kept.items()}, **self._kept)
        return host

    def __getitem__(self, name: str) -> Any:
        if (value := self.refreshed().resolve(name)) is MISSING:
            raise KeyError(name)
        return self._kept.setdefault(name, value)

    def __setitem__(self, name: str, value: Any) -> None:
        self._kept[name] = value

    def __delitem__(self, name: str) -> None:
        del self._kept[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.refreshed().visible_names())

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Template:
    """All the macros of the project, its packages and the adapter."""

    def __init__(self, names: MockableContext, statements: list[str]) -> None:
        self._names = names
        #: What macros have sent to the warehouse, in order.
        self.statements = statements

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Return what the macro returns, untouched. `name` may be `package.macro`."""
        return self._names.refreshed().call_macro(name, *args, **kwargs)

    def render(self, text: str) -> str:
        return self._names.refreshed().render(text)


def _model(project: Project) -> Node:
    """Return the made-up model. It depends on everything, so that a macro may `ref` whatever the project has."""
    package, path = project.config.root.name, f"{MODEL_NAME}.sql"
    targets = (node for node in project.manifest.resources.values() if node.resource_type in REFABLE)
    config, _ = Configurer(project.config).merge("model", [package, MODEL_NAME], {}, {"materialized": "table"})
    return Node(
        unique_id=f"model.{package}.{MODEL_NAME}",
        resource_type="model",
        name=MODEL_NAME,
        package_name=package,
        path=path,
        original_file_path=f"models/{path}",
        fqn=[package, MODEL_NAME],
        database=project.adapter.database,
        schema=project.adapter.schema,
        alias=MODEL_NAME,
        config=config,
        refs=tuple(Ref(node.name, node.package_name, node.version) for node in targets),
    )
