"""Tables into and out of PostgreSQL, by `copy`."""

from __future__ import annotations

import re
import selectors
from collections.abc import Generator, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from rpc_server.adapters.transfer import MAX_DECIMAL_DIGITS, Feed, Field, Filter, Transfer, decimal_type
from rpc_server.errors import DatabaseError

if TYPE_CHECKING:
    from rpc_server.adapters.postgres.session import PostgresSession
    from rpc_server.adapters.relation import Relation

_PIECE_BYTES = 2**18
_TICK_SECONDS = 0.05
#: Types that mean the same here and in DuckDB.
_EXACT = {
    "boolean": "BOOLEAN",
    "smallint": "SMALLINT",
    "integer": "INTEGER",
    "bigint": "BIGINT",
    "real": "FLOAT",
    "double precision": "DOUBLE",
    "text": "VARCHAR",
    "bytea": "BLOB",
    "date": "DATE",
    "time without time zone": "TIME",
    "time with time zone": "TIME WITH TIME ZONE",
    "timestamp without time zone": "TIMESTAMP",
    "timestamp with time zone": "TIMESTAMP WITH TIME ZONE",
    "interval": "INTERVAL",
    "uuid": "UUID",
    "jsonb": "JSON",
}
_NEAR = {"character varying": "VARCHAR", "json": "JSON", "oid": "BIGINT", "money": "DECIMAL(38,4)"}
_COMPARED_AS = {"citext": "caseless", "bpchar": "padded"}
#: An array of these is a list. Any other is JSON, where it keeps its digits.
_ELEMENTS = frozenset({"BOOLEAN", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "VARCHAR", "UUID", "DATE"})
_SIZES = re.compile(r"\((\d+)(?:,(-?\d+))?\)")
#: A domain counts as its base type. Types of a database's own exist in no other, so they are not `built_in`.
_COLUMNS = """
    with recursive typed(number, name, type, modifier) as (
        select attnum, attname, atttypid, atttypmod from pg_catalog.pg_attribute
        where attrelid = {relation}::regclass and attnum > 0 and not attisdropped
        union all
        select number, name, t.typbasetype, t.typtypmod from typed join pg_catalog.pg_type t on t.oid = type
        where t.typtype = 'd'
    )
    select name, format_type(type, nullif(modifier, -1)), type < 16384 as built_in, t.typname,
        array(select enumlabel::text from pg_catalog.pg_enum where enumtypid = type order by enumsortorder)
    from typed join pg_catalog.pg_type t on t.oid = type where t.typtype <> 'd' order by number"""
_SERVER = "extract(epoch from pg_postmaster_start_time()) || ':' || current_database() || ':'"
#: A view reads what its rule depends on, and a table its partitions.
_RELATIONS_READ = """
    with recursive reads(reader, relation) as not materialized (
        select ev_class, refobjid from pg_catalog.pg_rewrite r join pg_catalog.pg_depend on objid = r.oid
        where classid = 'pg_rewrite'::regclass and refclassid = 'pg_class'::regclass and ev_type = '1'
        union all select inhparent, inhrelid from pg_catalog.pg_inherits
    ), found(id) as (
        select to_regclass({relation})::oid union select relation from found join reads on reader = id
    )
    select {server} || id from found where id is not null"""
#: So that text has every digit, in the spelling that other engines read.
_FORMATS = "set datestyle = 'ISO'; set intervalstyle = 'postgres'; set extra_float_digits = 3; set bytea_output = 'hex'"


class PostgresTransfer(Transfer):
    """Stages rows as a temporary table, and reads tables out as CSV."""

    session: PostgresSession
    types: ClassVar[Mapping[str, str]] = {
        **{theirs: ours for ours, theirs in _EXACT.items()},
        **dict.fromkeys(("TINYINT", "UTINYINT"), "smallint"),
        **dict.fromkeys(("UBIGINT", "HUGEINT", "UHUGEINT"), "numeric"),
        **dict.fromkeys(("TIMESTAMP_S", "TIMESTAMP_MS"), "timestamp without time zone"),
        "USMALLINT": "integer",
        "UINTEGER": "bigint",
        "NESTED": "jsonb",
    }

    def stage(self, name: str, fields: Sequence[Field], feed: Feed) -> None:
        table = f"pg_temp.{self.quote(name)}"
        # Emptied and not dropped, since a temporary view may stand on it.
        self.session.execute(
            f"create temporary table if not exists {table} ({self.columns(fields)}); truncate {table};"
            f"comment on table {table} is {self._new_mark(name)}"
        )
        if feed.fields:
            self.load(self.session.adapter.Relation.create(None, "pg_temp", name), feed)
            self.session.execute(f"analyze {table}")

    def is_staged(self, name: str) -> bool:
        table = self.session.adapter.literal(f"pg_temp.{self.quote(name)}")
        ((mark,),) = self.session.execute(f"select obj_description(to_regclass({table}), 'pg_class')").rows
        return mark == self._marks[name]

    def type_of(self, field: Field) -> str:
        return super().type_of(field).replace("decimal(", "numeric(")

    def columns(self, fields: Sequence[Field]) -> str:
        return ", ".join(f"{self.quote(field.name)} {self.type_of(field)}" for field in fields)

    def load(self, relation: Relation, feed: Feed) -> int:
        """Append the feed to a table, and count its rows."""
        names = [field.name for field in feed.fields]
        if feed.csv is None:
            return self.session.load_rows(relation, names, feed.rows)
        return self.session.copy_in(relation, names, feed.csv, "format csv")

    def fields(self, relation: str, native: bool = False) -> list[Field]:
        self.session.execute(_FORMATS)
        columns = self.session.execute(_COLUMNS.format(relation=self.session.adapter.literal(relation))).rows
        return [
            _native(name, type_)
            if native and built_in
            else Field(name, self._portable(relation, name, type_), None, tuple(labels) or _COMPARED_AS.get(base))
            for name, type_, built_in, base, labels in columns
        ]

    def location(self, relation: str) -> str | None:
        found = f"to_regclass({self.session.adapter.literal(relation)})::oid"
        return self.session.execute(f"select {_SERVER} || {found}").rows[0][0]

    def locations_read(self, relation: str) -> list[str]:
        query = _RELATIONS_READ.format(relation=self.session.adapter.literal(relation), server=_SERVER)
        return [location for (location,) in self.session.execute(query).rows]

    def _portable(self, relation: str, name: str, type_: str) -> str:
        """Return a column's type in DuckDB's spelling.

        Where the declared type does not say enough, the values decide.
        """
        column = self.quote(name)
        if type_.endswith("[]"):
            if (element := _declared(type_[:-2])) not in _ELEMENTS:
                return "JSON"
            (dimensions,) = self._measure(relation, f"max(array_ndims({column}))")
            return "JSON" if (dimensions or 1) > 1 else f"{element}[]"
        if (declared := _declared(type_)) or not type_.startswith("numeric"):
            return declared or "VARCHAR"
        scale, low, high = self._measure(relation, f"max(scale({column})), min({column}), max({column})")
        if high is not None and not (low.is_finite() and high.is_finite()):
            return "VARCHAR"
        return decimal_type(max(low.adjusted(), high.adjusted(), -1) + 1 if high is not None else 0, scale or 0)

    def _measure(self, relation: str, aggregates: str) -> Sequence[Any]:
        return self.session.execute(f"select {aggregates} from {relation}").rows[0]

    def feed(self, relation: str, fields: Sequence[Field], filters: Iterable[Filter] = ()) -> Feed:
        feed = super().feed(relation, fields, filters)
        feed.csv = self._csv(self._select(relation, fields, filters, self._compared))
        return feed

    def _value(self, field: Field) -> str:
        return self._compared(field) + ("" if field.kind == "BLOB" else "::text")

    def _compared(self, field: Field) -> str:
        """Return the column as the field's type has it."""
        column = self.quote(field.name)
        # A column's own collation may take different texts for equal, which the warehouse's copy will not.
        if field.kind == "VARCHAR":
            return f'({column}::text collate "default")'
        if field.native:
            return column
        if field.kind == "INTERVAL":  # DuckDB does not read a plus sign.
            return f"replace({column}::text, '+', '')"
        if field.kind in ("NESTED", "JSON"):
            return f"to_json({column})"
        return f"{column}::numeric" if field.kind == "DECIMAL" else column

    def _csv(self, query: str) -> Generator[bytes]:
        """Yield a query's rows as CSV. This uses libpq, since psycopg's loop costs more a row than the server takes."""
        from psycopg.pq import ExecStatus

        with self.session.driver() as connection:
            pgconn = connection.pgconn
            result = pgconn.exec_(f"copy ({query}) to stdout (format csv)".encode())
            if result.status == ExecStatus.COPY_OUT:
                with selectors.DefaultSelector() as selector:
                    yield from self._pieces(pgconn, selector)
                result, *_ = iter(pgconn.get_result, None)
            if result.status != ExecStatus.COMMAND_OK:
                self.session.scope.check()
                raise DatabaseError(result.error_message.decode(errors="replace").strip())

    def _pieces(self, pgconn: Any, selector: selectors.BaseSelector) -> Generator[bytes]:
        selector.register(pgconn.socket, selectors.EVENT_READ)
        piece = bytearray()
        for size, row in iter(partial(pgconn.get_copy_data, 1), None):
            if size > 0:
                piece += row
                continue
            if size < 0 or len(piece) >= _PIECE_BYTES:
                yield bytes(piece)
                piece.clear()
            if size < 0:
                return
            self.session.scope.check()
            selector.select(_TICK_SECONDS)
            pgconn.consume_input()


def _declared(type_: str) -> str | None:
    """Return the type in DuckDB's spelling, where the declaration settles it."""
    bare = _SIZES.sub("", type_)
    if bare == "numeric" and (sizes := _SIZES.search(type_)):
        precision, scale = int(sizes[1]), int(sizes[2] or 0)
        return f"DECIMAL({precision},{scale})" if 0 <= scale <= precision <= MAX_DECIMAL_DIGITS else None
    return "INTERVAL" if bare.startswith("interval") else _EXACT.get(bare) or _NEAR.get(bare)


def _native(name: str, type_: str) -> Field:
    return Field(name, _declared(type_) or type_, type_)
