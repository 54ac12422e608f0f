"""The lifecycle of materialized views, dynamic tables and streaming tables."""

from __future__ import annotations

from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements import Reconfiguration
from rpc_server.errors import CompilationError
from rpc_server.materializations.lifecycles import steps
from rpc_server.materializations.lifecycles.job import Job
from rpc_server.materializations.lifecycles.replace import replace_with_view


def build(job: Job) -> None:
    """Create the relation, or alter and refresh the one that is there."""
    sql = job.compile()
    steps.begin(job)
    stays = job.existing is not None and job.existing.type == job.target.type and not job.full_refresh
    changes = _allowed_changes(job, sql) if stays else Reconfiguration(rebuilds=True)
    if not changes.rebuilds:
        own = job.own_macro("refresh_materialized_view", job.target) if job.target.is_materialized_view else None
        job.write_main([*changes.statements, *(job.statements.refresh(job.target) if own is None else [own])])
    elif job.existing and "get_replace_sql" in job.overridden:
        job.replaced = True
        job.write_main(job.context.call_macro("get_replace_sql", job.existing, job.target, sql))
    else:
        replace_with_view(job, sql)
        if "get_create_materialized_view_as_sql" not in job.overridden:  # As in dbt, that macro makes the indexes.
            steps.create_indexes(job)
        steps.apply_metadata(job)
    steps.apply_grants(job)
    steps.persist_docs(job)
    steps.end(job)


def _allowed_changes(job: Job, sql: str) -> Reconfiguration:
    """Return what the existing relation needs, as far as `on_configuration_change` allows it."""
    changes = Reconfiguration()
    with if_readable(job.session):
        changes = _changes(job, sql)
    policy = job.config.get("on_configuration_change") or "apply"
    if policy == "apply" or not (changes.statements or changes.rebuilds):
        return changes
    found = f"The query or the configs of {job.target} have changed, and `on_configuration_change` is `{policy}`."
    if policy != "continue":
        raise CompilationError(found)
    job.warn(f"{found} The changes are not applied.")
    return Reconfiguration()


def _changes(job: Job, sql: str) -> Reconfiguration:
    target, call = job.target, job.context.call_macro
    if "get_alter_materialized_view_as_sql" not in job.overridden or not target.is_materialized_view:
        return job.statements.reconfiguration(job.session, target, sql)
    if not (found := call("get_materialized_view_configuration_changes", target, job.context.resolve("config"))):
        return Reconfiguration()
    alter = call("get_alter_materialized_view_as_sql", target, found, sql, target, job.backup_of(target), job.staging)
    return Reconfiguration([alter])
