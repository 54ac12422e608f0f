"""A build, with its part in outside systems: the resources of its tables' templates, and the export to its sink."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from rpc_server.adapters import Session
from rpc_server.adapters.transfer import Feed, Transfer
from rpc_server.artifacts.results import NodeOutcome, NodeRun, Status
from rpc_server.compiler import Compiled, Compiler
from rpc_server.context.nodes import Node
from rpc_server.datasources.catalog import OutsideTable
from rpc_server.errors import ConfigError, DatabaseError, Error
from rpc_server.materializations import sinks
from rpc_server.materializations.build import BuildOutcome, materialize
from rpc_server.materializations.plan import parents_through

if TYPE_CHECKING:
    from rpc_server.datasources import Deployer
    from rpc_server.datasources.access import SourceAccess
    from rpc_server.datasources.staging import Staging
    from rpc_server.manifest.project import Project
    from rpc_server.materializations.locks import WriteLocks

#: Under the target folder.
DEPLOY_FOLDER = "deploy"

_NOT_IN_FILE_NAMES = re.compile(r"[^a-z0-9_.-]")


class Deployment(NamedTuple):
    """One thing to deploy, with its rows and its step for `specify`."""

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
) -> BuildOutcome:
    """Build the node, then deploy. A dry run hands each deployment's step to `on_planned` instead.

    If the run has tests of the node, the export to its sink is left to `export_tested`.
    """
    project = compiler.project
    if project.manifest.outside is None:
        if node.config.get("sink"):
            compiler.invocation.log(logging.WARNING, f"{node.name} has a `sink`, but databases/ registers nothing.")
        return materialize(node, compiler, session, dry_run=dry_run, on_compiled=on_compiled)

    staging = project.staging(session, compiler.invocation)
    sink = sinks.sink_of(node, project, staging.access.catalog)
    node = _buildable(node, compiler, staging)
    read: dict[OutsideTable, None] = {}

    def note_sources(compiled: Compiled) -> None:
        read.update(dict.fromkeys(filter(None, map(project.outside_table, compiled.sources))))
        for table in read if node.language == "python" and not dry_run else ():
            staging.stage_for_python(table)
        if on_compiled:
            on_compiled(compiled)

    outcome = materialize(node, compiler, session, dry_run=dry_run, on_compiled=note_sources)
    if sink and _is_trial(compiler):
        message = f"{node.name}: A run with `empty` or `sample` leaves the sink '{sink.table}' as it is."
        compiler.invocation.log(logging.INFO, message)
    waits = _is_trial(compiler) or _tests_of(node, compiler)
    plan = _Deployments(node, compiler, session, staging.access)
    if not dry_run:
        plan.deploy(None if waits else sink, list(read))
    elif on_planned:
        with plan.planned(None if waits else sink, list(read)) as deployments:
            for step in plan.skipped:
                on_planned(step)
            for each in deployments:
                on_planned({**each.step, "description": project.secrets.mask(each.deployer.specify())})
    return outcome


def export_tested(results: Sequence[NodeRun], compiler: Compiler, locks: WriteLocks) -> None:
    """Export the nodes whose sinks waited for the run's tests. A failed export becomes its node's error."""
    project, invocation = compiler.project, compiler.invocation
    if project.manifest.outside is None or _is_trial(compiler):
        return
    passed = {result.node.unique_id for result in results if result.outcome.status.ok}
    for result in results:
        node = result.node
        if node.unique_id not in passed or not node.config.get("sink") or not (tests := _tests_of(node, compiler)):
            continue
        if (sink := sinks.sink_of(node, project, project.manifest.outside.catalog)) is None:
            continue
        if failed := sorted(project.manifest.resources[test].name for test in tests if test not in passed):
            message = f"The sink '{sink.table}' was not written, because a test did not pass: {', '.join(failed)}."
            result.outcome = replace(result.outcome, message=f"{result.outcome.message}. {message}")
            invocation.log(logging.WARNING, f"{node.name}: {message}")
            continue
        reading = locks.hold(reading=[(node.database, node.schema, node.alias)], scope=invocation.scope)
        try:
            with reading, project.adapter.session(invocation.scope, writes=True) as session:
                session.configure(node.config)
                _Deployments(node, compiler, session, project.staging(session, invocation).access).deploy(sink, [])
        except Error as error:
            invocation.scope.check()
            message = project.secrets.mask(f"{error.title} in {node.resource_type} {node.name}: {error}")
            result.outcome = NodeOutcome(Status.ERROR, message)
            invocation.log(logging.ERROR, message)


def _is_trial(compiler: Compiler) -> bool:
    """Return whether the run reads only some of its inputs' rows, so that an export would shrink a sink."""
    return compiler.invocation.empty or compiler.invocation.sample is not None


def _tests_of(node: Node, compiler: Compiler) -> list[str]:
    """Return the data tests of this run that read a node with a sink."""
    manifest, selected = compiler.project.manifest, compiler.invocation.selected
    children = manifest.children[node.unique_id] if node.config.get("sink") else ()
    return [each for each in children if each in selected and manifest.resources[each].resource_type == "test"]


def _buildable(node: Node, compiler: Compiler, staging: Staging) -> Node:
    """Return the node, as a table if it is a view only by default and would stand on staged rows."""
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
    """Return the outside tables that the node's SQL names, itself or in the ephemeral models that it holds."""
    return filter(None, map(project.outside_table, parents_through(project.manifest, node, ("ephemeral",))))


class _Deployments:
    """The one plan of what a node deploys, for a run and for `specify`."""

    def __init__(self, node: Node, compiler: Compiler, session: Session, access: SourceAccess) -> None:
        self._node = node
        self._project = compiler.project
        self._session = session
        self._access = access
        #: As steps of `specify`, the templates that match a table and give nothing.
        self.skipped: list[dict[str, Any]] = []

    def deploy(self, sink: sinks.Sink | None, read: list[OutsideTable]) -> None:
        from rpc_server.datasources.deployers import deploy

        with self.planned(sink, read) as deployments:
            deploy([(each.deployer, each.feed()) for each in deployments])

    @contextmanager
    def planned(self, sink: sinks.Sink | None, read: list[OutsideTable]) -> Iterator[list[Deployment]]:
        """Yield the export to the sink, and the resources of each table that is read or written."""
        from rpc_server.datasources.templates import MODIFY, SCAN

        uses = [*((table, SCAN) for table in read), *([(sink.table, MODIFY)] if sink else [])]
        resources = [each for use in uses for each in self._resources(*use)]
        try:
            with ExitStack() as stack:
                yield [*([self._export(sink, MODIFY, stack)] if sink else []), *resources]
        except OSError as error:
            raise DatabaseError(f"Could not write {error.filename}: {error.strerror}.") from None

    def _export(self, sink: sinks.Sink, method: str, stack: ExitStack) -> Deployment:
        from rpc_server.datasources import Receipt

        node, project = self._node, self._project
        opened = stack.enter_context(self._access.open(sink.table, method))
        if (deployer := opened.driver.deployer(opened.table)) is None:
            raise ConfigError(f"the {sink.table.database.driver} driver only reads.")
        transfer, relation = Transfer.of(self._session), project.relation(node).render()
        stack.callback(transfer.close)
        sinks.refuse_own_source(node, sink, opened.driver.location(opened.table), project, self._access, transfer)
        exists = deployer.exists()
        last = deployer.receipt() if exists else None
        sinks.refuse_other_writer(node, sink, last, project)
        if exists and last is None and not deployer.can_keep():
            sinks.refuse_unknown_writer(sink, project)

        def feed() -> Feed:
            fields = transfer.fields(relation, native=opened.driver.dialect == self._session.adapter.dialect.name)
            names = [field.name for field in fields]
            sinks.refuse_added_columns(deployer.columns() if exists else (), names, last)
            deployer.keep(Receipt(sinks.writer_name(project), node.unique_id, names))
            return stack.enter_context(closing(transfer.feed(relation, fields)))

        return Deployment(deployer, feed, {"kind": "export", **self._access.step(sink.table, opened.table.connector)})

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
