"""The tables of registered outside systems, as sources in the graph. Whether they exist shows only on reading."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from rpc_server.adapters import Adapter, Relation
from rpc_server.config import ProjectConfig
from rpc_server.context.nodes import Node
from rpc_server.datasources.catalog import DatabaseCatalog, OutsideTable
from rpc_server.manifest.configs import Configurer, listed

if TYPE_CHECKING:
    from rpc_server.errors import ProjectDiagnostic


class OutsideSources:
    """Makes sources of outside tables."""

    def __init__(self, catalog: DatabaseCatalog, config: ProjectConfig, adapter: Adapter) -> None:
        self.catalog = catalog
        self._config = config
        self._adapter = adapter

    def table_of(self, node: Node) -> OutsideTable | None:
        database = self.catalog.database(node.source_name) if node.resource_type == "source" else None
        return OutsideTable(database, node.alias) if database else None

    def relation(self, table: OutsideTable) -> Relation:
        return self._adapter.Relation.create(identifier=self.catalog.name_of(table), quote_policy={"identifier": False})

    def problem_with(self, node: Node) -> ProjectDiagnostic | None:
        table = self.table_of(node)
        return table.database.problem if table else None

    def placed(self, node: Node) -> Node:
        """Return a declared source, moved to the registered system of its name if there is one."""
        if (table := self.table_of(node)) is None:
            return node
        database, name = table.database, str(self.relation(table))
        return replace(node, database=database.catalog or database.name, schema=database.schema, relation_name=name)

    def undeclared(self, schema: str, name: str) -> Node | None:
        """Return the source for a table that no property file declares."""
        if (database := self.catalog.database(schema)) is None:
            return None
        fqn = [database.package, database.schema, name]
        config, unrendered = Configurer(self._config).merge("source", fqn, {}, {})
        node = Node(
            unique_id=f"source.{'.'.join(fqn)}",
            resource_type="source",
            name=name,
            package_name=database.package,
            path=database.file,
            original_file_path=database.file,
            line=database.line,
            fqn=fqn,
            alias=name,
            config=config,
            unrendered_config=unrendered,
            tags=tuple(listed(config["tags"])),
            source_name=database.schema,
            loader=database.driver,
        )
        return self.placed(node)
