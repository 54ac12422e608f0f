"""`schemas`, `tables` and `resolve`, over the warehouse and the outside systems alike, and `specify`."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from rpc_server.adapters import Session
from rpc_server.adapters.recording import RecordingSession
from rpc_server.adapters.transfer import Transfer
from rpc_server.artifacts.results import NodeResult, Status, Verdict
from rpc_server.compiler import Compiler
from rpc_server.context.invocation import Invocation
from rpc_server.datasources.access import Access, NoSuchTable
from rpc_server.datasources.catalog import OutsideTable
from rpc_server.datasources.documents import Database
from rpc_server.datasources.templates import SCAN
from rpc_server.errors import InvalidParams, suggest
from rpc_server.materializations.build import ensure_schemas
from rpc_server.materializations.delivery import deliver
from rpc_server.materializations.operation import execute_hook
from rpc_server.materializations.plan import Plan
from rpc_server.materializations.results import end_hook_names
from rpc_server.materializations.runner import RunSettings
from rpc_server.tasks.base import Lane, RemoteCallableTask
from rpc_server.tasks.project import RunTask

Json = dict[str, Any]


class CatalogTask(RemoteCallableTask):
    def prepare(self) -> None:
        super().prepare()
        self.project = self.project_with(self.params.get("vars"))

    @cached_property
    def access(self) -> Access:
        return self.project.outside_access(self.scope, self.params.get("hints"))

    @property
    def database(self) -> Database | None:
        """The outside system that the request names. As in `source()`, it hides a schema of the warehouse."""
        return self.access.catalog.database(self.params["schema"])

    def warehouse_schema(self, session: Session) -> str:
        wanted, names = self.params["schema"], session.list_schemas(self.project.adapter.database)
        if wanted in names:
            return wanted
        if found := next((name for name in names if name.lower() == wanted.lower()), None):
            return found
        known = [*names, *(each.schema for each in self.access.catalog.databases.values())]
        raise InvalidParams(f"There is no schema named '{wanted}'.{suggest(wanted, known)}", param="schema")


class SchemasTask(CatalogTask):
    METHOD_NAME = "schemas"

    def run(self) -> Json:
        adapter = self.project.adapter
        with adapter.session(self.scope) as session:
            names = session.list_schemas(adapter.database)
        own = [
            {"name": name, "kind": "warehouse", "database": adapter.database, "driver": adapter.type} for name in names
        ]
        return {"schemas": [*own, *map(self._described, self.access.catalog.databases.values())]}

    def _described(self, database: Database) -> Json:
        fields = {"name": database.schema, "kind": "outside", "database": database.name, "driver": database.driver}
        fields |= {"url": self.access.mask(database.url), "file": database.file}
        return fields | ({"error": self.access.mask(str(database.problem))} if database.problem else {})


class TablesTask(CatalogTask):
    METHOD_NAME = "tables"

    def run(self) -> Json:
        if database := self.database:
            with self.access.driver(database, f"Could not list the tables of '{database.schema}'") as driver:
                return {"tables": [{"name": name, "type": "table"} for name in sorted(driver.tables())]}
        with self.project.adapter.session(self.scope) as session:
            relations = session.list_relations(self.project.adapter.database, self.warehouse_schema(session))
        return {"tables": [{"name": relation.identifier, "type": relation.type} for relation in relations]}


class ResolveTask(CatalogTask):
    METHOD_NAME = "resolve"

    def run(self) -> Json:
        with self.project.adapter.session(self.scope) as session:
            if (database := self.database) is None:
                return self._in_warehouse(session)
            try:
                return self._outside(OutsideTable(database, self.params["table"]), Transfer.of(session))
            except NoSuchTable as error:
                raise InvalidParams(error.message, param="table") from None

    def _outside(self, table: OutsideTable, transfer: Transfer) -> Json:
        method = self.params.get("method") or SCAN
        with self.access.open(table, method) as opened:
            fields = opened.fields if opened.driver.find(opened.table) else []
            in_place = method == SCAN and transfer.runs_duckdb_queries() and opened.in_place()
            return {
                "columns": [{"name": field.name, "type": transfer.type_of(field)} for field in fields],
                "connector": self.access.shown(opened.table.connector),
                "access": "in_place" if in_place else "staged" if method == SCAN else "exported",
                "skipped": opened.rendered.skipped,
            }

    def _in_warehouse(self, session: Session) -> Json:
        database, schema, name = self.project.adapter.database, self.warehouse_schema(session), self.params["table"]
        tables = session.catalog(database, schema, name)
        if not tables:
            hint = suggest(name, (str(each.identifier) for each in session.list_relations(database, schema)))
            raise InvalidParams(f"There is no table named '{name}' in '{schema}'.{hint}", param="table")
        table = next((each for each in tables if each.relation.identifier == name), tables[0])
        columns = [{"name": column.name, "type": column.dtype} for column in table.columns]
        return {"columns": columns, "connector": {}, "access": "in_place", "skipped": []}


class SpecifyTask(RunTask):
    """`run`, with each write recorded in place of being done. One thread keeps the steps in a working order."""

    METHOD_NAME = "specify"
    lane = Lane.INTERACTIVE
    supports_async = False
    which = "run"

    def settings(self) -> RunSettings:
        self._steps: list[Json] = []
        self._results: list[NodeResult] = []
        return RunSettings(1, self.request.params["fail_fast"], step=self._build, hook_step=self._hook, writes=False)

    def plan(self, selected: Collection[str]) -> Plan:
        nodes = [self.project.manifest.resources[unique_id] for unique_id in sorted(selected)]
        compiler = Compiler(self.project, self.request.invocation("run", selected, selected))
        sound = [node for node in nodes if node.unique_id not in self.project.manifest.broken]
        with self.project.adapter.session(self.scope) as session:
            statements = ensure_schemas(map(self.project.relation, sound), compiler, session, dry_run=True)
            self._add_statements(None, statements, compiler, session)
        return super().plan(selected)

    def record_results(self, results: list[NodeResult], invocation: Invocation, elapsed: float) -> None:
        """A dry run leaves the target folder as it is."""

    def answer(self, results: list[NodeResult], invocation: Invocation, elapsed: float) -> Json:
        for result in results:
            if not (verdict := result.verdict).status.ok:
                kind = "skip" if verdict.status is Status.SKIPPED else "error"
                self._steps.append({"kind": kind, "unique_id": result.node.unique_id, "message": verdict.message})
        return {"steps": self._steps}

    def _build(self, result: NodeResult, compiler: Compiler, session: Session) -> Verdict:
        deployments: list[Json] = []
        outcome = deliver(result.node, compiler, session, dry_run=True, on_planned=deployments.append)
        self._add_statements(result.node.unique_id, outcome.statements, compiler, session)
        self._steps += [{**step, "unique_id": result.node.unique_id} for step in deployments]
        self._results.append(result)
        return Verdict(Status.SUCCESS)

    def _hook(self, names: Mapping[str, Any], result: NodeResult, compiler: Compiler, session: Session) -> Verdict:
        if names:  # The runner counts no schema as written to, since it was told that nothing is.
            schemas = [(each.node.database, each.node.schema) for each in self._results]
            names = {**end_hook_names(self._results, schemas, self.project.manifest), "results": names["results"]}
        recorder = RecordingSession(session)
        verdict = execute_hook(names, result, compiler, recorder)
        self._add_statements(result.node.unique_id, recorder.statements, compiler, session)
        return verdict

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
