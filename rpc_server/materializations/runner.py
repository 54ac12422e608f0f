"""Runs a selection of nodes: schemas, on-run-start, the graph on threads, on-run-end."""

from __future__ import annotations

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec.structs import replace

from rpc_server.adapters import Session
from rpc_server.adapters.pool import MAX_CONNECTIONS
from rpc_server.adapters.sqltext import with_left_out
from rpc_server.artifacts.results import NodeOutcome, NodeRun, Status
from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.context.nodes import Node
from rpc_server.errors import Cancelled, DatabaseError, Error
from rpc_server.materializations.build import ensure_schemas
from rpc_server.materializations.delivery import export_tested
from rpc_server.materializations.error_location import locate_error
from rpc_server.materializations.execute import Step, execute_node, writes_relation
from rpc_server.materializations.locks import Name, WriteLocks
from rpc_server.materializations.operation import execute_hook, project_hooks
from rpc_server.materializations.plan import Plan, relations_read
from rpc_server.materializations.results import end_hook_names
from rpc_server.materializations.run_log import RunLog
from rpc_server.materializations.scheduler import walk

# With this many nodes in a schema, one listing costs less than it saves on their own look-ups.
_NODES_WORTH_A_LISTING = 20


@dataclass(frozen=True)
class RunSettings:
    """How one run goes: its threads, its hooks, and the step that each node takes."""

    threads: int
    fail_fast: bool = False
    # What is done with each node.
    step: Step = execute_node
    # Whether the run's sessions may write. One that may not needs no schemas and no locks.
    writes: bool = True
    # False if the only nodes that may write are those that have a relation to fill, as a test with stored failures has.
    every_node_writes: bool = True
    # Whether on-run-start and on-run-end run.
    hooks: bool = True
    # What is done with each of those hooks, given the names that it sees.
    hook_step: Callable[[Mapping[str, Any], NodeRun, Compiler, Session], NodeOutcome] = execute_hook


class Runner:
    """One run. `results` holds what has finished so far, hooks included, even after `run` has raised."""

    def __init__(self, compiler: Compiler, settings: RunSettings, locks: WriteLocks, log: RunLog) -> None:
        self._compiler = compiler
        self._project = compiler.project
        self._settings = settings
        self._locks = locks
        self._log = log
        self._task_scope = compiler.invocation.scope
        # The nodes have a scope of their own, so that fail-fast can stop them and still leave on-run-end its turn.
        self._node_scope = Scope(part_of=self._task_scope)
        self.results: list[NodeRun] = []

    def run(self, plan: Plan, selected: Collection[str]) -> None:
        """Run the selected nodes. Raise only if the task is killed or out of time, or if a schema cannot be made."""
        project = self._project
        start, end = (project_hooks(project, f"on-run-{at}") if self._settings.hooks else [] for at in ("start", "end"))
        self._log.begin(len(start) + len(selected) + len(end), self._settings.threads, project.config.target["name"])
        # One session spans the run, so that an embedded database stays open, with whatever on-run-start attached.
        with project.adapter.session(self._task_scope, writes=self._settings.writes) as session:
            self._create_schemas((project.manifest.resources[unique_id] for unique_id in selected), session)
            strict = self._settings.fail_fast or project.config.flags.get("skip_nodes_if_on_run_start_fails")
            if not self._run_hooks(start, {}, session) and strict:
                self._node_scope.cancel("Skipped because an on-run-start hook failed.")
            with self._task_scope.on_cancel(self._node_scope.cancel):
                # A node may wait for a second connection, which a pool that the threads had emptied could never give.
                threads = min(self._settings.threads, project.config.profile.threads + MAX_CONNECTIONS - 2)
                walk(plan, selected, threads, work=self._work, skip=self._skip)
            self._task_scope.check()
            export_tested(self.results, self._compiler, self._locks)
            if end:
                project.adapter.memory(self._task_scope).forget_relations()
                self._run_hooks(end, self._end_hook_names(), session)
        self._log.end(self.results)

    def _writes(self, node: Node) -> bool:
        return self._settings.writes and writes_relation(node, self._compiler)

    def _create_schemas(self, nodes: Iterable[Node], session: Session) -> None:
        broken = self._project.manifest.broken
        homes: defaultdict[tuple[str | None, str], list[Node]] = defaultdict(list)
        for node in nodes:
            if self._writes(node) and node.unique_id not in broken:
                homes[node.database, node.schema].append(node)
        for home, built in homes.items():
            with self._locks.hold(*home, scope=self._task_scope):
                ensure_schemas([self._project.relation(built[0])], self._compiler, session)
            if len(built) >= _NODES_WORTH_A_LISTING and session.adapter.supports_transactions:
                session.adapter.memory(self._node_scope).note_listing(*home, session.list_relations(*home))

    def _run_hooks(self, hooks: Iterable[Node], names: Mapping[str, Any], session: Session) -> bool:
        """Run them in turn, skipping the rest after a failure. True if there was none."""
        passing = True
        for hook in hooks:
            result = NodeRun(hook, "main", NodeOutcome(Status.SKIPPED, "Skipped because an earlier hook failed."))
            if passing:
                self._attempt(result, partial(self._settings.hook_step, names), session)
                session.rollback()
            passing = self._record(result)
            self._task_scope.check()
        return passing

    def _end_hook_names(self) -> dict[str, Any]:
        results = reported(self.results)
        schemas = [(r.node.database, r.node.schema) for r in results if r.outcome.status.ok and self._writes(r.node)]
        return end_hook_names(results, schemas, self._project.manifest)

    def _work(self, unique_id: str) -> bool:
        """Run one node, and return whether the nodes that wait for it may go ahead."""
        result = NodeRun(self._project.manifest.resources[unique_id], threading.current_thread().name)
        try:
            self._node_scope.check()
            writes = self._settings.writes and (self._settings.every_node_writes or self._writes(result.node))
            with self._lock(result.node), self._project.adapter.session(self._node_scope, writes=writes) as session:
                self._attempt(result, self._settings.step, session)
        except Cancelled as reason:
            result.outcome = NodeOutcome(Status.SKIPPED, reason.message)
        passed = self._record(result)
        if not passed and self._settings.fail_fast:
            self._node_scope.cancel(f"Stopped by fail-fast, after {unique_id} failed.")
        return passed or (result.node.resource_type == "model" and result.node.config.get("on_error") == "continue")

    def _lock(self, node: Node) -> AbstractContextManager[None]:
        """Return a node's locks. They cover its compiling too, since `is_incremental()` looks at the relation."""
        if not self._settings.writes:
            return nullcontext()
        own = _name(node) if self._writes(node) else ()
        reading = map(_name, relations_read(self._project.manifest, node))
        return self._locks.hold(*own, reading=reading, scope=self._node_scope, on_wait=partial(self._log.waiting, node))

    def _attempt(self, result: NodeRun, step: Step, session: Session) -> None:
        self._log.started(result.node)
        result.enter("compile")
        try:
            result.outcome = step(result, self._compiler, session)
        except Exception as error:
            located = None
            if isinstance(error, DatabaseError) and result.compiled:
                located = locate_error(error, result.compiled, self._compiler)
            result.outcome = _failure(result.node, *(located or (self._outside_built_ins(error), "")))
            message = with_left_out(str(result.outcome.message), session.left_out)
            result.outcome = replace(result.outcome, message=message)
        result.left_out, session.left_out = list(map(self._project.secrets.mask, session.left_out)), []
        if session.bytes_processed is not None:
            response = {**result.outcome.adapter_response, "bytes_processed": session.bytes_processed}
            result.outcome, session.bytes_processed = replace(result.outcome, adapter_response=response), None
        result.leave()

    def _outside_built_ins(self, error: Exception) -> Exception:
        """Return the error without a place in a built-in macro, which is not where the user has to look."""
        built_ins = self._project.manifest.macros.packages["dbt"].values()
        if isinstance(error, DatabaseError) and any(macro.original_file_path == error.file for macro in built_ins):
            return DatabaseError(error.message)
        return error

    def _skip(self, unique_id: str, cause: str) -> None:
        outcome = NodeOutcome(Status.SKIPPED, f"Skipped because {cause} did not succeed.")
        self._record(NodeRun(self._project.manifest.resources[unique_id], "main", outcome))

    def _record(self, result: NodeRun) -> bool:
        if message := result.outcome.message:
            result.outcome = replace(result.outcome, message=self._project.secrets.shown(message))
        self.results.append(result)
        self._log.finished(result)
        return result.outcome.status.ok


def reported(results: Iterable[NodeRun]) -> list[NodeRun]:
    """Return the results without those of hooks, but for a hook that failed."""
    return [r for r in results if r.node.resource_type != "operation" or r.outcome.status is Status.ERROR]


def _name(node: Node) -> Name:
    return node.database, node.schema, node.alias


def _failure(node: Node, error: Exception, excerpt: str) -> NodeOutcome:
    status = Status.RUNTIME_ERROR if node.resource_type == "source" else Status.ERROR
    if not isinstance(error, Error):
        logging.getLogger(__name__).error("%s failed unexpectedly.", node.unique_id, exc_info=error)
        return NodeOutcome(status, f"The server failed unexpectedly in {node.unique_id}. Its log has the details.")
    if isinstance(error, Cancelled):
        return NodeOutcome(status, error.message)
    message = f"{error.title} in {node.resource_type} {node.name}: {error.at(node.original_file_path)}"
    place = {name: value for name, value in error.place.items() if value is not None}
    return NodeOutcome(status, f"{message}\n{excerpt}" if excerpt else message, place=place)
