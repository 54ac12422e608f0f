"""Building one model, seed or snapshot."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING

import msgspec

from rpc_server.adapters.recording import RecordingSession
from rpc_server.adapters.statements.model import SELF_REFRESHING
from rpc_server.context.overrides import refuse_unused
from rpc_server.errors import CompilationError, Error, suggest
from rpc_server.materializations.lifecycles import (
    clone,
    custom,
    external,
    function,
    incremental,
    rehearsal,
    seed,
    self_refreshing,
    snapshot,
    table,
    view,
)
from rpc_server.materializations.lifecycles.job import BuildOutcome, Job
from rpc_server.materializations.lifecycles.recovery import recovering
from rpc_server.materializations.lifecycles.replace import QueryRows, replace_with_table, replace_with_view
from rpc_server.materializations.pointer import pointer_to

if TYPE_CHECKING:
    from rpc_server.adapters import Relation, Session
    from rpc_server.compiler import Compiled, Compiler
    from rpc_server.context.nodes import Node

__all__ = ["BuildOutcome", "ensure_schemas", "materialize", "replace_table", "run_hook"]

LIFECYCLES: Mapping[str, Callable[[Job], None]] = {
    "seed": seed.build,
    "table": table.build,
    "view": view.build,
    "incremental": incremental.build,
    "external": external.build,
    "snapshot": snapshot.build,
    "clone": clone.build,
    **dict.fromkeys(SELF_REFRESHING, self_refreshing.build),
}
# These add to what earlier builds left, so two builds at once would add the same rows twice.
KEEPS_ROWS = ("incremental", "snapshot")


class _Hook(msgspec.Struct):
    sql: str


def materialize(
    node: Node,
    compiler: Compiler,
    session: Session,
    *,
    dry_run: bool = False,
    on_compiled: Callable[[Compiled], object] | None = None,
) -> BuildOutcome:
    """Compile and build a node, hooks included. A dry run takes the same path, and records what it would write.

    `on_compiled` is called with the node's SQL before that is used, and again for each later microbatch.
    """
    recorder = RecordingSession(session) if dry_run else None
    job = Job(node, compiler, recorder or session)
    job.on_compiled = on_compiled
    try:
        pointer = pointer_to(node, compiler)
        _build(job)
        if pointer:
            _build(Job(pointer, compiler, job.session))
    except Error as error:
        error.at(node.original_file_path)
        raise
    finally:
        job.save_run_file()
    job.outcome.statements = recorder.statements if recorder else []
    return job.outcome


def _build(job: Job) -> None:
    if (macro := job.compiler.materialization(job.node.materialized)) and not _is_rehearsed(job):
        with job.guarded():
            custom.build(job, macro, _build_built_in)
    else:
        _build_built_in(job, job.node.materialized)


def _is_rehearsed(job: Job) -> bool:
    """Whether `empty` meets rows that must stay, which a project's own lifecycle would not know to keep."""
    if not (job.compiler.invocation.empty and job.node.materialized in KEEPS_ROWS):
        return False
    job.existing = job.session.get_relation(job.target.database, str(job.target.schema), str(job.target.identifier))
    return rehearsal.is_needed(job)


def _build_built_in(job: Job, name: str) -> None:
    if job.node.resource_type == "function":
        refuse_unused(job.context, "function", "sql")
        job.statements.prepare(job.session)
        function.build(job)
        return
    adapter, available = job.adapter, job.statements.materializations
    if name not in available and not (name == "clone" and job.compiler.invocation.which == "clone"):
        raise CompilationError(
            f"The materialization '{name}' is not supported on {adapter.type}, and the project does not define it."
            + suggest(name, available)
        )
    language = job.node.language
    if language != "sql" and (
        language not in job.statements.languages or name not in ("table", "incremental", "external")
    ):
        raise CompilationError(f"A {language} model cannot be materialized as {name} on {adapter.type}.")
    if (limit := adapter.dialect.max_identifier_length) and len(job.node.alias.encode()) > limit:
        raise CompilationError(
            f"The name '{job.node.alias}' is longer than the {limit} bytes that {adapter.type} keeps."
        )
    refuse_unused(job.context, name, language)
    job.statements.prepare(job.session)
    if job.statements.session_macro:
        job.context.call_macro(job.statements.session_macro)
    with job.guarded() if name in KEEPS_ROWS else nullcontext(), recovering(job):
        LIFECYCLES[name](job)


def replace_table(
    node: Node, relation: Relation, sql: str, compiler: Compiler, session: Session, *, kind: str = "table"
) -> None:
    """Put a table or a view of `sql` in the place of `relation`, as safely as a model is."""
    job = Job(node, compiler, session, relation, kind)
    with recovering(job):
        if kind == "view":
            replace_with_view(job, sql)
        else:
            replace_with_table(job, QueryRows(job, sql))
        job.commit()


def ensure_schemas(
    relations: Iterable[Relation], compiler: Compiler, session: Session, *, dry_run: bool = False
) -> list[str]:
    """Create the schemas that are missing, before threads can race to. A dry run gives the statements instead."""
    recorder = RecordingSession(session) if dry_run else None
    schemas = {(relation.database, relation.schema): relation for relation in relations}
    existing = {database: session.list_schemas(database) for database in {database for database, _ in schemas}}
    context, dialect = compiler.context(None, recorder or session), session.adapter.dialect
    for (database, schema), relation in schemas.items():
        stored = dialect.stored(schema or "", relation.quote_policy.schema)
        if dialect.relation_key(stored) not in map(dialect.relation_key, existing[database]):
            context.call_macro("create_schema", relation.without_identifier())
            session.commit()
    return recorder.statements if recorder else []


def run_hook(sql: str, session: Session) -> BuildOutcome:
    """Run one rendered on-run-start or on-run-end hook, and keep what it and its macros wrote."""
    outcome = BuildOutcome()
    with suppress(msgspec.DecodeError):  # `before_begin` and `after_commit` render to JSON.
        sql = msgspec.json.decode(sql, type=_Hook).sql
    if sql.strip():
        outcome.take(session.execute_for_template(sql, fetch=False))
    session.commit()
    return outcome
