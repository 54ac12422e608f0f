"""Documents and small outside systems for the tests of data sources."""

import json
import sqlite3
from contextlib import closing

from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.context.invocation import Invocation
from tests.support.project import Loaded
from tests.support.server import DUCKDB


def document(kind, name, **spec):
    header = f"apiVersion: hoptimator.linkedin.com/v1alpha1\nkind: {kind}\nmetadata:\n  name: {name}\nspec:\n"
    return "---\n" + header + "".join(f"  {key}: {json.dumps(value)}\n" for key, value in spec.items())


def database(name, url, **spec):
    return document("Database", name, url=url, **spec)


def template(name, **spec):
    return document("TableTemplate", name, **spec)


def sqlite_file(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


class OutsidePostgres:
    """A database of its own in the test cluster."""

    def __init__(self, cluster, script=""):
        self._cluster = cluster
        self.name = cluster.create_database()["dbname"]
        self.url = f"postgresql://{cluster.user}:{cluster.password}@{cluster.host}:{cluster.port}/{self.name}"
        self.run(script)

    def run(self, sql):
        with self._cluster.connect(self.name) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None


def target_output(request, kind):
    """A profile's output for a new and empty warehouse of this kind."""
    if kind == "duckdb":
        return DUCKDB
    return request.getfixturevalue(f"{kind}_output")


class Shop(Loaded):
    """A project in this process, whose SQL also runs."""

    def run(self, text, scope=None, limit=None, hints=None):
        invocation = Invocation(scope or Scope(), args={"hints": hints})
        compiler = Compiler(self.project, invocation)
        with self.project.adapter.session(invocation.scope, writes=True) as session:
            return session.execute(compiler.compile(compiler.request_node(text), session).sql, limit=limit)

    def rows(self, text, **options):
        return [tuple(row) for row in self.run(text, **options).rows]

    def table(self, schema, name, **options):
        """The column types by name, and the rows."""
        result = self.run(f"select * from {{{{ source({schema!r}, {name!r}) }}}}", **options)
        return dict(zip(result.column_names, result.column_types, strict=True)), [tuple(row) for row in result.rows]
