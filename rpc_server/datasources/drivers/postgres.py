"""`postgresql://user:password@host:port/database`, as a source and as a sink."""

from __future__ import annotations

import getpass
import re
from typing import Any
from urllib.parse import unquote

import msgspec

from rpc_server.adapters import Relation, Session
from rpc_server.adapters.postgres import PostgresAdapter
from rpc_server.adapters.postgres.transfer import PostgresTransfer
from rpc_server.datasources import Deployer, DriverTable, Feed, Receipt
from rpc_server.datasources.drivers.engine import SchemaDriver
from rpc_server.errors import ConfigError, DatabaseError

_PROFILE_OPTIONS = (
    *("host", "port", "user", "password", "dbname", "role", "connect_timeout", "application_name"),
    *("sslmode", "sslcert", "sslkey", "sslrootcert"),
)
_JDBC_OPTIONS = {
    "connectTimeout": "connect_timeout",
    "loginTimeout": "connect_timeout",
    "ApplicationName": "application_name",
}
_SCHEMA_OPTIONS = ("schema", "currentSchema", "search_path")
# The password runs to the last `@`, so that one from a variable needs no escaping but for `%` and `?`.
_URL = re.compile(
    r"[^:]+://(?:(?P<user>[^:/?]*)(?::(?P<password>[^?]*))?@)?(?P<host>\[[^\]]*\]|[^:/?@]*)(?::(?P<port>\d+))?"
    r"(?:/(?P<dbname>[^/?@]*))?(?:\?.*)?"
)
#: The last line of a sink table's comment holds its receipt, as JSON.
_RECEIPT_MARK = "Exported by rpc-server: "


class PostgresDriver(SchemaDriver):
    """Reads and writes the tables of a PostgreSQL database."""

    dialect = "postgres"

    def connect(self) -> Session:
        """Return a read-only session.

        One snapshot serves the types and the rows, and the server itself refuses any write.
        """
        session = self._open()
        session.execute("begin isolation level repeatable read read only")
        return session

    def default_schemas(self) -> list[str]:
        return self.session.execute("select current_schemas(false)::text[]").rows[0][0]

    def chosen_schemas(self) -> list[str]:
        options = self._options()
        listed = [options[key] for key in _SCHEMA_OPTIONS if key in options]
        listed += re.findall(r"search_path=(\S+)", options.get("options", ""))
        return [name.strip() for names in listed for name in names.split(",")]

    def location(self, table: DriverTable) -> str | None:
        found = self.lookup(table.name)
        return self.transfer.location(found.render()) if found else None

    def locations_read(self, table: DriverTable) -> list[str]:
        found = self.lookup(table.name)
        return self.transfer.locations_read(found.render()) if found else []

    def deployer(self, table: DriverTable) -> Deployer:
        existing = self.lookup(table.name)
        if existing is not None and not existing.is_table:
            raise DatabaseError(f"{existing} is a {existing.type}, and a sink has to be a table.")
        schema, _, name = table.name.rpartition(".")
        new = PostgresAdapter.Relation.create(None, schema or next(iter(self.schemas), "public"), name, "table")
        return PostgresDeployer(PostgresTransfer(self._open()), existing or new)

    def _options(self) -> dict[str, str]:
        """Return the URL's options, with libpq's names for JDBC's.

        Its `ssl=true` checks the server's certificate and name.
        """
        given = self.source.options(*_PROFILE_OPTIONS, *_SCHEMA_OPTIONS, *_JDBC_OPTIONS, "ssl", "options")
        implied = {"sslmode": "verify-full"} if given.get("ssl", "false").lower() != "false" else {}
        return implied | {_JDBC_OPTIONS.get(key, key): value for key, value in given.items()}

    def _open(self) -> Session:
        if (url := _URL.fullmatch(self.source.url)) is None:
            raise ConfigError("its URL is not like postgresql://user:password@host:5432/database.")
        given: dict[str, Any] = {key: unquote(value) for key, value in url.groupdict().items() if value}
        given |= {key: value for key, value in self._options().items() if key in _PROFILE_OPTIONS}
        given["host"] = given.get("host", "").strip("[]")
        user = given.setdefault("user", getpass.getuser())
        defaults = {"dbname": user, "schema": "public", "retries": 0, "application_name": "rpc-server"}
        return self.open_session(PostgresAdapter, defaults | given)


class PostgresDeployer(Deployer):
    """Exports a model to a table, in one transaction.

    A table that is there keeps its grants, constraints and indexes.
    """

    def __init__(self, transfer: PostgresTransfer, relation: Relation) -> None:
        self._transfer = transfer
        self._session = transfer.session
        self._relation = relation
        self._receipt: Receipt | None = None

    def exists(self) -> bool:
        return bool(self._session.catalog(None, str(self._relation.schema), self._relation.identifier))

    def create(self, feed: Feed) -> None:
        self._session.begin()
        if self._relation.schema not in self._session.list_schemas():
            self._session.execute(f"create schema {self._transfer.quote(self._relation.schema)}")
        self._session.execute(f"create table if not exists {self._relation} ({self._transfer.columns(feed.fields)})")
        self.update(feed)

    def update(self, feed: Feed) -> None:
        self._session.begin()
        # Unlike `truncate`, this lets others read the old rows meanwhile, the model's own query among them.
        self._session.execute(f"lock table {self._relation} in exclusive mode; delete from {self._relation}")
        if changes := self._column_changes(feed):
            self._session.execute(f"alter table {self._relation} {', '.join(changes)}")
        self._transfer.load(self._relation, feed)
        comment, _, may_comment = self._comment()
        if self._receipt and may_comment:
            text = f"{comment}\n{_RECEIPT_MARK}{msgspec.json.encode(self._receipt).decode()}".lstrip()
            self._session.execute(f"comment on table {self._relation} is {self._session.adapter.literal(text)}")

    def delete(self) -> None:
        self._session.begin()
        self._session.execute(f"drop table if exists {self._relation}")

    def specify(self) -> str:
        return f"{'Replace the rows of' if self.exists() else 'Create and fill'} the table {self._relation}."

    def restore(self) -> None:
        self._session.rollback()

    def finish(self) -> None:
        self._session.commit()

    def columns(self) -> list[str]:
        return [each.name for each in self._session.describe(f"select * from {self._relation}")]

    def receipt(self) -> Receipt | None:
        return self._comment()[1]

    def can_keep(self) -> bool:
        return self._comment()[2]

    def keep(self, receipt: Receipt) -> None:
        self._receipt = receipt

    def _comment(self) -> tuple[str, Receipt | None, bool]:
        """Return what people wrote in the table's comment, the receipt in it, and whether this role may change it."""
        ((comment, is_owner),) = self._session.execute(
            "select coalesce(obj_description(oid, 'pg_class'), ''), pg_has_role(relowner, 'usage') "
            f"from pg_catalog.pg_class where oid = {self._session.adapter.literal(str(self._relation))}::regclass"
        ).rows
        before, _, rest = comment.partition(_RECEIPT_MARK)
        line, _, after = rest.partition("\n")
        return (before + after).rstrip(), msgspec.json.decode(line, type=Receipt) if line else None, is_owner

    def _column_changes(self, feed: Feed) -> list[str]:
        """Return the `alter table` clauses. A column takes the model's type, since its own could round the values."""
        quote = self._transfer.quote
        old = {each.name: each.dtype for each in self._session.describe(f"select * from {self._relation}")}
        new = {field.name: self._transfer.type_of(field) for field in feed.fields}
        return [
            *(f"drop column {quote(name)}" for name in old if name not in new),
            *(f"add column {quote(name)} {type_}" for name, type_ in new.items() if name not in old),
            *(
                f"alter {quote(name)} type {new[name]} using null"
                for name in new
                if old.get(name, new[name]) != new[name]
            ),
        ]
