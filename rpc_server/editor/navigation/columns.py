"""Follows a column's name through the project: up to where it is given, and down through all that keeps it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rpc_server.context.nodes import REFABLE, Node
from rpc_server.editor.inference import Inference
from rpc_server.editor.navigation.files import ProjectFile, ProjectFiles
from rpc_server.editor.navigation.query import ITEM, Query, is_ours, queries
from rpc_server.editor.navigation.yaml_names import YamlColumn, YamlNames
from rpc_server.editor.sql.shapes import ColumnOrigin
from rpc_server.errors import Cancelled, Error


class Naming(NamedTuple):
    """What gives a column its name: a place in a node's SQL or, with no offset, a source, a seed or the like."""

    # Empty if it is unknown.
    unique_id: str
    offset: int | None = None


class ColumnFamily:
    """All the columns that have one name because one passes it on to the next."""

    def __init__(self, inference: Inference, files: ProjectFiles, name: str) -> None:
        """Start a family with no members. `name` is as the warehouse stores it."""
        self.name, self.key = name, inference.grammar.key(name)
        self._inference, self._files, self._manifest = inference, files, inference.project.manifest
        self._queries: dict[str, list[Query]] = {}
        self.namings: set[Naming] = set()
        # The unique ids of the nodes that have the column.
        self.owners: set[str] = set()
        # The nodes that name it, or that depend on an owner.
        self.reached: dict[str, Node] = {}
        # By unique id, why a node could not be rendered.
        self.failures: dict[str, Error] = {}

    def queries(self, node: Node) -> list[Query]:
        """Return a node's queries, or none if it has no SQL that can be rendered."""
        if node.unique_id not in self._queries:
            self._queries[node.unique_id] = []
            try:
                self._queries[node.unique_id] = queries(self._inference, self._files, node)
            except Cancelled:
                raise
            except Error as error:
                self.failures[node.unique_id] = error
        return self._queries[node.unique_id]

    def trace(self, origins: Iterable[ColumnOrigin], start: Query | None = None) -> None:
        """Find the family of the column with these origins in the query `start`."""
        pending, seen = [(start, each) for each in origins], set()
        if start:
            self._reach(start)
        while pending:
            query, origin = pending.pop()
            node = self._manifest.resources.get(origin.unique_id)
            if query and origin.unique_id == ITEM:
                self.namings.add(self._naming(query, origin))
                self._reach(query)
            elif origin.unique_id not in seen:
                seen.add(origin.unique_id)
                own = self.queries(node) if node and is_ours(node, self._files.root_package) else []
                earlier = [(each, one) for each in own for one in each.output_origins(self.key)]
                pending += earlier
                if not earlier:
                    self.namings.add(Naming(origin.unique_id))
        self._spread()

    def has(self, query: Query, origin: ColumnOrigin) -> bool:
        """Return whether an origin in a query is one of the family."""
        is_item = origin.unique_id == ITEM
        return self._naming(query, origin) in self.namings if is_item else origin.unique_id in self.owners

    def in_yaml(self) -> Iterator[tuple[ProjectFile, YamlColumn]]:
        """Yield each place where a property file names a column of this name, whichever node it belongs to."""
        for file in self._files.containing(self.name):
            names = YamlNames(self._manifest, file)
            yield from ((file, column) for scalar in file.scalars for column in names.columns(scalar, self.name))

    def _reach(self, query: Query) -> None:
        node = self._manifest.resources.get(query.node.unique_id)
        if node is None:
            # The file is new, or its node is disabled.
            self._queries[query.node.unique_id] = [query]
        self.reached[query.node.unique_id] = node or query.node

    def _naming(self, query: Query, origin: ColumnOrigin) -> Naming:
        return Naming(query.node.unique_id, query.extent(query.item(origin))[0])

    def _spread(self) -> None:
        resources = self._manifest.resources
        outside = [
            resources[each.unique_id] for each in self.namings if each.offset is None and each.unique_id in resources
        ]
        pending = [*self.reached.values(), *outside]
        while pending:
            node = pending.pop()
            self._inference.scope.check()
            if node.unique_id in self.owners or not (node in outside or self._passes_on(node)):
                continue
            self.owners.add(node.unique_id)
            for child in (resources[each] for each in self._manifest.children.get(node.unique_id, ())):
                self.reached[child.unique_id] = child
                pending.append(child)

    def _passes_on(self, node: Node) -> bool:
        own = self.queries(node) if node.resource_type in REFABLE else []
        return any(self.has(query, origin) for query in own for origin in query.output_origins(self.key))
