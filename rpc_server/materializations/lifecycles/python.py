"""Python models: the program that an engine runs, and the rows that it gives."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rpc_server.adapters.statements import PythonProgram
from rpc_server.compiler import python_postscript
from rpc_server.materializations.lifecycles.replace import QueryRows, Rows
from rpc_server.materializations.lifecycles.steps import verify_contract

if TYPE_CHECKING:
    from rpc_server.adapters import Relation
    from rpc_server.materializations.lifecycles.job import Job


def compile_rows(job: Job) -> QueryRows | PythonRows:
    sql = job.compile()
    return PythonRows(job) if job.node.language == "python" else QueryRows(job, sql)


class PythonRows(Rows):
    """The rows of the data frame that a Python model returns."""

    sql = None

    def __init__(self, job: Job) -> None:
        self._job = job
        postscript = python_postscript(job.context, job.node, job.outcome.compiled.ctes if job.outcome.compiled else [])
        code, file = job.node.raw_code, job.node.original_file_path
        self._program = PythonProgram(code + postscript, file, code.count("\n") + 1)

    def create(self, relation: Relation, *, replace: bool = False) -> None:
        job = self._job
        if not job.statements.model.has_contract:
            self._run(relation, temporary=False)
            return
        intermediate = job.intermediate
        self._run(intermediate, temporary=True)
        QueryRows(job, f"select * from {intermediate}").create(relation, replace=replace)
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
