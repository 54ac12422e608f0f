"""The statements that change a catalog, and the forms of insert that Sail lacks."""

from dataclasses import replace

from tests.support.databricks.catalog import Entry
from tests.support.databricks.syntax import GROUP, NAME, PART, TEXT, Refused, items, match, pairs, parts, quote, unquote
from tests.support.databricks.syntax import text as string

_COLUMN = rf"({PART})( .+?)??( not null)?(?: comment ({TEXT}))?(?: mask (.+))?"
_SELF_REFRESHING = "materialized view|streaming table"
_SCHEDULE = rf"schedule cron {TEXT}(?: at time zone {TEXT})?|schedule every \d+ \w+|trigger on update"
_RELATION = rf"alter (?:table|view|{_SELF_REFRESHING}) ({NAME})"
_NAMES = lambda group: [unquote(item) for item in items(group)]  # noqa: E731

# Each clause of `create`, with the field of Entry that it sets.
_CLAUSES = (
    (r"using (\w+)", "format", str.lower),
    (rf"partitioned by\s*({GROUP})", "partition_by", _NAMES),
    (rf"cluster by\s*({GROUP})", "cluster_by", _NAMES),
    (r"cluster by (auto)", "cluster_by", lambda _: ["auto"]),
    (rf"location ({TEXT})", "location", string),
    (rf"comment ({TEXT})", "comment", string),
    (rf"tblproperties\s*({GROUP})", "properties", pairs),
    (rf"with row filter ({NAME} on\s*{GROUP})", "row_filter", lambda rule: _row_filter(rule)),
    (rf"({_SCHEDULE})", "schedule", lambda clause: _schedule(clause)),
    (rf"options\s*({GROUP})", None, pairs),
    (rf"clustered by\s*({GROUP}) into \d+ buckets", None, _NAMES),
)


def create_schema(catalog, session, name):
    catalog.add_schema((session.catalog, *parts(name))[-2:])


def drop_schema(catalog, session, name):
    schema = (session.catalog, *parts(name))[-2:]
    for key in [key for key in catalog.entries if key[:2] == schema]:
        catalog.remove(key)
    catalog.schemas.discard(schema)


def create_table(catalog, session, or_replace, if_absent, name, columns, clauses, query):
    key = catalog.key(session, name, new=True)
    if if_absent and key in catalog.entries:
        return
    entry = _described(Entry(), clauses)
    old = _make_room(catalog, key, "table", or_replace)
    if or_replace and not {entry.format, old.format if old else "delta"} <= {"delta", "iceberg"}:
        raise Refused("[UNSUPPORTED_FEATURE.TABLE_OPERATION] Only a Delta table can be replaced.")
    if entry.partition_by and entry.cluster_by:
        raise Refused("[SPECIFY_CLUSTER_BY_WITH_PARTITIONED_BY_IS_NOT_ALLOWED]")
    if entry.location and any(other.location == entry.location for k, other in catalog.entries.items() if k != key):
        raise Refused(f"[LOCATION_OVERLAP] Another table is at {entry.location}.")
    if old and old.is_clone:
        raise Refused("[INVALID_PARAMETER_VALUE.UPDATE_TABLE_TYPE] Changing table_type is not supported.")
    if old:
        entry.grants, entry.tags, entry.column_masks = old.grants, old.tags, old.column_masks
        entry.row_filter, entry.version = entry.row_filter or old.row_filter, old.version + 1
    if entry.format == "iceberg" and entry.partition_by:
        entry.cluster_by, entry.partition_by = entry.partition_by, []
    definitions = columns and _read_columns(entry, columns)
    catalog.write_table(key, entry, columns=definitions, query=query and catalog.resolve(session, query))


def create_view(catalog, session, or_replace, temporary, name, columns, clauses, query):
    if temporary and len(parts(name)) > 1:
        raise Refused("[TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS]")
    if temporary and session.temporary not in catalog.schemas:
        catalog.add_schema(session.temporary)
    key = (*session.temporary, *parts(name)) if temporary else catalog.key(session, name, new=True)
    _make_room(catalog, key, "view", or_replace)
    entry = _described(Entry("view", None), clauses)
    if columns:
        _read_columns(entry, columns)
    _define_view(catalog, session, key, entry, query)


def create_self_refreshing(catalog, session, verb, kind, name, columns, clauses, query):
    verb, kind = verb and verb.lower(), kind.lower()
    key, entry = catalog.key(session, name, new=True), _described(Entry(kind.replace(" ", "_")), clauses)
    if verb and (verb == "refresh") != (entry.kind == "streaming_table"):
        raise Refused("[PARSE_SYNTAX_ERROR]")
    if (old := _make_room(catalog, key, entry.kind, verb)) and old.partition_by != entry.partition_by:
        raise Refused("[CANNOT_UPDATE_PARTITION_COLUMNS]")
    entry.definition = query.strip()
    _compute(catalog, session, key, entry)


def refresh(catalog, session, kind, name):
    _compute(catalog, session, *catalog.find(session, name, kind.lower().replace(" ", "_")))


def _compute(catalog, session, key, entry):
    catalog.write_table(key, entry, query=catalog.resolve(session, entry.definition.replace("stream ", "")))


def set_schedule(catalog, session, name, verb, clause):
    entry = catalog.find(session, name)[1]
    if (verb == "add") != (entry.schedule == "MANUAL"):
        raise Refused(f"Cannot {verb} the schedule {entry.schedule}.")
    entry.schedule = _schedule(clause) if clause else "MANUAL"


def _schedule(clause):
    shown = clause.upper().removeprefix("SCHEDULE ")
    return f"{shown} AT TIME ZONE 'Etc/UTC'" if "CRON" in shown and "ZONE" not in shown else shown


def alter_view(catalog, session, name, query):
    key, entry = catalog.find(session, name, "view")
    _define_view(catalog, session, key, replace(entry, column_comments={}), query)


def drop(catalog, session, kind, if_exists, name):
    if not if_exists or catalog.key(session, name) in catalog.entries:
        is_streaming = kind == "table" and catalog.find(session, name)[1].kind == "streaming_table"
        catalog.remove(catalog.find(session, name, None if is_streaming else kind.replace(" ", "_"))[0])


def rename(catalog, session, kind, name, new_name):
    key, entry = catalog.find(session, name, kind)
    new = catalog.key(session, new_name, new=True)
    _make_room(catalog, new, entry.kind, False)
    if entry.query:
        catalog.write_view(new, entry)
    else:
        catalog.register(new, entry)
    catalog.remove(key)


def add_columns(catalog, session, name, columns):
    added = (match(_COLUMN, item) for item in items(columns))
    _rewrite(catalog, session, name, "*, " + ", ".join(f"cast(null as {c[1]}) as {c[0]}" for c in added))


def drop_columns(catalog, session, name, columns):
    gone = {column.lower() for column in _NAMES(columns)}
    kept = (f.name for f in catalog.columns(catalog.find(session, name)[0]) if f.name.lower() not in gone)
    _rewrite(catalog, session, name, ", ".join(map(quote, kept)))


def change_type(catalog, session, name, column, data_type):
    names = (quote(f.name) for f in catalog.columns(catalog.find(session, name)[0]))
    listed = (f"cast({n} as {data_type}) as {n}" if parts(n) == parts(column) else n for n in names)
    _rewrite(catalog, session, name, ", ".join(listed))


def add_constraint(catalog, session, name, label, rule):
    key, entry = catalog.find(session, name, "table")
    label = unquote(label).lower()
    neighbours = [other for k, other in catalog.entries.items() if k[:2] == key[:2]]
    if any(label in other.constraints for other in ([entry] if rule.lower().startswith("check") else neighbours)):
        raise Refused(f"[DELTA_CONSTRAINT_ALREADY_EXISTS] {label}")
    _rewrite(catalog, session, name, constraints={**entry.constraints, label: rule})


def drop_constraint(catalog, session, name, label):
    constraints = catalog.find(session, name, "table")[1].constraints
    _rewrite(catalog, session, name, constraints={k: v for k, v in constraints.items() if (k,) != parts(label)})


def set_nullable(catalog, session, name, column, verb):
    change = set.union if verb.lower() == "set" else set.difference
    _rewrite(catalog, session, name, not_null=change(catalog.find(session, name)[1].not_null, parts(column)))


def set_pairs(catalog, session, name, what, group):
    entry = catalog.find(session, name)[1]
    (entry.tags if what.lower() == "tags" else entry.properties).update(pairs(group))


def set_column_tags(catalog, session, name, column, group):
    catalog.find(session, name)[1].column_tags.setdefault(parts(column)[0], {}).update(pairs(group))


def set_mask(catalog, session, name, column, mask):
    catalog.find(session, name, "table")[1].column_masks[parts(column)[0]] = mask


def cluster(catalog, session, name, columns):
    named = _NAMES(columns) if columns.startswith("(") else {"auto": ["auto"], "none": []}[columns.lower()]
    entry = catalog.find(session, name, "table")[1]
    if entry.is_clone and named == ["auto"]:
        raise Refused("[CLUSTER_BY_AUTO_UNSUPPORTED_TABLE_TYPE_ERROR]")
    entry.cluster_by = named


def set_row_filter(catalog, session, name, rule):
    catalog.find(session, name)[1].row_filter = rule and _row_filter(rule)


def _row_filter(rule):
    function, columns = match(rf"({NAME}) on\s*({GROUP})", rule)
    return ".".join(parts(function)), ", ".join(_NAMES(columns))


def shallow_clone(catalog, session, name, source):
    key, entry = catalog.find(session, source, "table")
    old = _make_room(catalog, new := catalog.key(session, name, new=True), "table", True)
    if old and not old.is_clone:
        raise Refused("[INVALID_PARAMETER_VALUE.UPDATE_TABLE_TYPE] Changing table_type is not supported.")
    catalog.write_table(new, Entry(format=entry.format, is_clone=True), query=f"select * from {catalog.physical(key)}")


def comment(catalog, session, name, value):
    catalog.find(session, name)[1].comment = string(value)


def comment_column(catalog, session, name, column, value):
    key, entry = catalog.find(session, name)
    if parts(column)[0] not in {f.name.lower() for f in catalog.columns(key)}:
        raise Refused(f"[UNRESOLVED_COLUMN] {column}")
    entry.column_comments[parts(column)[0]] = string(value)


def grant(catalog, session, verb, privilege, name, grantee):
    grants = catalog.find(session, name)[1].grants
    (grants.add if verb.lower() == "grant" else grants.discard)((unquote(grantee), privilege.upper()))


def optimize(catalog, session, name):
    catalog.find(session, name, "table")


def replace_on(catalog, session, name, alias, condition, query, source_alias):
    key, entry = catalog.find(session, name, "table")
    query = catalog.resolve(session, query)
    kept = f"select {alias}.* from {catalog.physical(key)} {alias} left anti join {query} {source_alias} on {condition}"
    catalog.write_table(key, replace(entry), query=f"{kept} union all select * from {query} {source_alias}")


def replace_where_by_name(catalog, session, name, condition, source):
    key = catalog.find(session, name, "table")[0]
    columns = ", ".join(quote(f.name) for f in catalog.columns(key))
    catalog.sql(
        catalog.resolve(session, f"insert into {name} replace where {condition} select {columns} from {source}")
    )


def insert_some_columns(catalog, session, name, columns, rows):
    given = {column.lower() for column in _NAMES(columns)}
    fields = catalog.columns(catalog.find(session, name, "table")[0])
    listed = ", ".join(quote(f.name) if f.name.lower() in given else f"null as {quote(f.name)}" for f in fields)
    catalog.sql(catalog.resolve(session, f"insert into {name} select {listed} from ({rows}) as given{columns}"))


def _described(entry, clauses):
    while clauses := clauses.strip():
        for pattern, attribute, read in _CLAUSES:
            if found := match(pattern + "(.*)", clauses):
                value, clauses = read(found[0]), found[1]
                entry = replace(entry, **{attribute: value}) if attribute else entry
                break
        else:
            raise Refused(f"[PARSE_SYNTAX_ERROR] Syntax error at or near {clauses[:30]!r}")
    return entry


def _read_columns(entry, group):
    """Note what the list says beside names and types, and return those."""
    definitions = []
    for item in items(group):
        if found := match(rf"(?:constraint ({PART}) )?((?:primary|foreign) key.*)", item):
            entry.constraints[unquote(found[0] or f"key_{id(entry)}_{len(entry.constraints)}")] = found[1]
            continue
        name, data_type, not_null, remark, mask = match(_COLUMN, item)
        column = parts(name)[0]
        entry.not_null |= {column} if not_null else set()
        entry.column_comments |= {column: string(remark)} if remark else {}
        entry.column_masks |= {column: mask} if mask else {}
        definitions.append(f"{name} {data_type}")
    return definitions


def _make_room(catalog, key, kind, or_replace):
    if key[:2] not in catalog.schemas:
        raise Refused(f"[SCHEMA_NOT_FOUND] The schema {'.'.join(key[:2])} cannot be found.")
    old = catalog.entries.get(key)
    if old and (not or_replace or old.kind != kind):
        raise Refused(f"[TABLE_OR_VIEW_ALREADY_EXISTS] There is a {old.kind} named {'.'.join(key)}.")
    return old


def _define_view(catalog, session, key, entry, query):
    def refuse_temporary(used):
        if used[:2] == session.temporary != key[:2]:
            raise Refused("[INVALID_TEMP_OBJ_REFERENCE] A lasting view cannot read a temporary one.")

    entry.query, entry.files = query.strip(), catalog.resolve(session, query, refuse_temporary)
    catalog.write_view(key, entry)


def _rewrite(catalog, session, name, columns="*", **changes):
    key, entry = catalog.find(session, name, "table")
    catalog.write_table(key, replace(entry, **changes), query=f"select {columns} from {catalog.physical(key)}")


ROUTES = (
    (rf"create (?:schema|database) (?:if not exists )?({NAME})", create_schema),
    (rf"drop (?:schema|database) (?:if exists )?({NAME})(?: cascade)?", drop_schema),
    (rf"create or replace table ({NAME}) shallow clone ({NAME})", shallow_clone),
    (rf"create (or replace )?table (if not exists )?({NAME})\s*({GROUP})?(.*?)(?:\bas\b(.+))?", create_table),
    (rf"create (or replace )?(temp(?:orary)? )?view ({NAME})\s*({GROUP})?(.*?)\bas\b(.+)", create_view),
    (
        rf"create (?:or (replace|refresh) )?({_SELF_REFRESHING}) ({NAME})\s*({GROUP})?(.*?)\bas\b(.+)",
        create_self_refreshing,
    ),
    (rf"refresh ({_SELF_REFRESHING}) ({NAME})", refresh),
    (rf"{_RELATION} (add|alter|drop) (?:({_SCHEDULE})|schedule)", set_schedule),
    (rf"drop (table|view|materialized view) (if exists )?({NAME})", drop),
    (rf"alter view ({NAME}) as\b(.+)", alter_view),
    (rf"alter (table|view) ({NAME}) rename to ({NAME})", rename),
    (rf"{_RELATION} add columns\s*({GROUP})", add_columns),
    (rf"{_RELATION} drop columns\s*({GROUP})", drop_columns),
    (rf"{_RELATION} add constraint ({PART}) (.+)", add_constraint),
    (rf"{_RELATION} drop constraint (?:if exists )?({PART})(?: cascade)?", drop_constraint),
    (rf"{_RELATION} (?:alter|change) column ({PART}) (set|drop) not null", set_nullable),
    (rf"{_RELATION} alter column ({PART}) type (.+)", change_type),
    (rf"{_RELATION} alter column ({PART})\s*set tags\s*({GROUP})", set_column_tags),
    (rf"{_RELATION} alter column ({PART}) set mask (.+)", set_mask),
    (rf"{_RELATION} (?:alter|change) column ({PART}) comment ({TEXT})", comment_column),
    (rf"{_RELATION} (?:set row filter (.+)|drop row filter)", set_row_filter),
    (rf"{_RELATION} set (tags|tblproperties)\s*({GROUP})", set_pairs),
    (rf"{_RELATION} cluster by\s*({GROUP}|auto|none)", cluster),
    (rf"comment on (?:table|view) ({NAME}) is ({TEXT})", comment),
    (rf"comment on column ({NAME})\.({PART}) is ({TEXT})", comment_column),
    (rf"(grant|revoke) (.+?) on (?:table |view )?({NAME}) (?:to|from) ({PART})", grant),
    (rf"optimize ({NAME})(?: zorder by\s*{GROUP})?", optimize),
    (rf"insert into table ({NAME}) as (\w+) replace on ({GROUP})\s*({GROUP}) as (\w+)", replace_on),
    (rf"insert into ({NAME}) ({GROUP}) ((?:select|values)\b.+)", insert_some_columns),
    (rf"insert into ({NAME}) by name replace where (.+) table ({NAME})", replace_where_by_name),
)
