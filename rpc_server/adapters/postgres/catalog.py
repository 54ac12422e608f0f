"""Queries of PostgreSQL's catalog, and what their rows mean."""

from collections.abc import Collection
from itertools import groupby
from typing import Any

from rpc_server.adapters.column import Column
from rpc_server.adapters.postgres.dialect import POSTGRES
from rpc_server.adapters.postgres.relation import PostgresColumn, PostgresRelation
from rpc_server.adapters.relation import Relation
from rpc_server.adapters.results import CatalogTable

_RELATIONS = """
    from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace {join}
    where c.relkind in ('r', 'p', 'f', 'v', 'm') and lower(n.nspname) = lower({{schema}})
    and ({{names}} is null or lower(c.relname) in (select lower(name) from unnest({{names}}::text[]) name))"""

SCHEMAS = "select nspname from pg_catalog.pg_namespace where nspname !~ '^pg_(toast|temp)' order by 1"

RELATIONS = "select n.nspname, c.relname, c.relkind" + _RELATIONS.format(join="") + " order by 1, 2"

#: As `RELATIONS`, for names in their exact letter case. This one can use an index, where that reads all of pg_class.
RELATIONS_NAMED = """
    select n.nspname, c.relname, c.relkind from pg_catalog.pg_class c join pg_catalog.pg_namespace n
    on n.oid = c.relnamespace where c.relname in ({name}) and c.relkind in ('r', 'p', 'f', 'v', 'm')
    and lower(n.nspname) = lower({schema})"""

TABLES_AND_COLUMNS = (
    """
    select n.nspname, c.relname, c.relkind, about_table.description, pg_get_userbyid(c.relowner),
        a.attname, format_type(a.atttypid, a.atttypmod), about_column.description"""
    + _RELATIONS.format(
        join="""
    left join pg_catalog.pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
    left join pg_catalog.pg_description about_table
        on (about_table.objoid, about_table.classoid, about_table.objsubid) = (c.oid, c.tableoid, 0)
    left join pg_catalog.pg_description about_column
        on (about_column.objoid, about_column.classoid, about_column.objsubid) = (c.oid, c.tableoid, a.attnum)"""
    )
    + " order by 1, 2, a.attnum"
)

#: The standard view, as in dbt, so that macros see the same names of types. With no schema, the search path decides.
COLUMNS = """
    select column_name, data_type, character_maximum_length, numeric_precision, numeric_scale
    from information_schema.columns
    where table_name = {name} and table_schema = coalesce({schema}, (
        select n.nspname from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
        where c.relname = {name} and pg_catalog.pg_table_is_visible(c.oid)
    ))
    order by ordinal_position"""

#: For each `relkind`, dbt's type of relation and the catalog's word for it.
_KINDS = {
    "r": ("table", "BASE TABLE"),
    "p": ("table", "BASE TABLE"),
    "f": ("table", "FOREIGN TABLE"),
    "v": ("view", "VIEW"),
    "m": ("materialized_view", "MATERIALIZED VIEW"),
}


def about(query: str, schema: str | None, names: Collection[str] | None) -> str:
    """Return one of these queries, for the named relations of a schema, or for all of them."""
    listed = ", ".join(map(POSTGRES.literal, names or ()))
    array = "null" if names is None else f"array[{listed}]::text[]"
    return query.format(schema="null" if schema is None else POSTGRES.literal(schema), name=listed, names=array)


def relation(database: str | None, schema: str, name: str, kind: str) -> Relation:
    """Return the relation for a row of `RELATIONS`."""
    return PostgresRelation(database, schema, name, _KINDS[kind][0])


def tables(database: str | None, rows: list[Any]) -> list[CatalogTable]:
    """Return the tables that the rows of `TABLES_AND_COLUMNS` describe."""
    found = []
    for (schema, name, kind, comment, owner), own in groupby(rows, lambda row: row[:5]):
        columns: list[Column] = [PostgresColumn(row[5], row[6], comment=row[7]) for row in own if row[5]]
        found.append(CatalogTable(relation(database, schema, name, kind), _KINDS[kind][1], comment, owner, columns))
    return found
