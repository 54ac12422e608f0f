"""The snapshot lifecycle. A full refresh does not touch it: its history cannot be made again."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements.base import DEST
from rpc_server.adapters.statements.columns import SchemaChange, fields_of
from rpc_server.adapters.statements.snapshots import NEW, OLD, Snapshot, Strategy
from rpc_server.context.materializing import snapshot_for
from rpc_server.errors import CompilationError
from rpc_server.materializations.lifecycles import rehearsal, steps
from rpc_server.materializations.lifecycles.replace import Query, replace_with_table

if TYPE_CHECKING:
    from rpc_server.materializations.lifecycles.job import Job


def build(job: Job) -> None:
    steps.refuse_unless_table(job, "snapshot")
    sql = job.compile()
    if rehearsal.is_needed(job):
        _strategy(job)  # It checks the configs.
        rehearsal.rehearse(job, Query(job, sql), "append_new_columns")
        return
    steps.begin(job)
    snapshot = snapshot_for(job.context)
    if job.existing is None:
        replace_with_table(job, Query(job, snapshot.first_rows(_strategy(job), sql)))
        steps.create_indexes(job)
        steps.apply_metadata(job)
        steps.add_constraints(job)
    else:
        _continue_history(job, snapshot, sql)
    steps.apply_grants(job)
    steps.persist_docs(job)
    steps.optimize(job)
    steps.end(job)


def _strategy(job: Job) -> Strategy:
    """Strategies are macros, as in dbt, so that a project can add its own and build on ours."""
    package, dot, name = str(job.config.get("strategy")).rpartition(".")
    macro = f"{package}{dot}snapshot_{name}_strategy"
    if job.context.find_macro(macro) is None:
        raise CompilationError(
            f"The snapshot strategy '{job.config.get('strategy')}' is not timestamp or check, "
            f"and the project has no macro '{macro}'."
        )
    model = job.context.resolve("model")
    return job.context.call_macro(macro, model, OLD, NEW, model["config"], job.existing is not None)


def _continue_history(job: Job, snapshot: Snapshot, sql: str) -> None:
    statements, target = job.statements, job.target
    strategy = _strategy(job)
    meta = snapshot.meta_columns(strategy)
    history = fields_of(job.session, target)
    if missing := [name for name in meta if name.strip('"`').lower() not in {f.name.lower() for f in history}]:
        raise CompilationError(
            f"{target} is not a snapshot table with these configs: it lacks the columns {', '.join(missing)}. "
            "Add or rename them, or correct `snapshot_meta_column_names` and `hard_deletes`."
        )
    fields = [field for field in history if field.name.lower() not in map(str.lower, meta)]
    with if_readable(job.session):
        fields = fields_of(job.session, sql)
    job.write(SchemaChange(statements, history, fields).apply(job.session, target, "append_new_columns"))

    if job.compiler.invocation.sample:  # A row outside the sample is missing, but not deleted.
        strategy = {**strategy, "sees_all_rows": False}
    changes, names = statements.intermediate(target), [field.name for field in fields]
    Query(job, snapshot.changes(strategy, sql, target, names, history)).create_temporary(changes)
    stored = {field.name.lower(): field.name for field in history}
    columns = [*names, *(stored[name.strip('"`').lower()] for name in meta)]
    is_open = snapshot.is_open(DEST)
    job.write_main(statements.snapshot_merge(target, changes, columns, snapshot.scd_id, snapshot.valid_to, is_open))
    job.write(statements.discard(changes))
