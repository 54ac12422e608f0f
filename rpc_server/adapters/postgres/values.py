"""Turns PostgreSQL's text into values, with psycopg's compiled loaders wherever they lose nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import psycopg
from msgspec import Raw
from psycopg import abc
from psycopg.adapt import AdaptersMap, Loader, Transformer
from psycopg.pq import Format
from psycopg.pq.abc import PGresult
from psycopg.types.hstore import HstoreLoader

from rpc_server.adapters import iso8601
from rpc_server.adapters.encoding import JSON_NULL, encode_rows
from rpc_server.adapters.postgres.connection import FIRST_USER_OID
from rpc_server.adapters.results import Batch

#: Everything that the given types are made of, with each one's name, element or base type, and fields.
USER_TYPES = """
    with recursive used(oid) as (
        select unnest('{{{oids}}}'::oid[])
        union
        select part from used join pg_catalog.pg_type t using (oid), lateral (
            select t.typelem union all select t.typbasetype
            union all select atttypid from pg_catalog.pg_attribute where attrelid = t.typrelid and attnum > 0
        ) parts(part) where part >= 16384
    )
    select t.oid, t.typname, case when t.typcategory = 'A' then t.typelem else 0 end, t.typbasetype, f.names, f.types
    from used join pg_catalog.pg_type t using (oid), lateral (
        select array_agg(attname::text order by attnum) names, array_agg(atttypid order by attnum) types
        from pg_catalog.pg_attribute where attrelid = t.typrelid and attnum > 0 and not attisdropped
    ) f"""

_TYPES = psycopg.postgres.types
_RANGES = [
    f"{base}{kind}" for base in ("int4", "int8", "num", "date", "ts", "tstz") for kind in ("range", "multirange")
]
_MOMENTS = ("date", "timestamp", "timestamptz")
_NUMBERS = frozenset(_TYPES[name].oid for name in ("float4", "float8", "numeric"))
_NUMBER_ARRAYS = frozenset(_TYPES[oid].array_oid for oid in _NUMBERS)


class UserType(NamedTuple):
    """A user-defined type, as the catalog describes it."""

    oid: int
    name: str
    element: int
    base: int
    field_names: list[str] | None
    field_types: list[int] | None


class RowLoader:
    """Loads the rows of one result: for JSON, or as the Python values that templates get from dbt."""

    def __init__(self, connection: psycopg.Connection[Any], for_json: bool) -> None:
        self._for_json = for_json
        # With no connection to take a time zone from, psycopg gives instants in UTC.
        self._transformer = Transformer(_adapters(True, False) if for_json else _Context(connection))

    def rows(self, result: PGresult) -> Batch:
        try:
            return _load(self._transformer, result)
        except psycopg.DataError:  # An infinite, BC or five-digit date, which Python has no value for.
            return _load(Transformer(_adapters(self._for_json, True)), result)


class UserValues:
    """Gives structure to the text of a database's own arrays, composites and domains."""

    def __init__(self, types: Mapping[int, UserType]) -> None:
        self._types = types
        self._transformer = Transformer(_adapters(True, True))

    def convert(self, value: Any, oid: int) -> Any:
        """Return a value of a user-defined type as plain lists, dicts and scalars."""
        if value is None or isinstance(value, list):
            return value and [self.convert(item, oid) for item in value]
        if (kind := self._types.get(oid)) is None:
            return self._parse(value, oid)
        if kind.base:
            return self.convert(value, kind.base)
        if kind.element:
            return self.convert(self._parse(value, _TYPES["text"].array_oid), kind.element)
        if kind.field_names and kind.field_types:
            fields = self._parse(value, _TYPES["record"].oid) or (None,)
            return dict(zip(kind.field_names, map(self.convert, fields, kind.field_types), strict=False))
        return HstoreLoader(oid).load(value.encode()) if kind.name == "hstore" else value

    def _parse(self, text: str, oid: int) -> Any:
        return self._transformer.get_loader(oid, Format.TEXT).load(text.encode())


class _Context:
    """Our loaders, with a connection's time zone."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.connection, self.adapters = connection, _adapters(False, False)


def encoder(types: Iterable[int]) -> Callable[[Batch], bytes]:
    """Return what encodes rows of these types, looking for NaN only where one could be."""
    oids = list(enumerate(types))
    numbers = [index for index, oid in oids if oid in _NUMBERS]
    nested = [index for index, oid in oids if oid in _NUMBER_ARRAYS or oid >= FIRST_USER_OID]
    return partial(encode_rows, numbers=numbers, nested=nested)


def _load(transformer: abc.Transformer, result: PGresult) -> Batch:
    transformer.set_pgresult(result)
    return transformer.load_rows(0, result.ntuples, tuple)


@cache
def _adapters(for_json: bool, moments_as_text: bool) -> AdaptersMap:
    adapters = AdaptersMap(psycopg.adapters)
    text = adapters.get_loader(_TYPES["text"].oid, Format.TEXT)
    assert text is not None
    loaders: dict[str, Any] = dict.fromkeys(("uuid", "inet", "cidr", *_RANGES), text)
    if for_json:
        loaders |= {"json": _loader(_json), "jsonb": _loader(_json), "interval": _loader(iso8601.duration)}
    if for_json or moments_as_text:
        loaders |= {"time": text, "timetz": _loader(iso8601.time_of_day)}
    if moments_as_text:
        loaders |= dict.fromkeys(_MOMENTS, _loader(iso8601.moment))
    for name, loader in loaders.items():
        adapters.register_loader(name, loader)
    return adapters


def _json(text: str) -> Raw:
    return Raw(JSON_NULL if text.strip() == "null" else text)


def _loader(convert: Callable[[str], Any]) -> type[Loader]:
    class Converting(Loader):
        def load(self, data: abc.Buffer) -> Any:
            return convert(str(data, "utf-8"))

    return Converting
