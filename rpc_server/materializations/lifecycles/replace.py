"""Putting a new table or view in the place of whatever has its name, so that a failure leaves the old one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from rpc_server.adapters.statements import Replace
from rpc_server.adapters.statements.columns import check_contract, fields_of
from rpc_server.materializations.lifecycles import overrides
from rpc_server.materializations.lifecycles.recovery import BACKUP_SUFFIX

if TYPE_CHECKING:
    from rpc_server.adapters import Relation
    from rpc_server.materializations.lifecycles.job import Job


class Rows(ABC):
    """What a new table is made of."""

    # Whether `create` is a single step that either replaces the old table whole or leaves it alone.
    atomic = True
    # Whether `create` can be told to replace.
    replaces = True

    @abstractmethod
    def create(self, relation: Relation, *, replace: bool = False) -> None: ...


class Query(Rows):
    def __init__(self, job: Job, sql: str) -> None:
        self.job = job
        self.sql = sql
        self.replaces = overrides.CREATE_TABLE.isdisjoint(job.overridden)

    def create(self, relation: Relation, *, replace: bool = False) -> None:
        job = self.job
        if not self.replaces:
            job.write_main(job.context.call_macro("get_create_table_as_sql", False, relation, self.sql))
            return
        self._check()
        job.write_main(job.statements.create_model_table(relation, self.sql, replace=replace))

    def create_temporary(self, relation: Relation) -> None:
        job = self.job
        if not self.replaces:
            job.write_main(job.context.call_macro("get_create_table_as_sql", True, relation, self.sql))
            return
        self._check()
        job.write_main(job.statements.create_table_as(relation, self.sql, temporary=True))

    def _check(self) -> None:
        if self.job.statements.model.has_contract:
            with self.job.if_readable():
                check_contract(self.job.statements, self.job.session, self.sql)


def replace_with_table(job: Job, rows: Rows) -> None:
    statements = job.statements
    mode = statements.replace_mode(job.existing, job.target)
    if mode is Replace.IN_PLACE and not rows.atomic and not job.transactional:
        mode = Replace.COPY
    if mode is not Replace.SWAP and not rows.replaces and job.existing:
        mode = Replace.SWAP
    job.owes_constraints = mode is not Replace.SWAP
    if mode is Replace.IN_PLACE:
        rows.create(job.target, replace=_make_way(job))
        return
    staging = statements.suffixed(job.target, statements.staging_suffix)
    if mode is Replace.SWAP and statements.declares_before_loading and _is_incremental_query(job, rows):
        assert isinstance(rows, Query)
        _declare_and_load(job, staging, rows)
    else:
        rows.create(staging)
        job.write(statements.add_constraints(staging))
    if mode is Replace.SWAP:
        _swap(job, staging)
    else:
        job.write(statements.create_model_table(job.target, f"select * from {staging}", replace=_make_way(job)))
        job.write(statements.drop(staging))


def replace_with_view(job: Job, sql: str) -> None:
    statements = job.statements
    own_macro = job.target.is_view and not overrides.CREATE_VIEW.isdisjoint(job.overridden)

    def create(relation: Relation, replace: bool) -> None:
        if own_macro:
            job.write_main(job.context.call_macro("get_create_view_as_sql", relation, sql))
        else:
            job.write_main(statements.create_view_as(relation, sql, replace=replace))

    if statements.replace_mode(job.existing, job.target) is Replace.IN_PLACE and not (own_macro and job.existing):
        create(job.target, _make_way(job))
    else:
        create(staging := statements.suffixed(job.target, statements.staging_suffix), False)
        _swap(job, staging)


def _is_incremental_query(job: Job, rows: Rows) -> bool:
    return job.node.materialized == "incremental" and type(rows) is Query and rows.replaces


def _declare_and_load(job: Job, staging: Relation, rows: Query) -> None:
    """Constraints, tags and properties are in force before the first row goes in."""
    statements = job.statements
    intermediate = statements.intermediate(job.target)
    rows.create_temporary(intermediate)
    fields = []
    with job.if_readable():
        fields = fields_of(job.session, rows.sql if job.dry_run else intermediate)
    job.write(statements.create_table(staging, [f"{job.adapter.quote(name)} {type_}" for name, type_ in fields]))
    job.write(statements.add_constraints(staging))
    job.write(statements.apply_metadata(staging))
    job.write_main(
        statements.insert_select(staging, statements.names(f.name for f in fields) or "*", str(intermediate))
    )
    job.write(statements.drop(intermediate))


def _make_way(job: Job) -> bool:
    """Drop what cannot be replaced. True if something is left for `create or replace`."""
    if job.existing is None:
        return False
    job.write(job.statements.release(job.session, job.existing))
    if job.statements.can_replace(job.existing, job.target):
        return True
    job.write(job.statements.drop(job.existing))
    return False


def _swap(job: Job, staging: Relation) -> None:
    statements, existing = job.statements, job.existing
    backup = None
    if existing and statements.swaps_by_backup:
        backup = statements.suffixed(existing, BACKUP_SUFFIX)
        job.write(statements.rename(existing, backup))
    elif existing:
        job.write([*statements.release(job.session, existing), statements.drop(existing)])
    job.write(statements.rename(staging, job.target))
    job.backup = backup
    if not job.transactional:
        job.commit()
