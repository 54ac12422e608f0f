"""Putting a new table or view in the place of whatever has its name, so that a failure leaves the old one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements import Replace
from rpc_server.adapters.statements.columns import fields_of
from rpc_server.materializations.lifecycles.steps import refuse_lost_policies, verify_contract

if TYPE_CHECKING:
    from rpc_server.adapters import Relation
    from rpc_server.materializations.lifecycles.job import Job

_CREATING_MACROS = {"view": "get_create_view_as_sql", "materialized_view": "get_create_materialized_view_as_sql"}


class Rows(ABC):
    """What a new table is made of."""

    # Whether `create` is a single step that either replaces the old table whole or leaves it alone.
    atomic = True
    # Whether `create` can be told to replace.
    replaces = True

    @abstractmethod
    def create(self, relation: Relation, *, replace: bool = False) -> None: ...


class QueryRows(Rows):
    """The rows of a SQL query."""

    def __init__(self, job: Job, sql: str) -> None:
        self._job = job
        self.sql = sql
        self.replaces = "get_create_table_as_sql" not in job.overridden

    def create(self, relation: Relation, *, replace: bool = False) -> None:
        job = self._job
        if self.replaces:
            verify_contract(job, self.sql)
            job.write_main(job.statements.create_model_table(relation, self.sql, replace=replace))
        else:
            job.write_main(job.context.call_macro("get_create_table_as_sql", False, relation, self.sql))

    def create_temporary(self, relation: Relation) -> None:
        job = self._job
        if self.replaces:
            verify_contract(job, self.sql)
            job.write_main(job.statements.create_table_as(relation, self.sql, temporary=True))
        else:
            job.write_main(job.context.call_macro("get_create_table_as_sql", True, relation, self.sql))


def replace_with_table(job: Job, rows: Rows) -> None:
    """Build the target as a table of these rows: in place, by a swap or by a copy, as the engine allows."""
    refuse_lost_policies(job)
    statements, job.replaced = job.statements, True
    mode = statements.replace_mode(job.existing, job.target)
    if mode is Replace.IN_PLACE and not rows.atomic and not job.transactional:
        mode = Replace.COPY
    if mode is not Replace.SWAP and not rows.replaces and _is_in_macros_way(job):
        mode = Replace.SWAP
    job.owes_constraints = mode is not Replace.SWAP
    if mode is Replace.IN_PLACE:
        rows.create(job.target, replace=_make_way(job))
        return
    staging = job.staging
    declares = statements.declares_before_loading and job.node.materialized == "incremental"
    if mode is Replace.SWAP and declares and isinstance(rows, QueryRows) and rows.replaces:
        _declare_and_load(job, staging, rows)
    else:
        rows.create(staging)
        job.write(statements.add_constraints(staging))
    if mode is Replace.SWAP:
        _swap(job, staging)
    else:
        _copy(job, staging)


def replace_with_view(job: Job, sql: str) -> None:
    """Put a view, or a relation that refreshes itself, in the target's place."""
    refuse_lost_policies(job)
    statements, job.replaced = job.statements, True
    own_macro = (macro := _CREATING_MACROS.get(str(job.target.type), "")) in job.overridden

    def create(relation: Relation, replace: bool) -> None:
        if own_macro:
            job.write_main(job.context.call_macro(macro, relation, sql))
        elif relation.is_view:
            job.write_main(statements.create_view_as(relation, sql, replace=replace))
        else:
            job.write_main(statements.create_self_refreshing(relation, sql, replace=replace))

    in_place = statements.replace_mode(job.existing, job.target) is Replace.IN_PLACE
    if in_place and not (own_macro and _is_in_macros_way(job)):
        create(job.target, _make_way(job))
    elif not job.transactional and not job.target.can_be_renamed:
        if job.existing and not statements.can_set_aside(job.existing):
            with if_readable(job.session):
                statements.check_query(job.session, sql)
        set_aside(job, partial(create, job.target, False))
    else:
        create(staging := job.staging, False)
        _swap(job, staging)


def _is_in_macros_way(job: Job) -> bool:
    """Return whether a project's own `create` macro would fail on what has the target's name."""
    return job.existing is not None and not job.statements.replaces_atomically


def _declare_and_load(job: Job, staging: Relation, rows: QueryRows) -> None:
    """Create the table empty and then fill it, so that constraints, tags and properties hold from the first row."""
    statements = job.statements
    intermediate = job.intermediate
    rows.create_temporary(intermediate)
    fields = []
    with if_readable(job.session):
        fields = fields_of(job.session, rows.sql if job.dry_run else intermediate)
    job.write(statements.create_table(staging, [f"{job.adapter.quote(name)} {type_}" for name, type_ in fields]))
    job.write(statements.add_constraints(staging))
    job.write(statements.apply_metadata(staging))
    job.owes_metadata = False
    job.write_main(
        statements.insert_select(staging, statements.names(f.name for f in fields) or "*", str(intermediate))
    )
    job.write(statements.discard(intermediate))


def _copy(job: Job, staging: Relation) -> None:
    """Copy the staging table to the target.

    With no transaction and no `create or replace`, whole rows wait under the backup's name, where recovery looks.
    """
    statements, existing = job.statements, job.existing
    leftovers, replace = [staging], False
    if job.transactional or existing is None or statements.can_replace(existing, job.target):
        replace = _make_way(job)
    elif statements.can_set_aside(existing):
        leftovers.append(backup := job.backup_of(existing))
        job.rename(existing, backup)
    else:
        leftovers = [backup := job.backup_of(job.target)]
        job.write([statements.rename(staging, backup), statements.drop(existing)])
    job.write(statements.create_model_table(job.target, f"select * from {leftovers[0]}", replace=replace))
    job.write(map(statements.drop, leftovers))


def _make_way(job: Job) -> bool:
    """Drop what cannot be replaced. True if something is left for `create or replace`."""
    if job.existing is None:
        return False
    job.write(job.statements.release(job.session, job.existing))
    if job.statements.can_replace(job.existing, job.target):
        return True
    job.drop(job.existing)
    return False


def _swap(job: Job, staging: Relation) -> None:
    set_aside(job, lambda: job.rename(staging, job.target))


def set_aside(job: Job, put_in_place: Callable[[], None]) -> None:
    """Keep the old relation as a backup until the new one has its name."""
    statements, existing = job.statements, job.existing
    backup = None
    if existing and statements.swaps_by_backup and (job.transactional or statements.can_set_aside(existing)):
        backup = job.backup_of(existing)
        job.rename(existing, backup)
    elif existing:
        job.write(statements.release(job.session, existing))
        job.drop(existing)
    put_in_place()
    job.backup = backup
    if not job.transactional:
        job.commit()
