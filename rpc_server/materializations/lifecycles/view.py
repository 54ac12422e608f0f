"""The lifecycles of views and materialized views."""

from __future__ import annotations

from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements import ViewChange
from rpc_server.errors import CompilationError
from rpc_server.materializations.lifecycles import steps
from rpc_server.materializations.lifecycles.job import Job
from rpc_server.materializations.lifecycles.replace import replace_with_view


def build(job: Job) -> None:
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


def build_materialized(job: Job) -> None:
    """As in dbt, a changed query takes effect only with a full refresh."""
    sql = job.compile()
    steps.begin(job)
    if job.existing and job.existing.is_materialized_view and not job.full_refresh:
        _follow_config(job)
        job.write_main(job.statements.refresh(job.target))
    else:
        replace_with_view(job, sql)
        steps.create_indexes(job)
    steps.apply_grants(job)
    steps.persist_docs(job)
    steps.end(job)


def _follow_config(job: Job) -> None:
    changes = job.statements.config_changes(job.session, job.target)
    policy = job.config.get("on_configuration_change") or "apply"
    if not changes or policy == "apply":
        job.write(changes)
    elif policy == "continue":
        job.warn("Its configuration has changed, and is not applied, since `on_configuration_change` is continue.")
    else:
        raise CompilationError(f"The configuration of {job.target} has changed, and `on_configuration_change` is fail.")
