"""BigQuery, configured by dbt-bigquery's profiles."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, cast

from rpc_server.adapters.base import Adapter
from rpc_server.adapters.bigquery import calls, contracts
from rpc_server.adapters.bigquery.dialect import BIGQUERY
from rpc_server.adapters.bigquery.partitioning import Partitioning
from rpc_server.adapters.bigquery.profile import BigQueryProfile
from rpc_server.adapters.bigquery.relation import BigQueryColumn, BigQueryRelation, api_name
from rpc_server.adapters.bigquery.session import BigQuerySession
from rpc_server.adapters.pool import MAX_CONNECTIONS, Pool
from rpc_server.adapters.waiting import connected
from rpc_server.errors import CompilationError, ConfigError, DatabaseError, Error

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation
    from rpc_server.adapters.session import Session
    from rpc_server.cancellation import Scope
    from rpc_server.config import Profile
    from rpc_server.redaction import Secrets

_UNSUPPORTED = (
    "upload_file load_dataframe get_bq_table describe_relation is_replaceable copy_table grant_access_to "
    "get_table_options get_view_options get_columns_in_select_sql update_columns update_table_description"
)


class BigQueryAdapter(Adapter):
    """BigQuery, where each script is a job and each query is billed."""

    type = "bigquery"
    dispatch_prefixes = ("bigquery", "default")
    dialect = BIGQUERY
    macro_paths = (Path(__file__).with_name("macros"),)
    statements_class = "rpc_server.adapters.bigquery.statements:BigQueryStatements"
    Relation = BigQueryRelation
    Column = BigQueryColumn

    supports_transactions = False
    bills_queries = True

    def __init__(self, profile: Profile, project_dir: Path, secrets: Secrets) -> None:
        super().__init__(profile, project_dir, secrets)
        self._profile = BigQueryProfile.read(profile.settings)
        self.database, self.schema = self._profile.database, self._profile.schema
        self._credentials: Any = None
        self._signing_in = threading.Lock()
        size = max(MAX_CONNECTIONS, 2 * profile.threads)
        self._clients: Pool[Any] = Pool(self._connect, _close, lambda client, idle_seconds: True, size)

    def target_fields(self) -> dict[str, Any]:
        return self._profile.target_fields()

    def session(self, scope: Scope, *, writes: bool = False) -> BigQuerySession:
        return BigQuerySession(self, scope, self._profile, self._clients, writes=writes)

    def close(self) -> None:
        self._clients.close()

    def template_members(self, session: Callable[[], Session | None]) -> Mapping[str, Any]:
        def location(relation: Relation) -> str | None:
            return cast(BigQuerySession, current).location(relation) if (current := session()) else None

        def copy_statement(tables: list[Relation], target: Relation, append: bool) -> str:
            sources = list(dict.fromkeys(map(api_name, tables)))
            return calls.statement(calls.copy, sources=sources, target=api_name(target), append=append)

        return {
            **{name: partial(_refuse, name) for name in _UNSUPPORTED.split()},
            "parse_partition_by": Partitioning.parse,
            "nest_column_data_types": lambda columns: contracts.nested(columns.values()),
            "get_dataset_location": location,
            "copy_statement": copy_statement,
            "rename_statement": lambda relation, to: self.statements.rename(relation, to),
        }

    def _connect(self, scope: Scope) -> Any:
        try:
            return connected(self._new_client, _close, scope)
        except Error:
            raise
        except ImportError as error:
            raise ConfigError(f"BigQuery needs the extra `bigquery` of rpc-server: {error}.") from None
        except Exception as error:
            raise DatabaseError(f"Could not sign in to BigQuery. {self.mask(str(error))}") from None

    def _new_client(self) -> Any:
        from rpc_server.adapters.bigquery.connection import BigQueryClient
        from rpc_server.adapters.bigquery.credentials import credentials_for

        with self._signing_in:
            self._credentials = self._credentials or credentials_for(self._profile)
        return BigQueryClient(self._profile, self._credentials)


def _refuse(name: str, *args: Any, **kwargs: Any) -> NoReturn:
    raise CompilationError(f"adapter.{name} is not supported.")


def _close(client: Any) -> None:
    client.close()
