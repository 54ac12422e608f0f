"""Which refs a run takes from another environment, as an earlier manifest describes it."""

from __future__ import annotations

from collections.abc import Collection

from rpc_server.adapters import Relation, Session
from rpc_server.manifest.project import Project
from rpc_server.manifest.selection import State


def deferred_relations(
    project: Project, state: State, session: Session, *, built: Collection[str], favored: Collection[str]
) -> dict[str, Relation]:
    """The state's relation for each node that is `favored` or has none here, unless the run is about to build it."""
    deferred = {}
    for unique_id, (database, schema, alias) in state.deferrable().items():
        node = project.manifest.resources.get(unique_id)
        if node is None or node.is_ephemeral or unique_id in built:
            continue
        if unique_id in favored or session.get_relation(node.database, node.schema, node.alias) is None:
            relation = project.relation(node)
            deferred[unique_id] = relation.replace_path(database=database, schema=schema, identifier=alias)
    return deferred
