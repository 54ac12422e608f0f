"""Databricks, configured by dbt-databricks' profiles."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from rpc_server.adapters.base import Adapter
from rpc_server.adapters.databricks.dialect import DATABRICKS, trimmed
from rpc_server.adapters.databricks.profile import DatabricksProfile
from rpc_server.adapters.databricks.relation import DatabricksColumn, DatabricksRelation
from rpc_server.adapters.databricks.runtime import LATEST, has_feature
from rpc_server.adapters.databricks.session import DatabricksSession
from rpc_server.adapters.databricks.workspace import DatabricksWorkspace

if TYPE_CHECKING:
    from rpc_server.adapters.session import Session
    from rpc_server.cancellation import Scope
    from rpc_server.config import Profile
    from rpc_server.redaction import Secrets


class DatabricksAdapter(Adapter):
    """Databricks, on a SQL warehouse or a cluster."""

    type = "databricks"
    dispatch_prefixes = ("databricks", "spark", "default")
    dialect = DATABRICKS
    macro_paths = (Path(__file__).with_name("macros"),)
    statements_class = "rpc_server.adapters.databricks.statements:DatabricksStatements"
    transfer_class = "rpc_server.adapters.databricks.transfer:DatabricksTransfer"
    Relation = DatabricksRelation
    Column = DatabricksColumn

    supports_transactions = False
    bills_queries = True
    behavior_flags: ClassVar[Mapping[str, bool]] = {
        "use_materialization_v2": False,
        "use_replace_on_for_insert_overwrite": True,
        "use_user_folder_for_python": True,
        "use_managed_iceberg": False,
        "use_concurrent_microbatch": False,
    }

    def __init__(self, profile: Profile, project_dir: Path, secrets: Secrets) -> None:
        super().__init__(profile, project_dir, secrets)
        self._profile = DatabricksProfile.read(profile.settings)
        self.database, self.schema = self._profile.database, self._profile.schema
        self._workspace = DatabricksWorkspace(self._profile, profile.threads, secrets)

    def target_fields(self) -> dict[str, Any]:
        return self._profile.target_fields()

    def session(self, scope: Scope, *, writes: bool = False) -> DatabricksSession:
        return DatabricksSession(self, scope, self._workspace, writes=writes)

    def close(self) -> None:
        self._workspace.close()

    def template_members(self, session: Callable[[], Session | None]) -> Mapping[str, Any]:
        # With no connection, as while parsing, the answers are a SQL warehouse's.

        def runtime() -> tuple[int, int]:
            current = session()
            return current.runtime() if isinstance(current, DatabricksSession) else LATEST

        return {
            "is_cluster": lambda: runtime() != LATEST,
            "has_dbr_capability": lambda name: has_feature(runtime(), name),
            "compare_dbr_version": lambda *wanted: (runtime() > wanted) - (runtime() < wanted),
            "clean_sql": trimmed,
        }
