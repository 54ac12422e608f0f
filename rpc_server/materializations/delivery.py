"""A build, with its part in outside systems: the resources of its tables' templates, and the export to its sink."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from rpc_server.adapters import Session
from rpc_server.adapters.transfer import Feed, Transfer
from rpc_server.compiler import Compiled, Compiler
from rpc_server.datasources.catalog import OutsideTable
from rpc_server.errors import CompilationError, ConfigError, DatabaseError, suggest
from rpc_server.manifest.nodes import Node
from rpc_server.materializations.build import Outcome, materialize
from rpc_server.materializations.plan import parents_through

if TYPE_CHECKING:
    from rpc_server.datasources import Deployer
    from rpc_server.datasources.access import SourceAccess
    from rpc_server.datasources.staging import Staging
    from rpc_server.manifest.project import Project

#: Under the target folder.
DEPLOY_FOLDER = "deploy"

_NOT_IN_FILE_NAMES = re.compile(r"[^a-z0-9_.-]")


class Deployment(NamedTuple):
    deployer: Deployer
    feed: Callable[[], Feed]
    #: As `specify` shows it, but for its description.
    step: dict[str, Any]


def deliver(
    node: Node,
    compiler: Compiler,
    session: Session,
    *,
    dry_run: bool = False,
    on_compiled: Callable[[Compiled], object] | None = None,
    on_planned: Callable[[dict[str, Any]], object] | None = None,
) -> Outcome:
    """Build the node, then deploy. A dry run hands each deployment's step to `on_planned` instead."""
    project = compiler.project
    if project.manifest.outside is None:
        if node.config.get("sink"):
            compiler.invocation.log(logging.WARNING, f"{node.name} has a `sink`, but databases/ registers nothing.")
        return materialize(node, compiler, session, dry_run=dry_run, on_compiled=on_compiled)

    from rpc_server.datasources.deployers import deploy

    staging = project.staging(session, compiler.invocation)
    sink = _sink_of(node, staging.access)
    node = _buildable(node, compiler, staging)
    read: dict[OutsideTable, None] = {}

    def note_sources(compiled: Compiled) -> None:
        read.update(dict.fromkeys(filter(None, map(project.outside_table, compiled.sources))))
        for table in read if node.language == "python" and not dry_run else ():
            staging.stage_for_python(table)
        if on_compiled:
            on_compiled(compiled)

    outcome = materialize(node, compiler, session, dry_run=dry_run, on_compiled=note_sources)
    plan = _Deployments(node, compiler, session, staging.access)
    with plan.planned(sink, list(read)) as deployments:
        if not dry_run:
            deploy([(each.deployer, each.feed()) for each in deployments])
        elif on_planned:
            for step in plan.skipped:
                on_planned(step)
            for each in deployments:
                on_planned({**each.step, "description": project.secrets.mask(each.deployer.specify())})
    return outcome


def _buildable(node: Node, compiler: Compiler, staging: Staging) -> Node:
    """A view cannot stand on staged rows. A model that is one only by default becomes a table instead."""
    if node.materialized != "view" or "materialized" in node.unrendered_config | node.config_call:
        return node
    for table in _tables_read(node, compiler.project):
        if staging.query_in_place(table) is None:
            compiler.invocation.log(
                logging.WARNING,
                f"{node.name}: It is built as a table, with the rows that '{table}' has now, since a view cannot read "
                "that outside table. Set `materialized` to 'table', or to 'ephemeral' for current rows at each use.",
            )
            return replace(node, config={**node.config, "materialized": "table"})
    return node


def _tables_read(node: Node, project: Project) -> Iterator[OutsideTable]:
    """The outside tables that the node's SQL names, itself or in the ephemeral models that it holds."""
    return filter(None, map(project.outside_table, parents_through(project.manifest, node, ("ephemeral",))))


def _sink_of(node: Node, access: SourceAccess) -> OutsideTable | None:
    match node.config.get("sink"):
        case None | False:
            return None
        case str(name):
            table = node.alias
        case {"database": str(name), **rest} if rest.keys() <= {"table"}:
            table = str(rest.get("table") or node.alias)
        case _:
            raise CompilationError("`sink` must be a database's name, or a dictionary of `database` and `table`.")
    if (database := access.catalog.sink(name)) is None:
        known = [each.name for each in access.catalog.databases.values()]
        hint = suggest(name, known) or f" Registered: {', '.join(known) or 'none'}."
        raise CompilationError(f"The sink '{name}' is not a database of databases/.{hint}")
    return OutsideTable(database, table)


class _Deployments:
    """The one plan of what a node deploys, for a run and for `specify`."""

    def __init__(self, node: Node, compiler: Compiler, session: Session, access: SourceAccess) -> None:
        self._node = node
        self._project = compiler.project
        self._session = session
        self._access = access
        #: As steps of `specify`, the templates that match a table and give nothing.
        self.skipped: list[dict[str, Any]] = []

    @contextmanager
    def planned(self, sink: OutsideTable | None, read: list[OutsideTable]) -> Iterator[list[Deployment]]:
        from rpc_server.datasources.templates import MODIFY, SCAN

        uses = [*((table, SCAN) for table in read), *([(sink, MODIFY)] if sink else [])]
        resources = [each for use in uses for each in self._resources(*use)]
        try:
            with ExitStack() as stack:
                yield [*([self._export(sink, MODIFY, stack)] if sink else []), *resources]
        except OSError as error:
            raise DatabaseError(f"Could not write {error.filename}: {error.strerror}.") from None

    def _export(self, sink: OutsideTable, method: str, stack: ExitStack) -> Deployment:
        opened = stack.enter_context(self._access.open(sink, method))
        if (deployer := opened.driver.deployer(opened.table)) is None:
            raise ConfigError(f"the {sink.database.driver} driver only reads.")
        transfer, relation = Transfer.of(self._session), self._project.relation(self._node).render()
        stack.callback(transfer.close)

        def feed() -> Feed:
            native = opened.driver.dialect == self._session.adapter.dialect.name
            rows = transfer.feed(relation, transfer.fields(relation, native))
            stack.callback(rows.close)
            return rows

        return Deployment(deployer, feed, {"kind": "export", **self._access.step(sink, opened.table.connector)})

    def _resources(self, table: OutsideTable, method: str) -> Iterator[Deployment]:
        from rpc_server.datasources.deployers import FileDeployer

        rendered = self._access.render(table, method)
        about = self._access.step(table, rendered.connector)
        self.skipped += [{"kind": "template_skipped", **about, **why} for why in rendered.skipped]
        for template, text in rendered.resources.items():
            yaml = self._project.secrets.mask(text)
            # Escaped, so that a table's name cannot lead out of the folder, nor two names meet in one file.
            name = f"{table.database.name}.{table.name}.{template}.{method}"
            name = _NOT_IN_FILE_NAMES.sub(lambda match: f"%{ord(match[0]):02x}", name.lower())
            path = self._project.config.target_path / DEPLOY_FOLDER / f"{name}.yaml"
            step = {"kind": "deploy", **about, "template": template, "yaml": yaml, "file": str(path)}
            yield Deployment(FileDeployer(path, partial(_write_text, yaml)), lambda: Feed(()), step)


def _write_text(text: str, feed: Feed, path: Path) -> None:
    path.write_text(text, "utf-8")
