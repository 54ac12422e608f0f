"""One whole load of a project. A request holds on to one from start to end, whatever is reloaded meanwhile."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from rpc_server.cancellation import Scope
from rpc_server.config import severity_of
from rpc_server.context.nodes import Macro, Node
from rpc_server.context.resolver import Environment
from rpc_server.errors import ProjectDiagnostic
from rpc_server.manifest.manifest import Manifest
from rpc_server.manifest.parsed_files import ParsedFiles
from rpc_server.manifest.warnings import parse_warnings
from rpc_server.redaction import Secrets

if TYPE_CHECKING:
    from rpc_server.adapters import Column, Relation, Session
    from rpc_server.context.invocation import Invocation
    from rpc_server.datasources.access import SourceAccess
    from rpc_server.datasources.catalog import OutsideTable
    from rpc_server.datasources.staging import Staging


@dataclass(frozen=True, eq=False, repr=False)
class Project(Environment):
    """A loaded project: its config, adapter, macros and manifest."""

    manifest: Manifest
    secrets: Secrets
    # What each file gave, for the next load to start from.
    files: ParsedFiles

    def warnings(self, args: Mapping[str, Any] | None = None) -> list[ProjectDiagnostic]:
        """Return dbt's parse warnings, each with the severity that the flags, or a task's `args`, give it."""
        rated = (
            (each, severity_of(each.event, self.config.flags, args) if each.event else "warning")
            for each in self._warnings
        )
        return [replace(each, severity=severity) for each, severity in rated if severity]

    @cached_property
    def _warnings(self) -> list[ProjectDiagnostic]:
        return list(dict.fromkeys(parse_warnings(self.manifest, self.files)))

    def file_path(self, item: Node | Macro) -> Path | None:
        """Return the path of an item's file, or None for a built-in macro."""
        package = self.config.packages.get(item.package_name)
        return package.root / item.original_file_path if package else None

    def relation(self, node: Node, *, project_quoting: bool = False) -> Any:
        outside = self.manifest.outside
        if outside and (table := outside.table_of(node)):
            return outside.relation(table)
        return super().relation(node, project_quoting=project_quoting)

    def outside_table(self, node: Node) -> OutsideTable | None:
        """Return the table of a registered outside system that a source stands for."""
        return self.manifest.outside.table_of(node) if self.manifest.outside else None

    def outside_access(self, scope: Scope, hints: Mapping[str, Any] | None) -> SourceAccess:
        from rpc_server.datasources.access import SourceAccess
        from rpc_server.datasources.catalog import DatabaseCatalog

        catalog = self.manifest.outside.catalog if self.manifest.outside else DatabaseCatalog(())
        return SourceAccess(catalog, self, self.secrets, scope, hints or {})

    def serve_outside_tables(self, session: Session | None, invocation: Invocation) -> None:
        """Have the session stage each outside table just before a statement reads it."""
        if self.manifest.outside and session is not None and session.connects:
            self.staging(session, invocation)

    def staging(self, session: Session, invocation: Invocation) -> Staging:
        from rpc_server.datasources.staging import Staging

        return Staging.attach(session, lambda: self.outside_access(session.scope, invocation.args.get("hints")))

    def columns_of(self, relation: Relation, session: Session) -> list[Column]:
        """Return the columns of a table of the warehouse or an outside one, for which nothing is staged."""
        if self.manifest.outside and relation.schema is None:
            for _, table in self.manifest.outside.catalog.named_in(str(relation.identifier)):
                return self.outside_access(session.scope, None).columns(table, session)
        return session.get_columns(relation)

    def read_in_place(self, source: Node) -> Any:
        """Return what `source()` gives."""
        if self.outside_table(source):
            return self.relation(source)
        return self.redirected(source, self.relation(source))
