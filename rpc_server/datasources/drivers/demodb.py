"""The smallest driver: `demodb://` serves a few fixed rows, and `demodb://names=ads` only those of one set."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from rpc_server.datasources import Driver, DriverTable, Field, Filter

_SETS: dict[str, dict[str, list[dict[str, str]]]] = {
    "ads": {
        "AD_CLICKS": [
            {"CAMPAIGN_URN": "urn:campaign:spring", "MEMBER_URN": "urn:member:1"},
            {"CAMPAIGN_URN": "urn:campaign:autumn", "MEMBER_URN": "urn:member:2"},
        ],
        "PAGE_VIEWS": [
            {"PAGE_URN": "urn:page:home", "MEMBER_URN": "urn:member:1"},
            {"PAGE_URN": "urn:page:home", "MEMBER_URN": "urn:member:2"},
            {"PAGE_URN": "urn:page:pricing", "MEMBER_URN": "urn:member:1"},
        ],
    },
    "profile": {
        "MEMBERS": [
            {"MEMBER_URN": "urn:member:1", "COMPANY_URN": "urn:company:1"},
            {"MEMBER_URN": "urn:member:2", "COMPANY_URN": "urn:company:2"},
        ],
    },
}


class DemoDriver(Driver):
    """Serves fixed rows from memory."""

    def tables(self) -> Iterable[str]:
        return self._tables()

    def columns(self, table: DriverTable) -> Sequence[Field]:
        return [Field(name, "VARCHAR") for name in self._tables()[table.name][0]]

    def scan(self, table: DriverTable, columns: Sequence[Field], filters: Sequence[Filter]) -> Iterable[Sequence[Any]]:
        return [[row[column.name] for column in columns] for row in self._tables()[table.name]]

    def _tables(self) -> dict[str, list[dict[str, str]]]:
        names = self.source.url.partition("names=")[2].lower()
        sets = [_SETS.get(name, {}) for name in names.split(",")] if names else _SETS.values()
        return {table: rows for tables in sets for table, rows in tables.items()}
