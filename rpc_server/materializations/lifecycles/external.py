"""The external lifecycle: the rows go into files, and the model is a view over them."""

from __future__ import annotations

from rpc_server.materializations.lifecycles import steps
from rpc_server.materializations.lifecycles.job import Job
from rpc_server.materializations.lifecycles.python import compile_rows
from rpc_server.materializations.lifecycles.replace import replace_with_view


def build(job: Job) -> None:
    """Build an external model.

    The files are written only once the query has run to its end, so a model that fails keeps its old ones.
    """
    job.target = job.target.incorporate(type="view")
    rows = compile_rows(job)
    file = job.adapter.external_file(str(job.target.identifier), job.config, job.context.render)
    assert file is not None
    steps.begin(job)
    rows.create_temporary(staged := job.statements.intermediate(job.target))
    query, columns, has_placeholder = f"select * from {staged}", [], False
    if not job.dry_run:
        first = job.session.execute(f"{query} limit 1")
        columns, has_placeholder = first.column_names, not (first.rows or file.keeps_columns_when_empty)
        file.prepare()
    if has_placeholder:
        query += f" union all select {', '.join('null' for _ in columns)}"
    job.write_main(file.write(query))
    job.write(job.statements.drop(staged))
    replace_with_view(job, file.view(columns, has_placeholder))
    steps.apply_grants(job)
    steps.persist_docs(job)
    steps.end(job)
