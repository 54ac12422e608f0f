"""`specify`: the steps that `run` would take."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from rpc_server.adapters import Session
from rpc_server.adapters.recording import RecordingSession
from rpc_server.artifacts.results import NodeOutcome, NodeRun, Status
from rpc_server.compiler import Compiler
from rpc_server.context.invocation import Invocation
from rpc_server.materializations.build import ensure_schemas
from rpc_server.materializations.delivery import deliver
from rpc_server.materializations.operation import execute_hook
from rpc_server.materializations.plan import Plan
from rpc_server.materializations.results import end_hook_names
from rpc_server.materializations.runner import RunSettings
from rpc_server.tasks.base import Lane
from rpc_server.tasks.project import RunTask
from rpc_server.tasks.record import Call
from rpc_server.tasks.services import Services

Json = dict[str, Any]


class SpecifyTask(RunTask):
    """Runs as `run` does, with each write recorded and not done. One thread keeps the steps in a working order."""

    METHOD_NAME = "specify"
    lane = Lane.INTERACTIVE
    supports_async = False
    writes = False
    which = "run"

    def __init__(self, services: Services, call: Call) -> None:
        super().__init__(services, call)
        self._steps: list[Json] = []
        self._results: list[NodeRun] = []

    def settings(self) -> RunSettings:
        return RunSettings(1, self.request.params["fail_fast"], step=self._build, hook_step=self._hook, writes=False)

    def plan(self, selected: Collection[str]) -> Plan:
        nodes = [self.project.manifest.resources[unique_id] for unique_id in sorted(selected)]
        compiler = Compiler(self.project, self.request.invocation("run", selected, selected))
        sound = [node for node in nodes if node.unique_id not in self.project.manifest.broken]
        with self.project.adapter.session(self.scope) as session:
            statements = ensure_schemas(map(self.project.relation, sound), compiler, session, dry_run=True)
            self._add_statements(None, statements, compiler, session)
        return super().plan(selected)

    def record_results(self, results: list[NodeRun], invocation: Invocation, elapsed: float) -> None:
        """Do nothing, since a dry run leaves the target folder as it is."""

    def answer(self, results: list[NodeRun], invocation: Invocation, elapsed: float) -> Json:
        for result in results:
            if not (outcome := result.outcome).status.ok:
                kind = "skip" if outcome.status is Status.SKIPPED else "error"
                self._steps.append({"kind": kind, "unique_id": result.node.unique_id, "message": outcome.message})
        return {"steps": self._steps}

    def _build(self, result: NodeRun, compiler: Compiler, session: Session) -> NodeOutcome:
        deployments: list[Json] = []
        outcome = deliver(result.node, compiler, session, dry_run=True, on_planned=deployments.append)
        self._add_statements(result.node.unique_id, outcome.statements, compiler, session)
        self._steps += [{**step, "unique_id": result.node.unique_id} for step in deployments]
        self._results.append(result)
        return NodeOutcome(Status.SUCCESS)

    def _hook(self, names: Mapping[str, Any], result: NodeRun, compiler: Compiler, session: Session) -> NodeOutcome:
        if names:  # The runner counts no schema as written to, since it was told that nothing is.
            schemas = [(each.node.database, each.node.schema) for each in self._results]
            names = {**end_hook_names(self._results, schemas, self.project.manifest), "results": names["results"]}
        recorder = RecordingSession(session)
        outcome = execute_hook(names, result, compiler, recorder)
        self._add_statements(result.node.unique_id, recorder.statements, compiler, session)
        return outcome

    def _add_statements(
        self, unique_id: str | None, statements: list[str], compiler: Compiler, session: Session
    ) -> None:
        steps: list[Json] = []
        for sql in statements:
            if self.project.manifest.outside:
                sql, readings = self.project.staging(session, compiler.invocation).preview(sql)
                steps += [reading for reading in readings if reading not in steps]
            steps.append({"kind": "execute", "sql": sql})
        self._steps += [{**step, "unique_id": unique_id} for step in steps]
