"""Putting things right after a build that did not finish, be it this one, an earlier one or one of dbt's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rpc_server.cancellation import Scope
from rpc_server.errors import CompilationError, Error

if TYPE_CHECKING:
    from rpc_server.adapters import Relation, Session
    from rpc_server.materializations.lifecycles.job import Job

# How long the clean-up after a failure may take. It has its own deadline, since the task's may be what ended it.
UNDO_SECONDS = 60


@contextmanager
def recovering(job: Job) -> Iterator[None]:
    """Open the build's transaction on a clean state, and go back to that state after a failure.

    The model is compiled inside, so `is_incremental()` sees the truth, and a failure undoes what its macros wrote.
    """
    try:
        job.begin()
        job.existing = _recover(job, job.session)
        # For `is_incremental()`. What the task remembers may be from before another server's turn.
        name = job.target.database, str(job.target.schema), str(job.target.identifier)
        job.session.just_found[name] = [job.existing] if job.existing else []
        yield
    except BaseException:
        job.session.rollback()
        if not job.transactional and not job.dry_run:
            _undo(job)
        raise


def _undo(job: Job) -> None:
    try:
        with job.adapter.session(Scope(UNDO_SECONDS, part_of=job.session.scope), writes=job.session.writes) as session:
            job.statements.prepare(session)
            if job.unfinished:
                session.execute(job.statements.drop(job.target))
            _recover(job, session)
    except Error as error:
        job.warn(f"The failed build was not cleaned up, which the next run will do: {error.message}")
    job.adapter.memory(job.session.scope).forget_relations()


def _recover(job: Job, session: Session) -> Relation | None:
    """Clear away leftovers, and return the existing relation.

    A backup with no target beside it holds the only copy of the rows, so it gets its name back.
    """
    statements, target = job.statements, job.target
    staged = {each.identifier: each for each in (job.staging, statements.suffixed(target, "__dbt_tmp"))}
    existing, backup, *leftovers = _find(job, session, [target, job.backup_of(target), *staged.values()])
    for leftover in filter(None, (backup, *leftovers)):
        _refuse_if_declared(job, leftover)
        if session is job.session and (existing or leftover is not backup):
            job.warn(f"Dropping {leftover}. As in dbt, that name is taken for what an interrupted build left.")
    for leftover in filter(None, leftovers):
        session.execute(statements.drop(leftover))
    if backup and existing:
        session.execute(statements.drop_backup(backup, target))
    elif backup:
        existing = backup.incorporate(path=target.path)
        session.execute(statements.rename(backup, existing))
        job.warn(f"Restored {target} from the backup that an interrupted build left.")
    if job.transactional and (backup or any(leftovers)):
        session.commit()
        job.begin()
    return existing


def _refuse_if_declared(job: Job, relation: Relation) -> None:
    """Raise if a model, seed, snapshot or source of the project has this name: that is no leftover."""
    name = (str(relation.schema).lower(), str(relation.identifier).lower())
    for node in job.compiler.project.manifest.resources.values():
        if node.relation_name and (node.schema.lower(), node.alias.lower()) == name:
            raise CompilationError(
                f"{relation} belongs to {node.unique_id}, but a build of {job.target} uses that name and would "
                "drop it. Rename one of the two."
            )


def _find(job: Job, session: Session, wanted: list[Relation]) -> list[Relation | None]:
    """Return each relation as the warehouse has it, or None. They share a schema."""
    target, dialect = wanted[0], session.adapter.dialect

    def stored(name: str | None, quoted: bool) -> str:
        return dialect.relation_key(dialect.stored(str(name), quoted))

    policy = target.quote_policy
    home, names = (target.database, target.schema or ""), [str(each.name) for each in wanted]
    if not job.statements.lock(target):  # With no other server to leave one, a leftover is from before the run.
        memory = session.adapter.memory(session.scope)
        names[1:] = [name for name in names[1:] if memory.first_spellings(*home, name) != []]
    in_any_case = session.find_relations(*home, names)
    listed = {
        stored(relation.identifier, True): relation
        for relation in in_any_case
        if stored(relation.schema, True) == stored(target.schema, policy.schema)
    }
    found = [listed.get(stored(relation.identifier, policy.identifier)) for relation in wanted]
    alike = [relation for name, relation in listed.items() if name.lower() == str(target.name).lower()]
    if dialect.case_sensitive_relations and alike and not found[0]:
        raise CompilationError(
            f"{target} differs only in letter case from {alike[0]}, which exists. Drop or rename that one, so "
            "that it is clear which is meant."
        )
    return [
        match.incorporate(path=relation.path, quote_policy=policy) if match else None
        for relation, match in zip(wanted, found, strict=True)
    ]
