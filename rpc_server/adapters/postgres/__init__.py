"""PostgreSQL, through psycopg 3, configured by dbt-postgres's profiles."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.base import Adapter
from rpc_server.adapters.pool import MAX_CONNECTIONS, Pool
from rpc_server.adapters.postgres.connection import PostgresConnection
from rpc_server.adapters.postgres.dialect import POSTGRES
from rpc_server.adapters.postgres.profile import PostgresProfile
from rpc_server.adapters.postgres.relation import PostgresColumn, PostgresRelation
from rpc_server.adapters.postgres.session import PostgresSession
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.session import Session
    from rpc_server.cancellation import Scope
    from rpc_server.config import Profile
    from rpc_server.redaction import Secrets


class PostgresAdapter(Adapter):
    """PostgreSQL, on a pool of connections."""

    type = "postgres"
    dispatch_prefixes = ("postgres", "default")
    dialect = POSTGRES
    macro_paths = (Path(__file__).with_name("macros"),)
    statements_class = "rpc_server.adapters.postgres.statements:PostgresStatements"
    transfer_class = "rpc_server.adapters.postgres.transfer:PostgresTransfer"
    Relation = PostgresRelation
    Column = PostgresColumn

    def __init__(self, profile: Profile, project_dir: Path, secrets: Secrets) -> None:
        super().__init__(profile, project_dir, secrets)
        self._profile = settings = PostgresProfile.read(profile.settings)
        self.database, self.schema = settings.database, settings.schema
        secrets.add(settings.password)
        size = MAX_CONNECTIONS + profile.threads
        self._pool = Pool(
            lambda scope: PostgresConnection.open(settings, scope),
            PostgresConnection.close,
            PostgresConnection.usable,
            size,
        )

    def target_fields(self) -> dict[str, Any]:
        return self._profile.target_fields()

    def session(self, scope: Scope, *, writes: bool = False) -> PostgresSession:
        return PostgresSession(self, scope, self._pool, writes=writes)

    def close(self) -> None:
        self._pool.close()

    def template_members(self, session: Callable[[], Session | None]) -> Mapping[str, Any]:
        return {"verify_database": self._verify_database}

    def _verify_database(self, database: str) -> str:
        if database.strip('"').lower() != self._profile.database.lower():
            raise CompilationError(f"PostgreSQL cannot reach the database {database} from {self.database}.")
        return ""
