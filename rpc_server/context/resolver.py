"""The seam between templates and the manifest: parsing passes a resolver that records, compiling one that resolves."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

from rpc_server.context.namespace import BUILT_IN, MacroIndex
from rpc_server.context.nodes import Macro, Node, Version

if TYPE_CHECKING:
    from rpc_server.adapters import Adapter
    from rpc_server.config import ProjectConfig
    from rpc_server.templating import Engine


@dataclass(frozen=True, eq=False, repr=False)
class Environment:
    """All that a template needs that does not depend on the project's nodes."""

    config: ProjectConfig
    adapter: Adapter
    engine: Engine
    macros: MacroIndex
    # What each dispatch has found, by its name, namespace and calling package, with the names that it may depend on.
    dispatched: dict[tuple[str, str | None, str], tuple[Macro, list[str]]] = field(default_factory=dict, init=False)

    def relation(self, node: Node, *, project_quoting: bool = False) -> Any:
        """Return the relation that a node builds or stands for. In SQL, a source ignores the project's quoting."""
        if node.resource_type != "source":
            return self._built_relation(node.database, node.schema, node.alias)
        quoting = {part: on for part, on in (node.quoting or {}).items() if on is not None and part != "column"}
        if project_quoting:
            quoting = {**self.adapter.Relation.unaliased(self.config.root.quoting), **quoting}
        return self.adapter.Relation.create(node.database, node.schema, node.alias, quote_policy=quoting)

    @cached_property
    def _built_relation(self) -> Callable[..., Any]:
        """Makes a relation with the project's quoting. A node's is asked for by its tests and children in turn."""
        return lru_cache(512)(partial(self.adapter.Relation.create, quote_policy=self.config.root.quoting))

    def dispatch_candidates(self, name: str, namespace: str | None) -> list[str]:
        """Return the macros that `adapter.dispatch` tries, in order, each as `name` or `package.name`.

        Packages are the outer loop and adapters the inner, so the root's `default__` beats a package's own.
        """
        config = self.config
        if namespace and (order := config.dispatch.get(namespace)):
            packages = [f"{package}." for package in order]
        elif namespace in config.packages or namespace == BUILT_IN:
            packages = [f"{config.root.name}.", f"{namespace}."]
        else:
            packages = [""]
        return [f"{package}{prefix}__{name}" for package in packages for prefix in self.adapter.dispatch_prefixes]

    def redirected(self, source: Node, relation: Any) -> Any:
        """Return a source's relation, which an adapter may redirect to where the source's properties say."""
        properties = {**(source.source_meta or {}), **source.config.get("meta", {}), **source.config}
        properties |= {"name": source.name, "identifier": source.alias, "tags": list(source.tags)}
        properties |= {"schema": source.schema, "database": source.database}
        return self.adapter.source_relation(relation, properties)


class Resolver(ABC):
    """Answers a template's `ref`, `source`, `config`, `model` and the like."""

    execute: bool
    requires_vars: bool
    # The package whose macros and vars come first.
    package: str

    @property
    @abstractmethod
    def node(self) -> Node | None:
        """The node being rendered; None for a macro that runs by itself."""

    @abstractmethod
    def ref(self, name: str, package: str | None, version: Version) -> Any: ...

    @abstractmethod
    def source(self, source_name: str, table_name: str) -> Any: ...

    @abstractmethod
    def metric(self, name: str, package: str | None) -> Any: ...

    @abstractmethod
    def function(self, name: str, package: str | None) -> Any: ...

    @abstractmethod
    def config(self) -> Any: ...

    @abstractmethod
    def graph(self) -> dict[str, Any]: ...

    @abstractmethod
    def model(self) -> dict[str, Any]: ...
