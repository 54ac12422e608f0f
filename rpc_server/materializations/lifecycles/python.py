"""Python models: the program that an engine runs, and the rows that it gives."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.statements import PythonProgram
from rpc_server.compiler import splice
from rpc_server.materializations.lifecycles.replace import Query, Rows
from rpc_server.materializations.lifecycles.steps import verify_contract

if TYPE_CHECKING:
    from rpc_server.adapters import Relation
    from rpc_server.materializations.lifecycles.job import Job

# It follows the model's own code, and is text because an engine may run it on another machine.
_DBT_OBJECT = '''

class dbtObj:
    """The `dbt` argument of the model."""

    facts = __import__("json").loads({facts!r})

    class Config:
        def __call__(self, **configs):
            """These were read when the model was parsed."""

        def get(self, key, default=None):
            value = dbtObj.facts["config"].get(key)
            return default if value is None else value

        def meta_get(self, key, default=None):
            return self.get("meta", {{}}).get(key, default)

    class This:
        def __init__(self):
            self.database, self.schema, self.identifier, self._name = dbtObj.facts["this"]

        def __repr__(self):
            return self._name

    def __init__(self, load):
        self._load = load
        self.config, self.this, self.is_incremental = self.Config(), self.This(), self.facts["is_incremental"]

    def ref(self, *names, v=None, version=None):
        return self._read("ref", [*names, f"v{{v or version}}"] if v or version else names)

    def source(self, *names):
        return self._read("source", names)

    def _read(self, function, names):
        relation = self.facts[function].get(".".join(names))
        if relation is None:
            raise LookupError(f"dbt.{{function}} was not called with {{list(names)}} as constants, so it is no parent.")
        return self._load(relation)
'''


def compile_rows(job: Job) -> Query | PythonRows:
    sql = job.compile()
    return PythonRows(job) if job.node.language == "python" else Query(job, sql)


class PythonRows(Rows):
    sql = None

    def __init__(self, job: Job) -> None:
        self._job = job
        facts = json.dumps(_facts(job), default=str)
        code, file = job.node.raw_code, job.node.original_file_path
        self._program = PythonProgram(code + _DBT_OBJECT.format(facts=facts), file, code.count("\n") + 1)

    def create(self, relation: Relation, *, replace: bool = False) -> None:
        job = self._job
        if not job.statements.model.has_contract:
            self._run(relation, temporary=False)
            return
        intermediate = job.statements.intermediate(job.target)
        self._run(intermediate, temporary=True)
        Query(job, f"select * from {intermediate}").create(relation, replace=replace)
        job.write(job.statements.drop(intermediate))

    def create_temporary(self, relation: Relation) -> None:
        self._run(relation, temporary=True)
        verify_contract(self._job, f"select * from {relation}")

    def _run(self, relation: Relation, *, temporary: bool) -> None:
        job = self._job
        if job.dry_run:
            job.write(f"-- run {self._program.file} to create {relation}")
        else:
            job.statements.run_python(job.session, self._program, relation, temporary=temporary)
            job.adapter.memory(job.session.scope).forget_relations()


def _facts(job: Job) -> dict[str, Any]:
    node, target, call = job.node, job.target, job.context.call_macro
    refs = {}
    for ref in node.refs:
        names = [ref.package, ref.name] if ref.package else [ref.name]
        key = ".".join([*names, f"v{ref.version}"] if ref.version else names)
        refs[key] = _name(job, call("ref", *names, v=ref.version))
    return {
        "ref": refs,
        "source": {".".join(source): _name(job, call("source", *source)) for source in node.sources},
        "config": node.config,
        "this": [target.database, target.schema, target.identifier, str(target)],
        "is_incremental": bool(call("is_incremental")),
    }


def _name(job: Job, relation: Any) -> str:
    """A project's own `ref` may give text. An ephemeral model is a query in brackets."""
    if isinstance(relation, str):
        return relation
    if relation.is_cte and (compiled := job.outcome.compiled):
        return f"({splice(f'select * from {relation}', [text for _, text in compiled.ctes])})"
    return relation.render()
