"""A task's use of BigQuery, where each script is a job of its own and nothing lasts from one to the next."""

from __future__ import annotations

import json
import logging
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.bigquery import calls, values
from rpc_server.adapters.bigquery.dialect import BIGQUERY, literal
from rpc_server.adapters.bigquery.relation import BigQueryColumn, BigQueryRelation, api_name
from rpc_server.adapters.effects import Effect
from rpc_server.adapters.relation import kind_of
from rpc_server.adapters.results import CatalogTable, QueryResult, RowStream
from rpc_server.adapters.session import Session
from rpc_server.adapters.sqltext import Statement, offset_of
from rpc_server.errors import DatabaseError, WriteRefused

if TYPE_CHECKING:
    from rpc_server.adapters.bigquery.connection import BigQueryConnection
    from rpc_server.adapters.bigquery.profile import BigQueryProfile
    from rpc_server.adapters.column import Column
    from rpc_server.adapters.core import AdapterCore
    from rpc_server.adapters.pool import Pool
    from rpc_server.adapters.relation import Relation
    from rpc_server.cancellation import Scope

_KINDS = {"TABLE": "table", "CLONE": "table", "VIEW": "view", "MATERIALIZED_VIEW": "materialized_view"}
_WHOLE_RELATION = re.compile(r"select \* from ((?:`[\w:. -]+`|[\w-]+)(?:\.(?:`[\w -]+`|\w+)){1,2})")
_PLACE = re.compile(r" at \[(\d+):(\d+)\]")
_NOT_IN_LABELS = re.compile(r"[^a-z0-9_-]")


class BigQuerySession(Session):
    """Runs each script as one job, and reads the catalog through the API."""

    def __init__(
        self, adapter: AdapterCore, scope: Scope, profile: BigQueryProfile, clients: Pool[Any], *, writes: bool
    ) -> None:
        super().__init__(adapter, scope, writes=writes)
        self._profile, self._clients = profile, clients
        self._acquired: BigQueryConnection | None = None
        #: The `sql_header` of the node that is being built.
        self._header = ""
        #: The last script that only declared things. It goes before each later query, as a connection would keep it.
        self._declarations = ""

    @property
    def _connection(self) -> BigQueryConnection:
        if self._acquired is None:
            client = self._borrow(self._clients.acquire)
            from rpc_server.adapters.bigquery.connection import BigQueryConnection

            self._acquired = BigQueryConnection(client, self._profile, self.scope)
        return self._acquired

    def configure(self, config: Mapping[str, Any]) -> None:
        self._header = str(config.get("sql_header") or "").strip()

    def _release(self) -> None:
        connection, self._acquired, self._declarations = self._acquired, None, ""
        if connection is not None:
            self._clients.release(connection.client, reuse=not self.scope.cancelled)

    # Statements.

    def execute_for_template(self, sql: str, *, limit: int | None = None, fetch: bool = True) -> QueryResult:
        # A script that may be sent is sent whole, since its variables last no longer than its job.
        with suppress(WriteRefused):
            return self.execute(sql, limit=limit, fetch=fetch)
        return super().execute_for_template(sql, limit=limit, fetch=fetch)

    def _open(self, sql: str, limit: int | None, for_json: bool) -> AbstractContextManager[RowStream]:
        self._temporaries = {}  # They ended with their script.
        return super()._open(sql, limit, for_json)

    @contextmanager
    def _send_script(self, statements: list[Statement], limit: int | None, for_json: bool) -> Iterator[RowStream]:
        script = statements[0]._replace(text=";".join(each.text for each in statements))
        if call := calls.parse(script.text):
            call(self._connection)
            yield RowStream()
        elif all(each.effect in (Effect.SETTING, Effect.TEMPORARY_OBJECT) for each in statements):
            self._declarations = f"{script.text}\n;\n"
            yield RowStream()
        else:
            # A block, a procedure or a longer script may have done some of its work when it fails.
            repeatable = ";" not in BIGQUERY.code_only(script.text) and BIGQUERY.first_word(script.text) != "call"
            yield self._query(script, limit, for_json, repeatable=repeatable)

    def _query(self, script: Statement, limit: int | None, for_json: bool, *, repeatable: bool) -> RowStream:
        connection, comment = self._connection, self.comment
        if repeatable and script.effect is Effect.READ:
            comment = comment._replace(before=comment.before + self._declarations)
        try:
            sql, rows = comment.around(script.text), None if limit is None else limit + 1
            job, result = connection.query(sql, rows=rows, repeatable=repeatable, labels=_labels(comment.label))
        except DatabaseError as error:
            raise _placed(error, script, comment.before) from None
        self.bytes_processed = (self.bytes_processed or 0) + (job.total_bytes_processed or 0)
        kind = (job.statement_type or "OK").removesuffix("_AS_SELECT").replace("_", " ")
        count = job.num_dml_affected_rows
        stream = RowStream(rows_affected=count, message=kind if count is None else f"{kind} {count}")
        if kind in ("SELECT", "SCRIPT"):
            columns = list(map(BigQueryColumn.create_from_field, result.schema or ()))
            stream.column_names = [column.name for column in columns]
            stream.column_types = [column.data_type for column in columns]
            stream.batches = map(values.row_reader(columns, for_json=for_json), connection.pages(result))
        return stream

    def describe(self, sql: str) -> list[Column]:
        # This is free. A table is not queried, since it may refuse a query that has no filter.
        query = BIGQUERY.as_subquery(sql)
        if (whole := _WHOLE_RELATION.fullmatch(query)) and (table := self._connection.table(whole[1].replace("`", ""))):
            fields = table.schema
        elif self._header or self._declarations:  # The dry run of a script has no columns.
            empty = self.execute(f"{self._header}\nselect * from (\n{query}\n) where false limit 0")
            return list(map(BigQueryColumn, empty.column_names, empty.column_types))
        else:
            fields = self._connection.query(query, dry_run=True)[0].schema
        return [BigQueryColumn.create_from_field(field).with_whole_type() for field in fields or ()]

    def load_rows(self, relation: Relation, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
        connection = self._connection
        table = connection.request(connection.client.get_table, api_name(relation))
        types = {field.name.lower(): field.field_type for field in table.schema}
        write = values.row_writer({name: types.get(name.lower(), "STRING") for name in columns})
        count = 0
        with tempfile.TemporaryFile() as file:
            for row in rows:
                file.write(write(row))
                count += 1
            if count:
                connection.load(file, table)
        return count

    # The catalog. All but a whole schema's columns and the grants come from the API, which is free.

    def table(self, relation: Relation) -> Any:
        """Return the client's `Table`, or None."""
        return self._connection.table(api_name(relation))

    def row_policies(self, relation: Relation) -> list[str]:
        connection = self._connection
        return connection.request(connection.client.list_row_access_policies, api_name(relation))

    def location(self, relation: Relation) -> str:
        connection = self._connection
        return connection.request(connection.client.get_dataset, api_name(relation.without_identifier())).location

    def last_modified(self, relation: Relation) -> datetime | None:
        table = self._connection.request(self._connection.client.get_table, api_name(relation))
        return table.modified if table.table_type in ("TABLE", "CLONE") else None

    def list_schemas(self, database: str | None = None) -> list[str]:
        connection = self._connection
        found = connection.request(connection.client.list_datasets, database or self._profile.database)
        return [dataset.dataset_id for dataset in found]

    def _find_relations(self, database: str | None, schema: str, identifier: str | None) -> list[Relation]:
        dataset = f"{database or self._profile.database}.{schema}"
        if identifier:
            return [_relation(table)] if (table := self._connection.table(f"{dataset}.{identifier}")) else []
        return list(map(_relation, self._connection.tables(dataset)))

    def get_columns(self, relation: Relation) -> list[Column]:
        table = self.table(relation) if relation.schema else None
        return list(map(BigQueryColumn.create_from_field, table.schema if table else ()))

    def catalog(self, database: str | None, schema: str, identifier: str | None = None) -> list[CatalogTable]:
        relations = self._find_relations(database, schema, identifier)
        if identifier or not relations:
            return [_described(table) for table in map(self.table, relations) if table]
        views = f"{BIGQUERY.quote(api_name(relations[0].without_identifier()))}.INFORMATION_SCHEMA"
        comments = self._descriptions(views)
        columns: defaultdict[str, list[Column]] = defaultdict(list)
        listed = f"select table_name, column_name, data_type from {views}.COLUMNS where is_hidden = 'NO'"
        for name, column, type_ in self.execute(f"{listed} order by ordinal_position").rows:
            columns[name].append(BigQueryColumn(column, type_, comment=comments.get((name, column))))
        return [
            CatalogTable(each, kind_of(each), comments.get((each.name, "")), None, columns[str(each.name)])
            for each in relations
        ]

    def _descriptions(self, views: str) -> dict[tuple[str | None, str], str]:
        """Return the descriptions by table and column, with "" for a table's own.

        The columns are of use without them.
        """
        try:
            result = self.execute(
                f"select table_name, field_path, description from {views}.COLUMN_FIELD_PATHS where description != '' "
                f"union all select table_name, '', json_value(option_value) from {views}.TABLE_OPTIONS "
                "where option_name = 'description'"
            )
        except DatabaseError as error:
            logging.getLogger(__name__).warning("The descriptions in %s were not read: %s", views, error.message)
            return {}
        return {(table, column): text for table, column, text in result.rows}

    def grants(self, relation: Relation) -> list[tuple[str, str]]:
        """Return each role and its holder, but for the caller's own."""
        view = relation.incorporate(location=self.location(relation)).information_schema("OBJECT_PRIVILEGES")
        named = f"object_schema = {literal(str(relation.schema))} and object_name = {literal(str(relation.name))}"
        others = "not ends_with(grantee, ':' || session_user())"
        return self.execute(f"select privilege_type, grantee from {view} where {named} and {others}").rows


def _relation(table: Any) -> Relation:
    kind = _KINDS.get(table.table_type, "external")
    return BigQueryRelation.create(table.project, table.dataset_id, table.table_id, kind)


def _described(table: Any) -> CatalogTable:
    columns: list[Column] = [BigQueryColumn.create_from_field(field).with_whole_type() for field in table.schema]
    return CatalogTable(_relation(table), kind_of(_relation(table)), table.description, None, columns)


def _placed(error: DatabaseError, script: Statement, before: str) -> DatabaseError:
    """Return the error, placed in the script.

    BigQuery ends a message with a line and a column, which count the comment before the statement.
    """
    place = _PLACE.search(error.message)
    if not place or not 0 < (line := int(place[1]) - before.count("\n")) <= script.text.count("\n") + 1:
        return error
    return script.error(error.message.replace(place[0], "", 1), offset_of(script.text, line, int(place[2])))


def _labels(comment: str) -> dict[str, str]:
    """Return a job's labels: the members of a comment that is a JSON object, or else the comment as one."""
    labels: dict[str, Any] = {"query_comment": comment} if comment else {}
    with suppress(ValueError):
        labels = parsed if isinstance(parsed := json.loads(comment), dict) else labels
    return {_label(name): _label(value) for name, value in labels.items()}


def _label(text: object) -> str:
    return _NOT_IN_LABELS.sub("_", str(text).strip().lower())[:63]
