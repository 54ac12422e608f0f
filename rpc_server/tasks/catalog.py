"""`schemas`, `tables` and `resolve`, over the warehouse and the outside systems alike."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from rpc_server.adapters import Session
from rpc_server.adapters.transfer import Transfer
from rpc_server.datasources.access import NoSuchTable, SourceAccess
from rpc_server.datasources.catalog import OutsideTable
from rpc_server.datasources.documents import Database
from rpc_server.datasources.templates import SCAN
from rpc_server.errors import InvalidParams, suggest
from rpc_server.tasks.base import RemoteCallableTask

Json = dict[str, Any]


class CatalogTask(RemoteCallableTask):
    """The base of the methods that browse schemas and tables."""

    def prepare(self) -> None:
        super().prepare()
        self.project = self.project_with(self.params.get("vars"))

    @cached_property
    def access(self) -> SourceAccess:
        return self.project.outside_access(self.scope, self.params.get("hints"))

    @property
    def database(self) -> Database | None:
        """The outside system that the request names. As in `source()`, it hides a schema of the warehouse."""
        return self.access.catalog.database(self.params["schema"])

    def warehouse_schema(self, session: Session) -> str:
        wanted, names = self.params["schema"], session.list_schemas(self.project.adapter.database)
        if wanted in names:
            return wanted
        if found := next((name for name in names if name.lower() == wanted.lower()), None):
            return found
        known = [*names, *(each.schema for each in self.access.catalog.databases.values())]
        raise InvalidParams(f"There is no schema named '{wanted}'.{suggest(wanted, known)}", param="schema")


class SchemasTask(CatalogTask):
    """Lists the warehouse's schemas and the outside systems."""

    METHOD_NAME = "schemas"

    def run(self) -> Json:
        adapter = self.project.adapter
        with adapter.session(self.scope) as session:
            names = session.list_schemas(adapter.database)
        own = [
            {"name": name, "kind": "warehouse", "database": adapter.database, "driver": adapter.type} for name in names
        ]
        return {"schemas": [*own, *map(self._described, self.access.catalog.databases.values())]}

    def _described(self, database: Database) -> Json:
        fields = {"name": database.schema, "kind": "outside", "database": database.name, "driver": database.driver}
        fields |= {"url": self.access.mask(database.url), "file": database.file}
        return fields | ({"error": self.access.mask(str(database.problem))} if database.problem else {})


class TablesTask(CatalogTask):
    """Lists the tables of one schema."""

    METHOD_NAME = "tables"

    def run(self) -> Json:
        if database := self.database:
            with self.access.driver(database, f"Could not list the tables of '{database.schema}'") as driver:
                return {"tables": [{"name": name, "type": "table"} for name in sorted(driver.tables())]}
        with self.project.adapter.session(self.scope) as session:
            relations = session.list_relations(self.project.adapter.database, self.warehouse_schema(session))
        return {"tables": [{"name": relation.identifier, "type": relation.type} for relation in relations]}


class ResolveTask(CatalogTask):
    """Gives one table's columns, and how it is reached."""

    METHOD_NAME = "resolve"

    def run(self) -> Json:
        with self.project.adapter.session(self.scope) as session:
            if (database := self.database) is None:
                return self._in_warehouse(session)
            try:
                return self._outside(OutsideTable(database, self.params["table"]), Transfer.of(session))
            except NoSuchTable as error:
                raise InvalidParams(error.message, param="table") from None

    def _outside(self, table: OutsideTable, transfer: Transfer) -> Json:
        method = self.params.get("method") or SCAN
        with self.access.open(table, method) as opened:
            fields = opened.fields if opened.driver.find(opened.table) else []
            in_place = method == SCAN and transfer.runs_duckdb_queries() and opened.in_place()
            return {
                "columns": [{"name": field.name, "type": transfer.type_of(field)} for field in fields],
                "connector": self.access.shown(opened.table.connector),
                "access": "in_place" if in_place else "staged" if method == SCAN else "exported",
                "skipped": opened.rendered.skipped,
            }

    def _in_warehouse(self, session: Session) -> Json:
        database, schema, name = self.project.adapter.database, self.warehouse_schema(session), self.params["table"]
        tables = session.catalog(database, schema, name)
        if not tables:
            hint = suggest(name, (str(each.identifier) for each in session.list_relations(database, schema)))
            raise InvalidParams(f"There is no table named '{name}' in '{schema}'.{hint}", param="table")
        table = next((each for each in tables if each.relation.identifier == name), tables[0])
        columns = [{"name": column.name, "type": column.dtype} for column in table.columns]
        return {"columns": columns, "connector": {}, "access": "in_place", "skipped": []}
