"""The table lifecycle."""

from __future__ import annotations

from rpc_server.materializations.lifecycles import steps
from rpc_server.materializations.lifecycles.job import Job
from rpc_server.materializations.lifecycles.python import compile_rows
from rpc_server.materializations.lifecycles.replace import replace_with_table


def build(job: Job) -> None:
    """Build a model as a table."""
    rows = compile_rows(job)
    steps.begin(job)
    replace_with_table(job, rows)
    steps.create_indexes(job)
    steps.apply_grants(job)
    steps.apply_metadata(job)
    steps.persist_docs(job)
    steps.add_constraints(job)
    steps.optimize(job)
    steps.end(job)
