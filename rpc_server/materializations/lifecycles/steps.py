"""The steps before and after the rows: hooks, indexes, grants, comments and the like."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements import upkeep
from rpc_server.adapters.statements.columns import SchemaChange, check_contract, fields_of
from rpc_server.errors import CompilationError, DatabaseError, Error

if TYPE_CHECKING:
    from rpc_server.adapters import Relation
    from rpc_server.materializations.lifecycles.job import Job


def begin(job: Job) -> None:
    """Run the pre-hooks outside the transaction, then those inside it, then the SQL header."""
    if _has_hooks_outside(job, "pre-hook"):
        job.session.commit()  # As in dbt, this keeps what the model's macros wrote while it was compiled.
        _run_hooks(job, "pre-hook", inside=False)
        job.session.commit()
    if not job.session.in_transaction:
        job.begin()
    _run_hooks(job, "pre-hook", inside=True)
    send_header(job)


def begin_undoably(job: Job) -> None:
    """Begin the build as `begin` does, but with only those hooks that a rollback undoes."""
    if job.transactional:
        job.session.begin()
        _run_hooks(job, "pre-hook", inside=True)
    send_header(job)


def send_header(job: Job) -> None:
    if (header := job.config.get("sql_header")) and header.strip() and not job.statements.header_in_each_statement:
        job.write(header)


def end(job: Job) -> None:
    """Run the post-hooks inside the transaction, commit, then run those outside it."""
    _run_hooks(job, "post-hook", inside=True)
    job.commit()
    if _has_hooks_outside(job, "post-hook"):
        _run_hooks(job, "post-hook", inside=False)
        job.session.commit()


def _has_hooks_outside(job: Job, key: str) -> bool:
    hooks = job.config.get(key) or []
    return "run_hooks" in job.overridden or not all(hook.get("transaction", True) for hook in hooks)


def _run_hooks(job: Job, key: str, *, inside: bool) -> None:
    if "run_hooks" in job.overridden:
        job.context.call_macro("run_hooks", job.context.resolve(f"{key.replace('-', '_')}s"), inside_transaction=inside)
    else:
        for hook in job.config.get(key) or []:
            if hook.get("transaction", True) == inside:
                _run_hook(job, key, hook["sql"])


def _run_hook(job: Job, key: str, template: str) -> None:
    try:
        if sql := job.context.render(template).strip():
            job.write(sql)
    except Error as error:
        if error.file is None:  # The line is the hook's, and means nothing in the model's file.
            error.line = error.column = None
        error.message = f"{error.message}\nIn the {key}: {template.strip()[:200]}"
        raise


def refuse_unless_table(job: Job, what: str) -> None:
    """Raise if the target is not a table. As in dbt, a seed or a snapshot does not take the place of a view."""
    if job.existing and not job.existing.is_table:
        kind = job.statements.kind(job.existing)
        raise CompilationError(f"Cannot {what} to {job.target}: it is a {kind}. Drop it, or rename the {what}.")


def refuse_lost_policies(job: Job) -> None:
    """Raise if replacing the table would remove a row access policy that no post-hook creates again."""
    if job.existing is None or not (policies := job.statements.policies_lost(job.existing)):
        return
    with job.adapter.session(job.session.scope) as reader:  # It only notes what the hooks' macros would write.
        context = job.compiler.context(job.node, reader)
        sent = [context.render(hook["sql"]) for hook in job.config.get("post-hook") or []]
        words = set(re.findall(r"\w+", "\n".join([*sent, *reader.left_out]).lower()))
    if lost := [name for name in policies if name.lower() not in words]:
        raise CompilationError(
            f"Replacing {job.existing} would remove its row access policy '{lost[0]}', and show every row to every "
            "reader. Create the policy in a post-hook of the model, or drop it first."
        )


def verify_contract(job: Job, sql: str) -> None:
    if job.statements.model.has_contract:
        with if_readable(job.session):
            if "get_assert_columns_equivalent" in job.overridden:
                job.context.call_macro("get_assert_columns_equivalent", sql)
            else:
                check_contract(job.statements, job.session, sql)


def refuse_broken_views(job: Job) -> None:
    """Raise if a change to the table's columns has broken a view, unless this run is going to build that view again."""
    if job.dry_run or not (views := job.statements.unchecked_views(job.session, job.target)):
        return
    nodes = job.compiler.project.manifest.resources
    rebuilt = {(nodes[each].schema.lower(), nodes[each].alias.lower()) for each in job.compiler.invocation.selected}
    for view in views:
        if (str(view.schema).lower(), str(view.identifier).lower()) in rebuilt or not _was_readable(job, view):
            continue
        try:
            fields_of(job.session, view)
        except DatabaseError as error:
            raise CompilationError(
                f"Changing the columns of {job.target} would break the view {view}, so nothing was changed. "
                f"Change or drop that view first, or use a full refresh. {error.message.splitlines()[0]}"
            ) from None


def _was_readable(job: Job, view: Relation) -> bool:
    """Return whether the view worked before this build, which another session does not see yet."""
    with job.adapter.session(job.session.scope) as other, suppress(DatabaseError):
        return bool(fields_of(other, view))
    return False


def widen(job: Job, table: Relation, change: SchemaChange) -> None:
    """Widen the text columns that the new rows need wider, ahead of a project's own macros for other changes."""
    if "alter_column_type" not in job.overridden:
        job.write(change.apply(job.session, table, "ignore"))
    elif not job.statements.model.has_contract:
        for name, type_ in change.widened:
            job.context.call_macro("alter_column_type", table, name, type_)


def create_indexes(job: Job) -> None:
    if "create_indexes" in job.overridden:
        job.context.call_macro("create_indexes", job.target)
    else:
        job.write(job.statements.create_indexes(job.target))


def apply_grants(job: Job) -> None:
    """Bring the grants in line with the config. As in dbt, a new relation keeps its default privileges."""
    grants = job.config.get("grants")
    revoke = job.existing is not None and (job.statements.inherits_grants or not job.replaced)
    if "should_revoke" in job.overridden:
        revoke = bool(job.context.call_macro("should_revoke", job.existing, job.replaced))
    if "apply_grants" in job.overridden:
        job.context.call_macro("apply_grants", job.target, grants, should_revoke=revoke)
    else:
        job.write(upkeep.grant_changes(job.statements, job.session, job.target, grants, revoke=revoke))


def apply_metadata(job: Job) -> None:
    if job.owes_metadata:
        job.write(job.statements.apply_metadata(job.target))


def apply_config_changes(job: Job) -> None:
    with if_readable(job.session):
        job.write(job.statements.config_changes(job.session, job.target))


def persist_docs(job: Job) -> None:
    statements, model = job.statements, job.statements.model
    if "persist_docs" in job.overridden:
        job.context.call_macro("persist_docs", job.target, job.context.resolve("model"))
        return
    job.write(upkeep.relation_comment(statements, job.target))
    if model.persists("columns") and model.columns:
        names = list(model.columns) if job.dry_run else [field.name for field in fields_of(job.session, job.target)]
        job.write(upkeep.column_comments(statements, job.target, names))


def add_constraints(job: Job) -> None:
    if job.owes_constraints:
        job.write(job.statements.add_constraints(job.target))
    job.write(job.statements.add_keys(job.target))


def optimize(job: Job) -> None:
    if "optimize" in job.overridden and job.statements.has_optimize:
        job.context.call_macro("optimize", job.target)
    else:
        job.write(job.statements.optimize(job.target))
