"""The view lifecycle."""

from __future__ import annotations

from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements import ViewChange
from rpc_server.errors import CompilationError
from rpc_server.materializations.lifecycles import steps
from rpc_server.materializations.lifecycles.job import Job
from rpc_server.materializations.lifecycles.replace import replace_with_view


def build(job: Job) -> None:
    """Build a model as a view, altering the existing one where the config asks for that."""
    if job.existing and job.existing.is_table and not (job.statements.views_replace_tables or job.full_refresh):
        raise CompilationError(f"{job.target} is a table. A full refresh drops it and puts the view in its place.")
    sql = job.compile()
    steps.begin(job)
    steps.verify_contract(job, sql)
    change = _change(job, sql)
    if change is ViewChange.REPLACE:
        replace_with_view(job, sql)
        steps.apply_metadata(job)
    elif change is ViewChange.ALTER:
        job.write_main(job.statements.alter_view(job.session, job.target, sql))
    steps.apply_grants(job)
    steps.persist_docs(job)
    steps.end(job)


def _change(job: Job, sql: str) -> ViewChange:
    via_alter = job.config.get("update_via_alter") or job.config.get("view_update_via_alter")
    if via_alter and job.existing and job.existing.is_view and not job.full_refresh:
        with if_readable(job.session):
            return job.statements.view_change(job.session, job.existing, sql)
    return ViewChange.REPLACE
