"""Unity Catalog through its REST API, which wakes no warehouse. It answers look-ups that nobody asked for."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

from rpc_server.adapters.column import Column
from rpc_server.adapters.databricks.metadata import listed_relation
from rpc_server.adapters.databricks.relation import DatabricksColumn, DatabricksRelation, fold
from rpc_server.adapters.databricks.workspace import DatabricksWorkspace
from rpc_server.adapters.relation import Relation
from rpc_server.adapters.session import NotAskedFor, Session
from rpc_server.adapters.waiting import in_background, outcome
from rpc_server.cancellation import Scope
from rpc_server.errors import DatabaseError

#: How long a look-up is waited for. What needed it is then done when it is asked for, through the warehouse.
LOOKUP_SECONDS = 10

_TABLES = "/api/2.1/unity-catalog/tables"
_ABSENT = ("CATALOG_DOES_NOT_EXIST", "SCHEMA_DOES_NOT_EXIST", "TABLE_DOES_NOT_EXIST")


class UnityCatalog:
    """Lists relations and columns through the REST API."""

    def __init__(self, workspace: DatabricksWorkspace, session: Session) -> None:
        self._workspace, self._session = workspace, session

    def relations(self, scope: DatabricksRelation) -> list[Relation]:
        """Return the relations of the schema that `scope` names, or the one relation that it names."""
        tables = self._tables(scope)
        return [
            listed_relation(scope, each["name"], each["table_type"], each.get("data_source_format")) for each in tables
        ]

    def columns(self, relation: DatabricksRelation) -> list[Column]:
        listed = (column for table in self._tables(relation) for column in table.get("columns") or ())
        return [DatabricksColumn(each["name"], each["type_text"], comment=each.get("comment")) for each in listed]

    def _tables(self, scope: DatabricksRelation) -> list[dict[str, Any]]:
        def wait() -> list[dict[str, Any]]:
            patience = Scope(LOOKUP_SECONDS)
            with self._session.scope.on_cancel(patience.cancel):
                try:
                    return outcome(in_background(lambda: self._read(scope)), patience)
                except Exception as error:
                    raise DatabaseError(self._session.adapter.mask(str(error))) from None

        try:
            return self._session.adapter.memory(self._session.scope).connect(wait)
        except DatabaseError as error:
            self._session.scope.check()
            raise NotAskedFor(f"Unity Catalog did not describe {scope.render()}: {error.message}") from None

    def _read(self, scope: DatabricksRelation) -> list[dict[str, Any]]:
        from databricks.sdk.core import ApiClient, DatabricksError

        api, catalog, schema = ApiClient(self._workspace.sdk_config()), fold(scope.database), fold(scope.schema)
        query = {"catalog_name": catalog, "schema_name": schema, "max_results": 0, "omit_columns": True}
        tables: list[dict[str, Any]] = []
        try:
            if scope.identifier:
                return [api.do("GET", f"{_TABLES}/{quote(f'{catalog}.{schema}.{fold(scope.identifier)}', safe='')}")]
            while query.get("page_token", True):
                page = api.do("GET", _TABLES, query=query)
                tables += page.get("tables") or ()
                query["page_token"] = page.get("next_page_token")
        except DatabricksError as error:
            if error.error_code not in _ABSENT:
                raise
        return tables
