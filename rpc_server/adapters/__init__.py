"""Connections, relations and capabilities of each warehouse."""

from __future__ import annotations

from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from rpc_server.adapters.base import Adapter
from rpc_server.adapters.column import Column
from rpc_server.adapters.dialect import Dialect
from rpc_server.adapters.relation import EventTimeFilter, Relation
from rpc_server.adapters.results import CatalogTable, JsonTable, QueryResult, RowStream
from rpc_server.adapters.session import Session
from rpc_server.errors import ConfigError

if TYPE_CHECKING:
    from rpc_server.config import Profile
    from rpc_server.redaction import Secrets

__all__ = [
    "Adapter",
    "CatalogTable",
    "Column",
    "Dialect",
    "EventTimeFilter",
    "JsonTable",
    "QueryResult",
    "Relation",
    "RowStream",
    "Session",
    "create_adapter",
]

ENTRY_POINT_GROUP = "rpc_server.adapters"
#: These are not entry points, since reading those adds 20 ms to each start.
_BUILT_IN = {
    "bigquery": "rpc_server.adapters.bigquery:BigQueryAdapter",
    "databricks": "rpc_server.adapters.databricks:DatabricksAdapter",
    "duckdb": "rpc_server.adapters.duckdb:DuckDBAdapter",
    "postgres": "rpc_server.adapters.postgres:PostgresAdapter",
    "snowflake": "rpc_server.adapters.snowflake:SnowflakeAdapter",
}


def create_adapter(profile: Profile, project_dir: Path, secrets: Secrets) -> Adapter:
    """Build the adapter for a profile, without connecting or importing its driver."""
    if profile.type in _BUILT_IN:
        return resolve_name(_BUILT_IN[profile.type])(profile, project_dir, secrets)
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINT_GROUP)
    if profile.type not in installed.names:
        raise ConfigError(
            f"There is no adapter for the warehouse type '{profile.type}'. "
            f"The installed adapters are: {', '.join(sorted({*_BUILT_IN, *installed.names}))}.",
            file="profiles.yml",
        )
    return installed[profile.type].load()(profile, project_dir, secrets)
