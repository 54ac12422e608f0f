"""Reading the catalog: Unity Catalog through `information_schema`, the Hive metastore through `show` and `describe`."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from itertools import dropwhile, takewhile
from typing import Any

from rpc_server.adapters.column import Column
from rpc_server.adapters.databricks.connection import StatementFailed
from rpc_server.adapters.databricks.dialect import literal
from rpc_server.adapters.databricks.relation import DatabricksColumn, DatabricksRelation, RowFilter, field_name, fold
from rpc_server.adapters.relation import Relation
from rpc_server.adapters.results import CatalogTable
from rpc_server.adapters.session import Session
from rpc_server.errors import DatabaseError

Row = dict[str, Any]

_ABSENT = re.compile(
    r"\[(?:TABLE_OR_VIEW|SCHEMA|CATALOG)_NOT_FOUND\]|NO_SUCH_CATALOG_EXCEPTION|Table or view not found"
)
_NO_JSON = re.compile(r"PARSE_SYNTAX_ERROR|UNSUPPORTED_FEATURE")
_DETAILS = "# Detailed Table Information"
_TABLE_KINDS = frozenset({"managed", "external", "managed_shallow_clone", "external_shallow_clone"})
_TAG_KEYS = ("catalog_name", "schema_name")
_TABLE_FIELDS = "table_name, lower(table_type) as table_type, lower(data_source_format) as file_format"


class Metadata:
    """Reads the catalog through one session's queries."""

    def __init__(self, session: Session, supports: Callable[[str], bool]) -> None:
        """Keep the session, and `supports`, which says whether its runtime has a feature."""
        self._session = session
        self._supports = supports

    def schemas(self, catalog: str) -> list[str]:
        return [next(iter(row.values())) for row in self._read(f"show schemas in {DatabricksRelation.quoted(catalog)}")]

    def relations(self, scope: DatabricksRelation) -> list[DatabricksRelation]:
        """Return the relations of the schema that `scope` names, or the one relation that it names.

        A listing of the Hive metastore has no file formats, since each would cost a query.
        """
        if not scope.is_hive_metastore():
            return [listed_relation(scope, **row) for row in self._information("tables", _TABLE_FIELDS, scope)]
        if scope.identifier:
            details, _ = self.details(scope)
            kind, file_format = details.get("Type", "table"), details.get("Provider")
            return [listed_relation(scope, fold(scope.identifier), kind, file_format)] if details else []
        views = {row["viewname"] for row in self._read(f"show views in {scope.render()}")}
        names = (row["tablename"] for row in self._read(f"show tables in {scope.render()}") if row["database"])
        return [listed_relation(scope, fold(name), "view" if name in views else "table", None) for name in names]

    def with_format(self, relation: Relation) -> list[Relation]:
        """Return a listed relation with its file format, or nothing if it is gone."""
        assert isinstance(relation, DatabricksRelation)
        return [*self.relations(relation)] if relation.is_hive_metastore() and relation.is_table else [relation]

    def is_shallow_clone(self, table: Relation) -> bool:
        found = self._session.get_relation(table.database, str(table.schema), str(table.identifier))
        return isinstance(found, DatabricksRelation) and found.is_shallow_clone

    def catalog(self, scope: DatabricksRelation) -> list[CatalogTable]:
        """Return the tables that `scope` names, with their columns."""
        if scope.is_hive_metastore():
            return list(map(self._hive_table, self.relations(scope)))
        columns: defaultdict[str, list[Column]] = defaultdict(list)
        fields = "table_name, column_name, full_data_type, comment, ordinal_position"
        for row in sorted(self._information("columns", fields, scope), key=lambda row: row["ordinal_position"]):
            column = DatabricksColumn(row["column_name"], row["full_data_type"], comment=row["comment"])
            columns[row["table_name"]].append(column)
        tables = []
        for row in self._information("tables", f"{_TABLE_FIELDS}, comment, table_owner", scope):
            found, own = listed_relation(scope, **row), columns[row["table_name"]]
            tables.append(CatalogTable(found, str(found.type), row["comment"], row["table_owner"], own))
        return tables

    def columns(self, relation: DatabricksRelation) -> list[Column]:
        """Return the columns, from JSON where there is any, since the plain form cuts long struct types short."""
        if not relation.is_hive_metastore() and self._supports("json_column_metadata"):
            try:
                rows = self._read(f"describe table extended {relation.render()} as json")
                described = json.loads(rows[0]["json_metadata"])["columns"] if rows else []
                return [DatabricksColumn(c["name"], _json_type(c["type"]), comment=c.get("comment")) for c in described]
            except DatabaseError as error:
                if not _NO_JSON.search(error.message):  # Foreign and streaming tables have none.
                    raise
        return _plain_columns(self._read(f"describe table {relation.render()}"))

    def details(self, relation: Relation) -> tuple[dict[str, str], list[Column]]:
        """Return the labelled lines of `describe extended`, and its columns."""
        rows = self._read(f"describe extended {relation.render()}")
        start = next((index for index, row in enumerate(rows) if row["col_name"] == _DETAILS), len(rows))
        return {row["col_name"]: row["data_type"] for row in rows[start:]}, _plain_columns(rows)

    def view_definition(self, view: Relation) -> str:
        return "".join(row["view_definition"] or "" for row in self._information("views", "view_definition", view))

    def properties(self, relation: Relation) -> dict[str, str]:
        return {row["key"]: row["value"] for row in self._read(f"show tblproperties {relation.render()}")}

    def tags(self, relation: Relation) -> dict[str, str]:
        rows = self._information("table_tags", "tag_name, tag_value", relation, *_TAG_KEYS)
        return {row["tag_name"]: row["tag_value"] for row in rows}

    def column_tags(self, relation: Relation) -> dict[str, dict[str, str]]:
        """Return each column's tags, by the column's name in lower case."""
        tags: dict[str, dict[str, str]] = {}
        for row in self._information("column_tags", "column_name, tag_name, tag_value", relation, *_TAG_KEYS):
            tags.setdefault(fold(row["column_name"]), {})[row["tag_name"]] = row["tag_value"]
        return tags

    def grants(self, relation: Relation) -> list[tuple[str, str]]:
        """Return each privilege and its holder.

        Ownership, and what is inherited from the schema or catalog, cannot be revoked here.
        """
        rows = self._read(f"show grants on {relation.render()}")
        own = (row for row in rows if row["objecttype"] == "TABLE" and row["actiontype"] != "OWN")
        return [(row["actiontype"], row["principal"]) for row in own]

    def has_masks(self, table: Relation) -> bool:
        return bool(self._information("column_masks", "column_name", table))

    def row_filter(self, table: Relation) -> RowFilter | None:
        for row in self._information("row_filters", "filter_name, target_columns", table):
            columns = (name.strip() for name in (row["target_columns"] or "").split(","))
            return RowFilter(tuple(map(fold, row["filter_name"].split("."))), tuple(map(fold, columns)))
        return None

    def partition_columns(self, relation: Relation) -> list[str]:
        labels = (row["col_name"] for row in self._read(f"describe table {relation.render()}"))
        section = takewhile(bool, dropwhile(lambda label: label != "# Partition Information", labels))
        return [fold(label) for label in section if not label.startswith("# ")]

    def last_modified(self, table: Relation) -> datetime | None:
        """Return the last change in Delta's log, since the catalog notes only changes to a table's definition."""
        result = self._session.execute(f"describe history {table.render()} limit 1")
        return result.rows[0][result.column_names.index("timestamp")] if result.rows else None

    def _hive_table(self, relation: DatabricksRelation) -> CatalogTable:
        """Return a table's entry.

        One that cannot be described, for want of its files or of permission, is listed without columns.
        """
        try:
            details, columns = self.details(relation)
        except StatementFailed:
            details, columns = {}, []
        return CatalogTable(relation, str(relation.type), details.get("Comment"), details.get("Owner"), columns)

    def _information(
        self,
        view: str,
        fields: str,
        scope: Relation,
        catalog: str = "table_catalog",
        schema: str = "table_schema",
    ) -> list[Row]:
        wanted = {catalog: scope.database, schema: scope.schema, "table_name": scope.identifier}
        conditions = " and ".join(f"{name} = {literal(fold(value))}" for name, value in wanted.items() if value)
        return self._read(f"select {fields} from `system`.`information_schema`.`{view}` where {conditions}")

    def _read(self, sql: str) -> list[Row]:
        """Return rows by column name in lower case. What does not exist has none."""
        try:
            return self._session.execute(sql).records()
        except DatabaseError as error:
            if _ABSENT.search(error.message):
                return []
            raise


def listed_relation(
    scope: DatabricksRelation, table_name: str, table_type: str, file_format: str | None, **_: object
) -> DatabricksRelation:
    kind = table_type.lower()
    return scope.incorporate(
        path={"identifier": table_name},
        type="table" if kind in _TABLE_KINDS else kind,
        file_format=file_format and file_format.lower(),
        is_external_table=kind.startswith("external"),
        is_shallow_clone=kind.endswith("shallow_clone"),
    )


def _plain_columns(rows: list[Row]) -> list[Column]:
    """Return the columns, which end at the first blank or `#` line."""
    listed = takewhile(lambda row: row["col_name"] and not row["col_name"].startswith("# "), rows)
    return [DatabricksColumn(row["col_name"], row["data_type"], comment=row["comment"]) for row in listed]


def _json_type(type_: dict[str, Any]) -> str:
    match type_:
        case {"name": "struct"}:
            fields = (f"{field_name(each['name'])}:{_json_type(each['type'])}" for each in type_.get("fields", ()))
            return f"struct<{','.join(fields)}>"
        case {"name": "array", "element_type": element}:
            return f"array<{_json_type(element)}>"
        case {"name": "map", "key_type": key, "value_type": value}:
            return f"map<{_json_type(key)},{_json_type(value)}>"
        case {"name": "decimal", "precision": precision, "scale": scale}:
            return f"decimal({precision}, {scale})"
        case {"name": "varchar" | "char" as name, "length": length}:
            return f"{name}({length})"
        case {"name": "string", "collation": collation} if collation.lower() != "utf8_binary":
            return f"string collate {collation}"
        case {"name": "timestamp_ltz"}:
            return "timestamp"
    return type_["name"]
