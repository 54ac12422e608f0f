"""The methods that run a selection of nodes. Each states only where it departs from `GraphTask`."""

from __future__ import annotations

import logging
import time
from collections.abc import Collection
from typing import Any, ClassVar

from rpc_server.artifacts.build_record import BuildRecord
from rpc_server.artifacts.metadata import artifact_metadata
from rpc_server.artifacts.results import SOURCES_SCHEMA, NodeRun, Status, write_run_results, write_sources
from rpc_server.compiler import Compiler
from rpc_server.context.invocation import Invocation
from rpc_server.context.nodes import REFABLE, Node
from rpc_server.materializations.deferral import state_relations
from rpc_server.materializations.execute import clone_node, compile_node
from rpc_server.materializations.freshness import has_thresholds
from rpc_server.materializations.plan import Plan, plan_build, plan_run
from rpc_server.materializations.row_diff import text_table
from rpc_server.materializations.run_log import RunLog
from rpc_server.materializations.runner import Runner, RunSettings, reported
from rpc_server.materializations.seed_copies import seed_copies
from rpc_server.materializations.unread_files import unread_tests
from rpc_server.tasks import dbt_rpc
from rpc_server.tasks.base import Lane, RemoteCallableTask
from rpc_server.tasks.project_request import ProjectRequest

# The rows of each seed that `show` logs.
SHOWN_ROWS = 10

COMPILED_TYPES = ("model", "test", "snapshot", "seed", "analysis", "operation", "function")


class GraphTask(RemoteCallableTask):
    """The base of the methods that select nodes and run them in the order of the DAG."""

    supports_async = True
    lane = Lane.PROJECT
    resource_types: ClassVar[tuple[str, ...]]
    # What templates see in `flags.WHICH`, where that is not the method's name.
    which: ClassVar[str | None] = None
    # Whether the nodes are only compiled, in which case none has to wait for another.
    compiles_only: ClassVar[bool] = False

    request: ProjectRequest
    # Set by `retry`: the nodes to run, in place of the selection.
    retried: set[str] | None = None

    def run(self) -> dict[str, Any]:
        started = time.perf_counter()
        self.request = ProjectRequest(self)
        project = self.project = self.request.project
        selected = self.selected()
        invocation = self.start(selected)
        read = [project.manifest.resources[each] for each in selected] if invocation.which in ("seed", "build") else []
        compiler = Compiler(project, invocation, keeps_spans=not self.compiles_only)
        log = RunLog(self.log, self.progress, quiet=self.compiles_only)
        runner = Runner(compiler, self.settings(), self.services.locks, log)
        left_out = self._left_out()
        try:
            if selected:
                with seed_copies(project, read) as invocation.seed_copies:
                    runner.run(self.plan(selected), selected)
        finally:
            # A run that was killed is recorded too, so that `result:` can select what it left undone.
            elapsed = time.perf_counter() - started
            results = [*runner.results, *left_out]
            with self.writing_artifacts():
                self.record_results(results, invocation, elapsed)
        results = reported(results)
        self.failed = not all(result.outcome.status.ok for result in results)
        return self.answer(results, invocation, elapsed)

    def start(self, selected: Collection[str]) -> Invocation:
        return self.request.invocation(self.which or self.METHOD_NAME, selected, () if self.compiles_only else selected)

    def wants(self, node: Node) -> bool:
        """Whether a selected node has anything to run. An ephemeral model has not, but a broken one must show."""
        return not node.is_ephemeral or node.unique_id in self.project.manifest.broken

    def settings(self) -> RunSettings:
        threads, fail_fast = self.request.threads, self.request.params["fail_fast"]
        if self.compiles_only:
            return RunSettings(threads, fail_fast, step=compile_node, writes=False, hooks=False)
        return RunSettings(threads, fail_fast, writes=not self.services.policy.read_only, every_node_writes=self.writes)

    def plan(self, selected: Collection[str]) -> Plan:
        if self.compiles_only:
            return {unique_id: set() for unique_id in selected}
        return plan_run(self.project.manifest, selected)

    def record_results(self, results: list[NodeRun], invocation: Invocation, elapsed: float) -> None:
        """Record what was built, and write run_results.json and the compiled SQL."""
        if self.writes:
            BuildRecord(self.project).add(results, invocation)
        if not self.services.policy.write_json:
            return
        write_run_results(self.project, invocation, results, elapsed)
        # A unit test's SQL is not its model's, and a hook's holds this run's results.
        kept = (result for result in results if result.node.resource_type not in ("unit_test", "operation"))
        compiled = [result.compiled for result in kept if result.compiled]
        # After an edit during the run, target/ already holds SQL that is newer than this.
        if self.request.is_current():
            self.services.projects.writer.write(self.project, compiled, invocation)

    def answer(self, results: list[NodeRun], invocation: Invocation, elapsed: float) -> dict[str, Any]:
        if self.request.params.get("show"):
            self._show_seeds(results)
        return dbt_rpc.run_fields(self.entries(results), elapsed)

    def entries(self, results: list[NodeRun]) -> list[dict[str, Any]]:
        if self.services.policy.brief_results:
            return [dbt_rpc.brief_result(result) for result in results]
        if self.services.policy.dbt_rpc:
            # dbt-client gives the last result's message as the reason that a task failed.
            results = sorted(results, key=lambda result: result.outcome.status.is_failure)
        return [dbt_rpc.node_result(result, result.node_fields(self.project.manifest)) for result in results]

    def selected(self) -> set[str]:
        """Return the ids of the nodes to run: the request's selection, or those of a retry."""
        manifest = self.project.manifest
        if self.retried is None:
            found = self.request.select(self.resource_types)
        else:
            found = {each for each in self.retried & manifest.resources.keys() if not each.startswith("operation.")}
        selected = {unique_id for unique_id in found if self.wants(manifest.resources[unique_id])}
        if not selected:
            self.request.warn("NothingToDo", "Nothing to do: no enabled node is selected.")
        return selected

    def _left_out(self) -> list[NodeRun]:
        """Log the problems that no node's result would show, and give errors for the tests that they may hide."""
        manifest = self.project.manifest
        problems = [problem for problem in manifest.diagnostics if problem.unique_id not in manifest.resources]
        for problem in problems:
            self.log(logging.WARNING, f"Part of the project is left out: {problem}")
        if not problems or self.compiles_only or "test" not in self.resource_types:
            return []
        tested = (manifest.resources[unique_id] for unique_id in self.request.select_exactly((*REFABLE, "source")))
        return list(unread_tests(self.project, problems, tested))

    def _show_seeds(self, results: list[NodeRun]) -> None:
        with self.project.adapter.session(self.scope) as session:
            for result in results:
                if result.node.resource_type == "seed" and result.outcome.status is Status.SUCCESS:
                    relation = self.project.relation(result.node)
                    sample = session.execute(f"select * from {relation} limit {SHOWN_ROWS}")
                    table = text_table(sample.column_names, ([str(value) for value in row] for row in sample.rows))
                    self.log(logging.INFO, f"Sample of {relation}:\n{table}")


class CompileTask(GraphTask):
    """Compiles nodes, and builds nothing."""

    METHOD_NAME = "compile"
    resource_types = COMPILED_TYPES
    compiles_only = True

    def wants(self, node: Node) -> bool:
        # As in dbt, an ephemeral model has a result only when the request selects by name or method.
        return super().wants(node) or bool(self.request.words("select") or self.request.words("models"))


class RunTask(GraphTask):
    """Builds models."""

    METHOD_NAME = "run"
    writes = True
    resource_types = ("model",)


class SeedTask(GraphTask):
    """Loads seeds."""

    METHOD_NAME = "seed"
    writes = True
    resource_types = ("seed",)


class SnapshotTask(GraphTask):
    """Brings snapshots up to date."""

    METHOD_NAME = "snapshot"
    writes = True
    resource_types = ("snapshot",)


class TestTask(GraphTask):
    """Runs data tests and unit tests."""

    METHOD_NAME = "test"
    resource_types = ("test", "unit_test")

    def wants(self, node: Node) -> bool:
        # `data` and `schema` are dbt's old names for singular and generic tests. Both, or neither, mean every test.
        singular, generic = (self.request.params.get(name, False) for name in ("data", "schema"))
        return singular == generic or (node.resource_type == "test" and generic == bool(node.generic_test))


class BuildTask(GraphTask):
    """Builds and tests every kind of node, each only once its parents have passed their tests."""

    METHOD_NAME = "build"
    writes = True
    resource_types = ("model", "snapshot", "seed", "function", "test", "unit_test", "exposure", "saved_query")

    def plan(self, selected: Collection[str]) -> Plan:
        return plan_build(self.project.manifest, selected)


class CloneTask(GraphTask):
    """Clones relations from another environment."""

    METHOD_NAME = "clone"
    writes = True
    resource_types = ("model", "snapshot", "seed")

    def start(self, selected: Collection[str]) -> Invocation:
        invocation = self.request.invocation(self.METHOD_NAME, selected, defer=False)
        invocation.deferred = state_relations(self.project, self.request.deferred_state("`clone`"))
        return invocation

    def settings(self) -> RunSettings:
        return RunSettings(self.request.threads, self.request.params["fail_fast"], step=clone_node, hooks=False)

    def plan(self, selected: Collection[str]) -> Plan:
        return {unique_id: set() for unique_id in selected}


class FreshnessTask(GraphTask):
    """Checks how old the sources are."""

    METHOD_NAME = "source-freshness"
    resource_types = ("source",)
    which = "freshness"

    def wants(self, node: Node) -> bool:
        return has_thresholds(node)

    def settings(self) -> RunSettings:
        hooks = self.project.config.flags.get("source_freshness_run_project_hooks", True)
        return RunSettings(self.request.threads, self.request.params["fail_fast"], writes=False, hooks=hooks)

    def record_results(self, results: list[NodeRun], invocation: Invocation, elapsed: float) -> None:
        if not self.services.policy.write_json:
            return
        write_sources(self.project, invocation, results, elapsed)
        if self.request.is_current():
            self.services.projects.writer.write(self.project, (), invocation)

    def answer(self, results: list[NodeRun], invocation: Invocation, elapsed: float) -> dict[str, Any]:
        metadata = artifact_metadata(SOURCES_SCHEMA, self.project, invocation)
        return {"results": self.entries(results), "elapsed_time": elapsed, "metadata": metadata}
