"""The incremental lifecycle."""

from __future__ import annotations

from rpc_server.materializations.lifecycles import rehearsal, steps
from rpc_server.materializations.lifecycles.job import Job
from rpc_server.materializations.lifecycles.merging import Merger
from rpc_server.materializations.lifecycles.microbatch import Batches
from rpc_server.materializations.lifecycles.python import compile_rows
from rpc_server.materializations.lifecycles.replace import replace_with_table


def build(job: Job) -> None:
    """Build an incremental model: whole at first or on a full refresh, and otherwise by its strategy."""
    merger = Merger(job)
    is_new = job.existing is None or not job.existing.is_table or job.full_refresh
    batched = merger.strategy == "microbatch"
    if rehearsal.is_needed(job):
        policy = "append_new_columns" if job.full_refresh else merger.on_schema_change
        rehearsal.rehearse(job, lambda: Batches(job, merger, is_new).first if batched else compile_rows(job), policy)
        return
    rows = Batches(job, merger, is_new) if batched else compile_rows(job)
    if is_new and not isinstance(rows, Batches):
        # As in dbt, post-hooks can tell a first build, though the table is there by then.
        job.context.names["is_incremental"] = lambda: False
    steps.begin(job)
    if is_new:
        replace_with_table(job, rows)
        steps.create_indexes(job)
        steps.apply_metadata(job)
        steps.add_constraints(job)
    elif isinstance(rows, Batches):
        rows.merge_into(job.target)
    else:
        merger.merge(rows, job.target)
    merger.clean_up()
    if not is_new:
        steps.apply_config_changes(job)
    steps.persist_docs(job)
    steps.apply_grants(job)
    steps.optimize(job)
    steps.end(job)
    if isinstance(rows, Batches):
        job.outcome.batch_results = {"successful": rows.windows, "failed": []}
