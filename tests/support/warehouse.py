"""A project and its warehouse, built in this process through `materialize`."""

import json
from graphlib import TopologicalSorter

from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.config import Options
from rpc_server.context.invocation import Invocation
from rpc_server.context.nodes import REFABLE
from rpc_server.manifest.loader import Loader
from rpc_server.materializations.build import ensure_schemas, materialize
from rpc_server.redaction import Secrets
from tests.support.server import write_files


class Warehouse:
    def __init__(self, root, output):
        self.root = root
        self.type = output["type"]
        self.logs = []
        if self.type == "duckdb":
            output = {**output, "path": str(root / output["path"])}
        self.write({"profiles.yml": json.dumps({"warehouse": {"target": "dev", "outputs": {"dev": output}}})})
        if not (root / "dbt_project.yml").exists():
            self.configure()
        self._loader = Loader(Options(project_dir=root, profiles_dir=root), Secrets(), {})
        self._held = None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self._held:
            self._held.close()
        self._loader.close()

    def write(self, files):
        write_files(self.root, files)

    def configure(self, **settings):
        self.write({"dbt_project.yml": json.dumps({"name": "warehouse", "profile": "warehouse", **settings})})

    def load(self, vars=None):
        project = self._loader.with_vars(self._loader.load(), vars)
        assert not project.manifest.diagnostics
        if self._held is None:  # Keeps DuckDB's file open between builds, as a run does.
            self._held = project.adapter.session(Scope(), writes=True)
            self._held.execute("select 1")
        return project

    def build(self, *names, vars=None, dry_run=False, scope=None, tamper=None, **options):
        """Build the named nodes, or all, parents first. `tamper` is given each node's session."""
        project, scope = self.load(vars), scope or Scope()
        compiler = Compiler(
            project, Invocation(scope, "build", log=lambda _, text, *event: self.logs.append(text), **options)
        )
        manifest = project.manifest
        nodes = [manifest.resources[each] for each in TopologicalSorter(manifest.parents).static_order()]
        nodes = [
            n for n in nodes if n.resource_type in REFABLE and not n.is_ephemeral and n.name in (names or [n.name])
        ]
        with project.adapter.session(scope, writes=not dry_run) as session:
            ensure_schemas(map(project.relation, nodes), compiler, session, dry_run=dry_run)
        outcomes = {}
        for node in nodes:
            with project.adapter.session(scope, writes=not dry_run) as session:
                if tamper:
                    tamper(session)
                outcomes[node.name] = materialize(node, compiler, session, dry_run=dry_run)
        return outcomes

    def model(self, sql, name="m", **options):
        self.write({f"models/{name}.sql": sql})
        return self.build(name, **options)[name]

    def rows(self, sql):
        with self.load().adapter.session(Scope(), writes=True) as session:
            return [tuple(row) for row in session.execute(sql).rows]

    def contents(self):
        """Each relation's kind, comment, columns (name, type, comment) and sorted rows."""
        adapter = self.load().adapter
        with adapter.session(Scope(), writes=True) as session:
            return {
                table.relation.identifier: {
                    "kind": table.relation.type,
                    "comment": table.comment or None,
                    "columns": [(column.name, column.dtype, column.comment or None) for column in table.columns],
                    "rows": sorted(map(tuple, session.execute(f"select * from {table.relation}").rows), key=repr),
                }
                for table in session.catalog(adapter.database, adapter.schema)
            }

    def types(self, name):
        return {column: type_.lower() for column, type_, _ in self.contents()[name]["columns"]}
