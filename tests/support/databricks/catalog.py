"""What the stand-in knows of schemas and relations, and how their names map onto Sail's."""

import itertools
import re
from dataclasses import dataclass, field

from pyspark.sql.connect.plan import SQL
from pyspark.sql.pandas.types import to_arrow_schema

from tests.support.databricks.syntax import NAME, Refused, blank_quotes, parts, quote


@dataclass
class Entry:
    """A table or view. Rows, types and the enforcing of constraints are Sail's; the rest is only noted here."""

    kind: str = "table"
    format: str | None = "delta"
    files: str | None = None
    declared: list = field(default_factory=list)
    query: str | None = None
    location: str | None = None
    comment: str | None = None
    partition_by: list = field(default_factory=list)
    cluster_by: list = field(default_factory=list)
    properties: dict = field(default_factory=dict)
    not_null: set = field(default_factory=set)
    constraints: dict = field(default_factory=dict)
    column_comments: dict = field(default_factory=dict)
    column_tags: dict = field(default_factory=dict)
    column_masks: dict = field(default_factory=dict)
    row_filter: tuple | None = None
    #: The query of a materialized view or a streaming table, whose rows are kept as a table's are.
    definition: str | None = None
    schedule: str = "MANUAL"
    is_clone: bool = False
    # How often it was replaced in place, which is all that is kept of Delta's history.
    version: int = 0
    tags: dict = field(default_factory=dict)
    grants: set = field(default_factory=set)


@dataclass
class Session:
    """One connection's own state. Its temporary views live in a schema that no other can name."""

    catalog: str
    schema: str
    http_path: str = ""
    settings: dict = field(default_factory=dict)
    temporary: tuple = ()


class Catalog:
    def __init__(self, spark, folder):
        self.spark = spark
        self.schemas = set()
        self.entries = {}
        self.system_views = {}
        self._folder = folder
        self._databases = set()
        self._numbers = itertools.count()

    def sql(self, sql):
        """One request to Sail, where `spark.sql(sql).toArrow()` makes three."""
        client = self.spark.client
        table, schema, _ = client.to_table(SQL(sql).to_proto(client), {})
        return table.cast(to_arrow_schema(schema, timezone="UTC"))

    def fields(self, query):
        return self.spark.client.schema(SQL(query).to_proto(self.spark.client)).fields

    def key(self, session, name, *, new=False):
        """The three parts that a name stands for. A temporary view hides a table."""
        given = parts(name)
        if not new and (*session.temporary, *given) in self.entries:
            return (*session.temporary, *given)
        return (session.catalog, session.schema)[: 3 - len(given)] + given

    def find(self, session, name, kind=None):
        key = self.key(session, name)
        if key not in self.entries:
            raise Refused(f"[TABLE_OR_VIEW_NOT_FOUND] The table or view {name} cannot be found.")
        if kind and self.entries[key].kind != kind.lower():
            raise Refused(f"[WRONG_COMMAND_FOR_OBJECT_TYPE] {name} is not a {kind}.")
        return key, self.entries[key]

    def physical(self, key):
        return f"{quote(key[0] + '__' + key[1])}.{quote(key[2])}"

    def resolve(self, session, sql, on_use=lambda key: None):
        """The statement with Sail's name for every relation."""
        shape, pieces, done = blank_quotes(sql), [], 0
        ctes = {parts(sql[m.start(1) : m.end(1)]) for m in re.finditer(rf"({NAME})\s+as\s*\(", shape, re.I)}
        for found in re.finditer(
            rf"(?:\b(from|join|into|using|update|overwrite)\s+(?:table\s+)?|\b(table)\s+)?({NAME})", shape, re.I
        ):
            name = sql[found.start(3) : found.end(3)]
            given, placed = parts(name), found[1] or found[2]
            if len(given) > 3 or given in ctes or (len(given) < 3 and not placed):
                continue
            key = self.key(session, name)
            on_use(key)
            if key in self.entries or key[1] == "information_schema":
                pieces += [sql[done : found.start(3)], self.physical(key)]
                done = found.end(3)
            elif placed and len(given) == 3:
                self.find(session, name)
        return "".join(pieces) + sql[done:]

    def columns(self, key):
        return self.fields(f"select * from {self.physical(key)}")

    def add_schema(self, schema):
        self.schemas.add(schema)

    def _make_room(self, key):
        """Sail hears of a schema only when something is put in it, which most connections never do."""
        if key[:2] not in self._databases:
            self.sql(f"create database if not exists {quote('__'.join(key[:2]))}")
            self._databases.add(key[:2])

    def write_table(self, key, entry, *, columns=None, query=None):
        """Write new files and only then point the name at them, so that a failure changes nothing."""
        scratch = f"scratch_{next(self._numbers)}"
        files = f"{self._folder}/{scratch}"
        # Left to itself, Sail would make a column `not null` because the query gives no null.
        columns = columns or _definitions(self.fields(query))
        self.sql(f"create table {scratch} ({', '.join(columns)}) using {self._storage(entry)} location '{files}'")
        if query:
            self.sql(f"insert into {scratch} {query}")
        for name, definition in self._checks(entry):
            self.sql(f"alter table {scratch} add constraint {quote(name)} {definition}")
        self.remove(key)
        entry.files, entry.declared = files, columns
        self.register(key, entry)

    def register(self, key, entry):
        self._make_room(key)
        columns = "" if self._storage(entry) == "delta" else f"({', '.join(entry.declared)})"
        self.sql(f"create table {self.physical(key)} {columns} using {self._storage(entry)} location '{entry.files}'")
        self.entries[key] = entry

    def write_view(self, key, entry):
        self.fields(entry.files)  # A bad query must fail before the old view goes.
        self.remove(key)
        self._make_room(key)
        self.sql(f"create view {self.physical(key)} as {entry.files}")
        self.entries[key] = entry

    def remove(self, key):
        if entry := self.entries.pop(key, None):
            self.sql(f"drop {'view' if entry.query else 'table'} {self.physical(key)}")

    @staticmethod
    def _storage(entry):
        return "parquet" if entry.format == "parquet" else "delta"

    @staticmethod
    def _checks(entry):
        yield from ((name, rule) for name, rule in entry.constraints.items() if rule.lower().startswith("check"))
        yield from ((f"not_null_{name}", f"check ({quote(name)} is not null)") for name in entry.not_null)


def _definitions(fields):
    return [f"{quote(field.name)} {field.dataType.simpleString()}" for field in fields]
