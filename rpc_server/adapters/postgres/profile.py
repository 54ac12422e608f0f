"""dbt-postgres's profile."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

from msgspec import Struct, structs

from rpc_server.adapters.settings import read_settings

_ALIASES = {"dbname": "database", "pass": "password"}
_LIBPQ_FIELDS = (
    *("host", "port", "user", "password", "connect_timeout", "keepalives_idle", "application_name"),
    *("sslmode", "sslcert", "sslkey", "sslrootcert"),
)
_TEXT_FIELDS = ("password", "user", "database", "schema")


class PostgresProfile(Struct, frozen=True):
    """The settings of a PostgreSQL target."""

    host: str
    user: str
    database: str
    schema: str
    port: int = 5432
    password: str = ""
    connect_timeout: int = 10
    role: str | None = None
    search_path: str | None = None
    keepalives_idle: int = 0
    sslmode: str | None = None
    sslcert: str | None = None
    sslkey: str | None = None
    sslrootcert: str | None = None
    application_name: str = "dbt"
    autocommit: bool = False
    retries: int = 1

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> Self:
        fields = {_ALIASES.get(key, key): value for key, value in settings.items()}
        return read_settings(fields, cls, "PostgreSQL", _TEXT_FIELDS)

    def target_fields(self) -> dict[str, Any]:
        fields = structs.asdict(self)
        del fields["password"]
        return fields | {"dbname": self.database}

    def connection_parameters(self) -> dict[str, Any]:
        """Return libpq's parameters. Empty ones are left out, so that its own defaults and ~/.pgpass apply."""
        parameters = {name: getattr(self, name) for name in _LIBPQ_FIELDS}
        parameters |= {"dbname": self.database, "client_encoding": "UTF8"}
        if self.search_path:
            parameters["options"] = "-c search_path=" + self.search_path.replace("\\", "\\\\").replace(" ", "\\ ")
        return {name: value for name, value in parameters.items() if value}
