"""The statements that read a catalog or a session's settings, and `information_schema`."""

import json
from datetime import UTC, datetime

import pyarrow

from tests.support.databricks.syntax import NAME, PART, literal, parts, quote

RUNTIME_SETTING = "spark.databricks.clusterUsageTags.sparkVersion"


def _table(names, rows):
    columns = list(zip(*rows, strict=True)) or [[] for _ in names.split()]
    return pyarrow.table([pyarrow.array(column, pyarrow.string()) for column in columns], names.split())


def _column_rows(catalog, key, entry):
    return [
        (f.name, f.dataType.simpleString(), entry.column_comments.get(f.name.lower())) for f in catalog.columns(key)
    ]


def table_type(entry):
    if entry.is_clone:
        return "MANAGED_SHALLOW_CLONE"
    return entry.kind.upper() if entry.kind != "table" else "EXTERNAL" if entry.location else "MANAGED"


def _json_type(data_type):
    described = {"name": data_type.simpleString().split("<")[0].split("(")[0]}
    match described["name"]:
        case "decimal":
            return described | {"precision": data_type.precision, "scale": data_type.scale}
        case "array":
            return described | {"element_type": _json_type(data_type.elementType)}
        case "map":
            return described | {
                "key_type": _json_type(data_type.keyType),
                "value_type": _json_type(data_type.valueType),
            }
        case "struct":
            return described | {"fields": [{"name": f.name, "type": _json_type(f.dataType)} for f in data_type.fields]}
        case "timestamp":
            return {"name": "timestamp_ltz"}
    return described


def describe_json(catalog, session, name):
    key, entry = catalog.find(session, name)
    columns = [
        {"name": f.name, "type": _json_type(f.dataType), "comment": entry.column_comments.get(f.name.lower())}
        for f in catalog.columns(key)
    ]
    return _table("json_metadata", [(json.dumps({"table_name": key[2], "columns": columns}),)])


def describe(catalog, session, extended, name):
    key, entry = catalog.find(session, name)
    rows = _column_rows(catalog, key, entry)
    if entry.partition_by:
        rows += [("# Partition Information", "", ""), *(row for row in rows if row[0] in entry.partition_by)]
    if extended:
        details = {"Type": table_type(entry), "Provider": entry.format, "Comment": entry.comment, "Owner": "me"}
        details |= {"Location": entry.location, "View Text": entry.query or entry.definition}
        details |= {"Refresh Schedule": entry.definition and entry.schedule}
        rows += [("", "", ""), ("# Detailed Table Information", "", "")]
        rows += [(label, value, "") for label, value in details.items() if value]
    return _table("col_name data_type comment", rows)


def show_properties(catalog, session, name):
    entry = catalog.find(session, name)[1]
    shown = dict(entry.properties)
    if entry.cluster_by == ["auto"]:
        shown["clusterByAuto"] = "true"
    elif entry.cluster_by:
        shown["clusteringColumns"] = json.dumps([[column] for column in entry.cluster_by])
    for label, rule in entry.constraints.items():
        if rule.lower().startswith("check"):
            shown[f"delta.constraints.{label}"] = rule[rule.index("(") + 1 : -1]
    return _table("key value", shown.items())


def history(catalog, session, name):
    catalog.find(session, name, "table")
    return pyarrow.table({"version": [0], "timestamp": [datetime(2020, 1, 1, tzinfo=UTC)]})


def show_grants(catalog, session, name):
    key, entry = catalog.find(session, name)
    rows = [(*grant, "TABLE", ".".join(key)) for grant in sorted(entry.grants)]
    return _table("Principal ActionType ObjectType ObjectKey", [*rows, ("everyone", "SELECT", "CATALOG", key[0])])


def show_schemas(catalog, session, name):
    wanted = parts(name)[0] if name else session.catalog
    return _table("databaseName", [(schema,) for owner, schema in sorted(catalog.schemas) if owner == wanted])


def show_relations(catalog, session, what, name):
    schema = (session.catalog, *parts(name))[-2:]
    views = what.lower() == "views"
    found = [key for key, entry in catalog.entries.items() if key[:2] == schema and (entry.query or not views)]
    header = "namespace viewName isTemporary" if views else "database tableName isTemporary"
    return _table(header, [(key[1], key[2], "false") for key in found])


def setting(catalog, session, name, value):
    if value is not None:
        session.settings[name] = value.strip()
    return _table("key value", [(name, session.settings.get(name, "<undefined>"))])


def use(catalog, session, is_catalog, name):
    if is_catalog:
        session.catalog = parts(name)[0]
    else:
        session.catalog, session.schema = (session.catalog, *parts(name))[-2:]


def _tables(catalog, key, entry):
    return [(table_type(entry), entry.format and entry.format.upper(), "me", entry.comment, "2020-01-01 00:00:00")]


def _columns(catalog, key, entry):
    return [
        (name, position, data_type, remark, "NO" if name.lower() in entry.not_null else "YES")
        for position, (name, data_type, remark) in enumerate(_column_rows(catalog, key, entry))
    ]


def _column_tags(catalog, key, entry):
    return [(column, *tag) for column, tags in entry.column_tags.items() for tag in tags.items()]


def _views(catalog, key, entry):
    return [(text,)] if (text := entry.query or entry.definition) else []


def _column_masks(catalog, key, entry):
    return [(column, mask, None) for column, mask in entry.column_masks.items()]


def _nothing(catalog, key, entry):
    return []


_OWNER = "table_catalog table_schema table_name"
_TAGGED = "catalog_name schema_name table_name"
_VIEWS = {
    "tables": (f"{_OWNER} table_type data_source_format table_owner comment last_altered", _tables),
    "columns": (f"{_OWNER} column_name ordinal_position full_data_type comment is_nullable", _columns),
    "views": (f"{_OWNER} view_definition", _views),
    "table_tags": (f"{_TAGGED} tag_name tag_value", lambda catalog, key, entry: entry.tags.items()),
    "column_tags": (f"{_TAGGED} column_name tag_name tag_value", _column_tags),
    "column_masks": (f"{_OWNER} column_name mask_name using_columns", _column_masks),
    "row_filters": (
        f"{_OWNER} filter_name target_columns",
        lambda catalog, key, entry: filter(None, [entry.row_filter]),
    ),
    "key_column_usage": (f"{_OWNER} constraint_name column_name ordinal_position", _nothing),
    "table_constraints": (f"{_OWNER} constraint_name constraint_type", _nothing),
    "referential_constraints": ("constraint_name unique_constraint_name", _nothing),
}


def refresh_information_schema(catalog, view, sql):
    """Define one of its views from the catalog as it is now, for the schemas that the statement could mean."""
    if view[1] != "information_schema":
        return
    header, read = _VIEWS[view[2]]
    named = {schema for schema in catalog.schemas if literal(schema[1]) in sql} or catalog.schemas
    visible = [
        (key, entry) for key, entry in catalog.entries.items() if key[:2] in named and key[0] != "hive_metastore"
    ]
    rows = [(*key, *row) for key, entry in visible for row in read(catalog, key, entry)]
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows or [[None] * len(header.split())])
    query = f"select * from values {values} as t({', '.join(map(quote, header.split()))}) where {bool(rows)}"
    if view not in catalog.system_views:
        catalog.sql(f"create database if not exists {quote('__'.join(view[:2]))}")
    if catalog.system_views.get(view) != query:
        catalog.sql(f"create or replace view {catalog.physical(view)} as {query}")
        catalog.system_views[view] = query


ROUTES = (
    (rf"describe history ({NAME}) limit 1", history),
    (rf"describe (?:table )?extended ({NAME}) as json", describe_json),
    (rf"describe (?:table )?(extended )?({NAME})", describe),
    (rf"show tblproperties ({NAME})", show_properties),
    (rf"show grants on (?:table )?({NAME})", show_grants),
    (rf"show schemas(?: in ({PART}))?", show_schemas),
    (rf"show (tables|views) in ({NAME})", show_relations),
    (r"set ([\w.]+)\s*(?:=(.+))?", setting),
    (rf"use (catalog )?(?:schema )?({NAME})", use),
)
