"""DuckDB, embedded, configured by dbt-duckdb's profiles."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from rpc_server.adapters.base import Adapter
from rpc_server.adapters.duckdb.database import DuckDBDatabase, database_for
from rpc_server.adapters.duckdb.dialect import DUCKDB
from rpc_server.adapters.duckdb.profile import DuckDBProfile, locate
from rpc_server.adapters.duckdb.relation import DuckDBColumn, DuckDBRelation, external_location, named_files
from rpc_server.adapters.duckdb.session import BriefSession, DuckDBSession

if TYPE_CHECKING:
    from rpc_server.adapters.external import ExternalFile
    from rpc_server.adapters.locations import Locations
    from rpc_server.adapters.relation import Relation as AnyRelation
    from rpc_server.adapters.session import Session
    from rpc_server.cancellation import Scope
    from rpc_server.config import Profile
    from rpc_server.redaction import Secrets


class DuckDBAdapter(Adapter):
    """DuckDB, in this process."""

    type = "duckdb"
    dispatch_prefixes = ("duckdb", "default")
    dialect = DUCKDB
    macro_paths = (Path(__file__).with_name("macros"),)
    statements_class = "rpc_server.adapters.duckdb.statements:DuckDBStatements"
    transfer_class = "rpc_server.adapters.duckdb.transfer:DuckDBTransfer"
    Relation = DuckDBRelation
    Column = DuckDBColumn
    behavior_flags: ClassVar[Mapping[str, bool]] = {"duckdb_float_as_double": False}

    def __init__(self, profile: Profile, project_dir: Path, secrets: Secrets) -> None:
        super().__init__(profile, project_dir, secrets)
        self._profile = DuckDBProfile.read(profile.settings)
        self.database, self.schema = self._profile.database, self._profile.schema
        for credential in self._profile.credentials():
            secrets.add(credential)
        self._database = database_for(self._profile, project_dir, profile.confined)
        self._unlocked: DuckDBDatabase | None = None

    def target_fields(self) -> dict[str, Any]:
        return self._profile.target_fields()

    def session(self, scope: Scope, *, writes: bool = False) -> DuckDBSession:
        return DuckDBSession(self, scope, self._database, writes=writes)

    def browsing_session(self, scope: Scope) -> DuckDBSession:
        import duckdb

        if self._profile.in_memory:
            return self.session(scope)
        # DuckDB 1.x cannot attach from another file system, and on Windows any open handle keeps a writer out.
        # A file that does not exist must not be made, and has no lock to take.
        if (duckdb.__version__.startswith("1.") or os.name != "posix") and self.exists():
            return BriefSession(self, scope, self._database)
        if self._unlocked is None:
            from rpc_server.adapters.duckdb.unlocked import UnlockedDatabase

            self._unlocked = UnlockedDatabase(self._profile, self.project_dir, self._database.confinement)
        return DuckDBSession(self, scope, self._unlocked)

    def close(self) -> None:
        self._database.close()
        if self._unlocked is not None:
            self._unlocked.close()

    def confine(self, locations: Locations) -> None:
        confinement = self._database.confinement
        if confinement is not None and confinement.locations != locations:
            confinement.locations = locations
            if not self._profile.in_memory:
                self.close()

    def files_behind(self, relation: AnyRelation) -> list[str]:
        return named_files(relation.external or "") if isinstance(relation, DuckDBRelation) else []

    def external_file(self, name: str, config: Mapping[str, Any], render: Callable[[str], str]) -> ExternalFile:
        from rpc_server.adapters.duckdb.external import DuckDBExternalFile

        return DuckDBExternalFile(name, config, render, self._profile.external_root, self.project_dir)

    def exists(self) -> bool:
        path = locate(self._profile.path, self.project_dir)
        return not Path(path).is_absolute() or Path(path).exists()

    def source_relation(self, relation: AnyRelation, properties: Mapping[str, Any]) -> AnyRelation:
        location = external_location(properties)
        return relation if location is None else relation.incorporate(external=location)

    def template_members(self, session: Callable[[], Session | None]) -> Mapping[str, Any]:
        return {
            "external_root": lambda: self._profile.external_root,
            "external_view": lambda name, config, render, columns=(), has_placeholder=False: self.external_file(
                name, config, render
            ).view(columns, has_placeholder),
            "disable_transactions": lambda: self._profile.disable_transactions,
            "escape_sql_string": lambda value: str(value).replace("'", "''"),
            "get_binding_char": lambda: "?",
            "is_motherduck": lambda: False,
            "is_ducklake": lambda relation: False,
        }
