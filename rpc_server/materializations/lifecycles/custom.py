"""Materializations that a project or a package defines in Jinja."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.statements.model import SELF_REFRESHING
from rpc_server.context.queries import Response
from rpc_server.errors import CompilationError
from rpc_server.materializations.lifecycles.seed import SeedRows

if TYPE_CHECKING:
    from rpc_server.context.nodes import Macro
    from rpc_server.materializations.lifecycles.job import Job

_LANGUAGES = re.compile(r"supported_languages\s*=\s*\[([^\]]*)\]")


def build(job: Job, macro: Macro, built_in: Callable[[Job, str], None]) -> None:
    """Build a node by its materialization's macro. As in dbt, what the macro does not commit is rolled back."""
    languages = _LANGUAGES.search(macro.macro_sql)
    if job.node.language != "sql" and not (languages and job.node.language in languages[1]):
        raise CompilationError(f"The materialization '{job.node.materialized}' does not support {job.node.language}.")

    def run_lifecycle(name: str) -> dict[str, Any]:
        """Run a built-in lifecycle, for `materialization_table_default()` and its like."""
        job.target = job.target.incorporate(type=name if name in ("view", *SELF_REFRESHING) else "table")
        built_in(job, name)
        context.queries.store_raw_result("main", job.outcome.message, job.outcome.code, job.outcome.rows_affected)
        return {"relations": [job.target]}

    job.statements.prepare(job.session)
    if job.node.resource_type != "seed":
        job.session.begin()
        job.compile()
        if not job.session.has_uncommitted_writes:
            job.session.commit()  # The macro decides where its transaction starts.
    context = job.context
    context.names["run_lifecycle"] = run_lifecycle
    if job.node.resource_type == "seed":
        context.names["load_agate_table"] = lambda: SeedRows(job).agate_table()
    try:
        context.bind(macro)()
    finally:
        job.session.rollback()
    if (main := context.queries.load_result("main")) is None:
        if job.node.materialized == "clone":
            job.outcome.message = "No-op"
            return
        raise CompilationError(f"The materialization '{job.node.materialized}' ran no statement named 'main'.")
    job.outcome.message = str(response := main["response"])
    if isinstance(response, Response):  # `store_result` takes plain text too.
        job.outcome.code, job.outcome.rows_affected = response.code, response.rows_affected
