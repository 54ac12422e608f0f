"""Snowflake, through snowflake-connector-python, configured by dbt-snowflake's profiles."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from rpc_server.adapters.base import Adapter
from rpc_server.adapters.snowflake.account import Account
from rpc_server.adapters.snowflake.dialect import SNOWFLAKE
from rpc_server.adapters.snowflake.profile import SnowflakeProfile
from rpc_server.adapters.snowflake.relation import SnowflakeColumn, SnowflakeRelation
from rpc_server.adapters.snowflake.session import SnowflakeSession

if TYPE_CHECKING:
    from rpc_server.cancellation import Scope
    from rpc_server.config import Profile
    from rpc_server.redaction import Secrets


class SnowflakeAdapter(Adapter):
    """Snowflake, where each query may wake a warehouse."""

    type = "snowflake"
    dispatch_prefixes = ("snowflake", "default")
    dialect = SNOWFLAKE
    macro_paths = (Path(__file__).with_name("macros"),)
    statements_class = "rpc_server.adapters.snowflake.statements:SnowflakeStatements"
    Relation = SnowflakeRelation
    Column = SnowflakeColumn

    default_quoting: ClassVar[dict[str, bool]] = {"database": False, "schema": False, "identifier": False}
    # Each DDL statement commits, so a transaction can hold only changes to rows.
    supports_transactions = False
    bills_queries = True
    quotes_seed_columns = False
    appends_query_comment = True
    behavior_flags: ClassVar[Mapping[str, bool]] = {"snowflake_default_transient_dynamic_tables": False}

    def __init__(self, profile: Profile, project_dir: Path, secrets: Secrets) -> None:
        super().__init__(profile, project_dir, secrets)
        self._profile = SnowflakeProfile.read(profile.settings)
        self.database, self.schema = self._profile.database, self._profile.schema
        self._account = Account(self._profile, profile.threads, secrets)

    def target_fields(self) -> dict[str, Any]:
        return self._profile.target_fields()

    def session(self, scope: Scope, *, writes: bool = False) -> SnowflakeSession:
        return SnowflakeSession(self, scope, self._account, writes=writes)

    def close(self) -> None:
        self._account.pool.close()
