"""An `empty` run of an incremental model or a snapshot whose table has rows. The rows stay as they are.

With its inputs cut to nothing, the real lifecycle would take every row for deleted: in a strategy, in a snapshot's
`hard_deletes`, or in a hook that compares the table with an input.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING

from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements.columns import SchemaChange, fields_of
from rpc_server.materializations.lifecycles import steps

if TYPE_CHECKING:
    from rpc_server.materializations.lifecycles.job import Job
    from rpc_server.materializations.lifecycles.python import PythonRows
    from rpc_server.materializations.lifecycles.replace import QueryRows


def is_needed(job: Job) -> bool:
    """Ask before the model is compiled, since its template may delete the rows."""
    if not (job.compiler.invocation.empty and job.existing and job.existing.is_table):
        return False
    return bool(job.session.execute(f"select 1 from {job.existing} limit 1").rows)


def rehearse(job: Job, compile_rows: Callable[[], QueryRows | PythonRows], on_schema_change: str) -> None:
    """Check that the query runs, and undo that. Then add its new columns, which the models downstream may read."""
    statements, session = job.statements, job.session
    change = None
    with session.undoing() if job.transactional else nullcontext():
        with nullcontext() if job.transactional else session.withholding():
            rows = compile_rows()
        steps.begin_undoably(job)
        rows.create_temporary(intermediate := job.intermediate)
        with if_readable(session):
            change = SchemaChange(statements, fields_of(session, job.target), fields_of(session, intermediate))
        job.write(statements.discard(intermediate))
    job.begin()
    if change and on_schema_change != "ignore":
        job.write(change.apply(session, job.target, "fail" if on_schema_change == "fail" else "append_new_columns"))
    job.commit()
    job.outcome.message, job.outcome.code, job.outcome.rows_affected = "OK, rows kept", None, 0
    if job.full_refresh and job.node.resource_type == "model":
        job.warn("It is not refreshed, since `empty` never removes the rows of an incremental model.")
