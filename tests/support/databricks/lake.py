"""A small project on Databricks that is built in the test's own process, one node at a time."""

import re

from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.config import Options
from rpc_server.context.invocation import Invocation
from rpc_server.manifest.loader import Loader
from rpc_server.materializations.build import materialize
from rpc_server.redaction import Secrets
from tests.support.server import write_files, write_project

_READ = re.compile(r"select|show|describe|set spark.databricks")


def rows_sql(*rows, names="id, name"):
    return f"select * from values {', '.join(map(repr, rows)).replace('None', 'null')} as t({names})"


class Lake:
    def __init__(self, folder, output):
        self.folder = folder
        self.schema = output["schema"]
        self.warnings = []
        write_project(folder, output=output)
        self._loader = Loader(Options(folder, folder), Secrets(), {})

    def close(self):
        self._loader.close()

    def write(self, files):
        write_files(self.folder, files)

    def connect_to(self, output):
        write_project(self.folder, output=output)

    def model(self, sql, **config):
        """Define the model `m`, and build it."""
        options = {key: config.pop(key) for key in ("full_refresh", "vars", "args", "scope") if key in config}
        self.write({"models/m.sql": f"{{{{ config({config!r}) }}}}\n{sql}"})
        return self.build("m", **options)

    def build(self, name, *, vars=None, scope=None, **options):
        project = self._loader.with_vars(self._loader.load(), vars)
        (node,) = (node for node in project.manifest.nodes.values() if node.name == name)
        invocation = Invocation(scope or Scope(), "run", log=lambda _, text: self.warnings.append(text), **options)
        with project.adapter.session(invocation.scope, writes=True) as session:
            return materialize(node, Compiler(project, invocation), session)

    def session(self):
        return self._loader.load().adapter.session(Scope(), writes=True)

    def query(self, sql):
        with self.session() as session:
            return session.execute(sql).rows

    def rows(self, name="m", columns="*"):
        return sorted(self.query(f"select {columns} from {name}"), key=repr)

    def relations(self):
        adapter = self._loader.load().adapter
        with adapter.session(Scope(), writes=True) as session:
            return {each.identifier: each.type for each in session.list_relations(adapter.database, self.schema)}

    def writes(self, bed):
        """The stand-in's record without reads, catalogs, schemas and backticks. This starts a new record."""
        short = (re.sub(rf"`\w+`\.`{self.schema}`\.|`", "", sql) for sql in bed.statements if not _READ.match(sql))
        bed.operations.clear()
        return list(short)


def starts(statements, *beginnings):
    """Assert that there are just these statements, in this order."""
    cut = [sql[: len(start)] for sql, start in zip(statements, beginnings, strict=False)]
    assert cut + statements[len(beginnings) :] == list(beginnings), "\n".join(statements)
