"""The snapshot lifecycle. A full refresh does not touch it: its history cannot be made again."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements.columns import SchemaChange, fields_of
from rpc_server.adapters.statements.snapshots import NEW, OLD, Snapshot, Strategy, snapshot_merge
from rpc_server.adapters.statements.strategies import DEST
from rpc_server.context.snapshotting import snapshot_for
from rpc_server.materializations.lifecycles import rehearsal, steps
from rpc_server.materializations.lifecycles.replace import QueryRows, replace_with_table

if TYPE_CHECKING:
    from rpc_server.adapters import Relation
    from rpc_server.materializations.lifecycles.job import Job

_WORKING_COLUMN = re.compile(r"(?i)dbt_change_type|dbt_unique_key(?:_\d+)?")


def build(job: Job) -> None:
    """Create a snapshot's table, or add to its history."""
    steps.refuse_unless_table(job, "snapshot")
    if rehearsal.is_needed(job):
        rehearsal.rehearse(job, lambda: _checked_query(job), "append_new_columns")
        return
    sql = job.compile()
    steps.begin(job)
    snapshot = snapshot_for(job.context)
    if job.existing is None:
        strategy = _strategy(job)
        first_rows = job.own_macro("build_snapshot_table", strategy, sql) or snapshot.first_rows(strategy, sql)
        replace_with_table(job, QueryRows(job, first_rows))
        steps.create_indexes(job)
        steps.apply_metadata(job)
        steps.add_constraints(job)
    else:
        _continue_history(job, snapshot, sql)
    steps.apply_grants(job)
    steps.persist_docs(job)
    steps.optimize(job)
    steps.end(job)


def _checked_query(job: Job) -> QueryRows:
    query = QueryRows(job, job.compile())
    _strategy(job)  # It checks the configs.
    return query


def _strategy(job: Job) -> Strategy:
    macro, model = job.context.call_macro("strategy_dispatch", job.config.get("strategy")), job.context.resolve("model")
    return macro(model, OLD, NEW, model["config"], job.existing is not None)


def _continue_history(job: Job, snapshot: Snapshot, sql: str) -> None:
    statements, target = job.statements, job.target
    strategy = _strategy(job)
    if job.compiler.invocation.sample:  # A row outside the sample is missing, but not deleted.
        strategy = {**strategy, "sees_all_rows": False}
    meta, history = snapshot.meta_columns(strategy), fields_of(job.session, target)
    snapshot.check_table(target, history, strategy)
    fields = [field for field in history if field.name.lower() not in map(str.lower, meta)]
    with if_readable(job.session):
        fields = fields_of(job.session, sql)
    _add_columns(job, SchemaChange(statements, history, fields))

    names = [field.name for field in fields]
    stored = {field.name.lower(): field.name for field in history}
    columns = [*names, *(stored[name.strip('"`').lower()] for name in meta)]
    if (changes := job.own_macro("build_snapshot_staging_table", strategy, sql, target)) is None:
        changes = job.intermediate
        QueryRows(job, snapshot.changes(strategy, sql, target, names, history)).create_temporary(changes)
    elif not job.dry_run:
        columns = _own_columns(job, changes)
    job.write_main(
        job.own_macro("snapshot_merge_sql", target, changes, list(map(job.adapter.quote, columns)))
        or snapshot_merge(
            statements, target, changes, columns, snapshot.scd_id, snapshot.valid_to, snapshot.is_open(DEST)
        )
    )
    if "post_snapshot" in job.overridden:
        job.context.call_macro("post_snapshot", changes)
    else:
        job.write(statements.discard(changes))


def _add_columns(job: Job, change: SchemaChange) -> None:
    if job.overridden.isdisjoint(("create_columns", "alter_column_type")):
        job.write(change.apply(job.session, job.target, "append_new_columns"))
    else:
        steps.widen(job, job.target, change)
        added = [job.adapter.Column.from_description(*field) for field in change.added]
        job.context.call_macro("create_columns", job.target, added)


def _own_columns(job: Job, changes: Relation) -> list[str]:
    """Return the columns to copy from a project's own table of changes, and add those that the snapshot lacks."""
    fields = [field for field in fields_of(job.session, changes) if not _WORKING_COLUMN.fullmatch(field.name)]
    _add_columns(job, SchemaChange(job.statements, fields_of(job.session, job.target), fields))
    return [field.name for field in fields]
