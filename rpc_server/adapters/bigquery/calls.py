"""Changes that BigQuery has no SQL for, and makes only through its API.

Each is written as a statement, `call bigquery_api.name({...})`, which the session carries out itself. So it obeys the
rule for writes, and shows in `specify` and in target/run, like any other step of a build.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.bigquery.dialect import BIGQUERY
from rpc_server.errors import DatabaseError

if TYPE_CHECKING:
    from rpc_server.adapters.bigquery.connection import BigQueryConnection

#: How often a dataset's access list is read and written, when others change it at the same time.
MAX_ACCESS_ATTEMPTS = 20

_CALL = re.compile(r"\s*call bigquery_api\.(\w+)\((\{.*\})\)[\s;]*", re.DOTALL)


def statement(action: Callable[..., None], **arguments: Any) -> str:
    return f"call bigquery_api.{action.__name__}({json.dumps(arguments)})"


def parse(sql: str) -> Callable[[BigQueryConnection], None] | None:
    """Return what carries out `sql`, or None if it is ordinary SQL."""
    if not (match := _CALL.fullmatch(sql)) or not (action := _ACTIONS.get(match[1])):
        return None
    return lambda connection: action(connection, **json.loads(match[2]))


def copy(connection: BigQueryConnection, sources: list[str], target: str, append: bool) -> None:
    connection.copy(sources, target, write_disposition="WRITE_APPEND" if append else "WRITE_TRUNCATE")


def rename(connection: BigQueryConnection, table: str, to: str) -> None:
    """Make a copy, which is free, and delete the original. SQL cannot rename a table that has keys."""
    client, old = connection.client, _existing(connection, table)
    connection.copy([table], to, destination_encryption_configuration=old.encryption_configuration)
    if kept := [name for name in ("description", "labels", "expires") if getattr(old, name)]:
        new = _existing(connection, to)
        for name in kept:
            setattr(new, name, getattr(old, name))
        connection.request(client.update_table, new, kept)
    connection.request(client.delete_table, table)


def describe_columns(connection: BigQueryConnection, table: str, columns: Mapping[str, Mapping[str, Any]]) -> None:
    """Set the descriptions and policy tags of a table's columns.

    `columns` has the API's keys for each dotted path, in lower case.
    """

    def described(field: dict[str, Any], parent: str = "") -> dict[str, Any]:
        path = parent + field["name"].lower()
        inner = {"fields": [described(each, f"{path}.") for each in field["fields"]]} if field.get("fields") else {}
        return {**field, **columns.get(path, {}), **inner}

    _change_schema(connection, table, lambda fields: list(map(described, fields)))


def add_fields(connection: BigQueryConnection, table: str, types: Mapping[str, str]) -> None:
    """Give the structs of `table` the fields that they lack of `types`, which are by column."""

    def grown(field: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
        own, wanted = field.get("fields") or [], other.get("fields") or []
        if not own:
            return field
        # Structs are assigned by position, so any other change would put values under the wrong names.
        if [each["name"].lower() for each in own] != [each["name"].lower() for each in wanted[: len(own)]]:
            raise DatabaseError(f"The struct '{field['name']}' can only gain fields at its end. Run a full refresh.")
        return {**field, "fields": [*map(grown, own, wanted), *wanted[len(own) :]]}

    typed = ", ".join(f"cast(null as {type_}) as {BIGQUERY.quote(name)}" for name, type_ in types.items())
    job, _ = connection.query(f"select {typed}", dry_run=True)
    new = {field.name.lower(): field.to_api_repr() for field in job.schema}
    _change_schema(
        connection, table, lambda fields: [grown(each, new.get(each["name"].lower(), each)) for each in fields]
    )


def authorize(connection: BigQueryConnection, view: str, dataset: str) -> None:
    """Let a view read a dataset that its users cannot."""
    from google.cloud.bigquery import AccessEntry, TableReference

    client, name = connection.client, TableReference.from_string(view).to_api_repr()
    for attempt in range(1, MAX_ACCESS_ATTEMPTS + 1):
        found = connection.request(client.get_dataset, dataset)
        if any(entry.entity_type == "view" and entry.entity_id == name for entry in found.access_entries):
            return
        found.access_entries = [*found.access_entries, AccessEntry(None, "view", name)]
        try:
            connection.request(client.update_dataset, found, ["access_entries"])
            return
        except DatabaseError as error:
            if "precondition" not in error.message.lower() or attempt == MAX_ACCESS_ATTEMPTS:
                raise


def _change_schema(connection: BigQueryConnection, name: str, change: Callable[[list[Any]], list[Any]]) -> None:
    table = _existing(connection, name)
    before = [field.to_api_repr() for field in table.schema]
    if (after := change(before)) != before:
        table.schema = after
        connection.request(connection.client.update_table, table, ["schema"])


def _existing(connection: BigQueryConnection, name: str) -> Any:
    return connection.request(connection.client.get_table, name)


_ACTIONS: dict[str, Callable[..., None]] = {
    each.__name__: each for each in (copy, rename, describe_columns, add_fields, authorize)
}
