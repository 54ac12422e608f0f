"""catalog.json: what the warehouse says of the project's relations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec

from rpc_server.adapters import CatalogTable, Session
from rpc_server.artifacts.encoding import to_json
from rpc_server.artifacts.metadata import artifact_metadata
from rpc_server.context.invocation import Invocation
from rpc_server.context.nodes import Node
from rpc_server.errors import DatabaseError
from rpc_server.files import write_atomic
from rpc_server.manifest.project import Project

_NO_STATS = {
    "has_stats": {
        "id": "has_stats",
        "label": "Has Stats?",
        "value": False,
        "include": False,
        "description": "Indicates whether there are statistics for this table",
    }
}


class Catalog(msgspec.Struct):
    """The warehouse's entries for nodes and sources, and the errors met in reading them."""

    nodes: dict[str, Any] = {}
    sources: dict[str, Any] = {}
    errors: list[str] = []

    def read(self, nodes: Iterable[Node], session: Session) -> None:
        """Add those of `nodes` whose relations exist, a schema at a time. A schema that cannot be read is an error."""
        by_schema: dict[tuple[str | None, str], list[Node]] = defaultdict(list)
        for node in nodes:
            by_schema[node.database, node.schema].append(node)
        for (database, schema), members in by_schema.items():
            try:
                self._add(members, session.catalog(database, schema))
            except DatabaseError as error:
                self.errors.append(session.adapter.mask(f"The schema '{schema}' could not be read: {error.message}"))

    def _add(self, nodes: Iterable[Node], tables: list[CatalogTable]) -> None:
        exact = {str(table.relation.identifier): table for table in tables}
        folded = {name.lower(): table for name, table in exact.items()}
        for node in nodes:
            if table := exact.get(node.alias) or folded.get(node.alias.lower()):
                entries = self.sources if node.resource_type == "source" else self.nodes
                entries[node.unique_id] = _entry(node, table)

    def fields(self) -> dict[str, Any]:
        return {"nodes": self.nodes, "sources": self.sources, "errors": self.errors or None}

    def write(self, project: Project, invocation: Invocation) -> None:
        document = {"metadata": artifact_metadata("catalog/v1", project, invocation), **self.fields()}
        write_atomic(project.config.target_path / "catalog.json", to_json(document))


def _entry(node: Node, table: CatalogTable) -> dict[str, Any]:
    relation = table.relation
    return {
        "metadata": {
            "type": table.kind,
            "database": relation.database,
            "schema": relation.schema,
            "name": relation.identifier,
            "comment": table.comment,
            "owner": table.owner,
        },
        "columns": {
            column.name: {"type": column.dtype, "index": index, "name": column.name, "comment": column.comment}
            for index, column in enumerate(table.columns, 1)
        },
        "stats": _NO_STATS,
        "unique_id": node.unique_id,
    }
