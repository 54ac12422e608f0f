"""The lifecycle of materialized views, dynamic tables and streaming tables."""

from __future__ import annotations

from collections.abc import Sequence

from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements import Reconfiguration
from rpc_server.errors import CompilationError
from rpc_server.materializations.lifecycles import steps
from rpc_server.materializations.lifecycles.job import Job
from rpc_server.materializations.lifecycles.replace import replace_with_view


def build(job: Job) -> None:
    sql = job.compile()
    steps.begin(job)
    stays = job.existing is not None and job.existing.type == job.target.type and not job.full_refresh
    changes = _allowed_changes(job, sql) if stays else Reconfiguration(rebuilds=True)
    if changes.rebuilds:
        replace_with_view(job, sql)
        steps.create_indexes(job)
        steps.apply_metadata(job)
    else:
        job.write_main([*changes.statements, *_refresh(job)])
    steps.apply_grants(job)
    steps.persist_docs(job)
    steps.end(job)


def _allowed_changes(job: Job, sql: str) -> Reconfiguration:
    """Return what the existing relation needs, as far as `on_configuration_change` allows it."""
    changes = Reconfiguration()
    with if_readable(job.session):
        changes = job.statements.reconfiguration(job.session, job.target, sql)
    policy = job.config.get("on_configuration_change") or "apply"
    if policy == "apply" or not (changes.statements or changes.rebuilds):
        return changes
    found = f"The query or the configs of {job.target} have changed, and `on_configuration_change` is `{policy}`."
    if policy != "continue":
        raise CompilationError(found)
    job.warn(f"{found} The changes are not applied.")
    return Reconfiguration()


def _refresh(job: Job) -> Sequence[str]:
    if "refresh_materialized_view" in job.overridden and job.target.is_materialized_view:
        return [job.context.call_macro("refresh_materialized_view", job.target)]
    return job.statements.refresh(job.target)
