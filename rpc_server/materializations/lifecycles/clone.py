"""The clone lifecycle: a node gets the relation that another environment has, without being built."""

from __future__ import annotations

from msgspec.structs import replace

from rpc_server.adapters import Relation
from rpc_server.context.nodes import Node
from rpc_server.materializations.lifecycles import steps
from rpc_server.materializations.lifecycles.job import Job
from rpc_server.materializations.lifecycles.replace import replace_with_view, set_aside


def as_clone(node: Node, original: Relation) -> Node:
    """Return the node as a model that selects from `original`.

    It has no hooks, since a hook's `delete` or `update` would go through a view to the original's rows.
    """
    cleared: dict[str, object] = {"pre-hook": [], "post-hook": [], "sql_header": None, "contract": {}}
    config = {**node.config, **cleared, "materialized": "clone"}
    code = f"select * from {original}"
    return replace(node, resource_type="model", language="sql", raw_code=code, config=config, version=None)


def build(job: Job) -> None:
    """Make a zero-copy clone where the engine can and the original is a table, and a view otherwise."""
    original = job.compiler.invocation.deferred[job.node.unique_id]
    if job.existing and not (job.compiler.invocation.full_refresh and job.full_refresh):
        job.outcome.message = f"No-op: {job.existing} already exists"
        return
    can_clone = job.context.call_macro("can_clone_table")
    found = job.session.get_relation(original.database, original.schema, original.identifier) if can_clone else None
    if found and found.is_table:
        job.replaced = True
        statements = job.context.call_macro("create_or_replace_clone", job.target, original)
        if job.existing and not job.statements.can_clone_over(job.existing):
            set_aside(job, lambda: job.write_main(statements))
        else:
            job.write_main(statements)
    else:
        job.target = job.target.incorporate(type="view")
        replace_with_view(job, job.compile())
    steps.apply_grants(job)
    steps.persist_docs(job)
    job.commit()
