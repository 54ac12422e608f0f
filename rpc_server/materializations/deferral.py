"""Which refs a run takes from another environment, as an earlier manifest describes it."""

from __future__ import annotations

from collections.abc import Collection

from rpc_server.adapters import Relation, Session
from rpc_server.context.nodes import Node
from rpc_server.manifest.project import Project
from rpc_server.manifest.selection import State


def state_relation(project: Project, state: State, node: Node) -> Relation | None:
    """Return the relation that the state names for this node, if it has one."""
    if node.is_ephemeral or (path := state.deferrable.get(node.unique_id)) is None:
        return None
    return project.relation(node).replace_path(database=path[0], schema=path[1], identifier=path[2])


def state_relations(project: Project, state: State) -> dict[str, Relation]:
    """Return the state's relation for each node that has one both there and in the project."""
    nodes = project.manifest.resources.values()
    return {node.unique_id: relation for node in nodes if (relation := state_relation(project, state, node))}


def deferred_relations(
    project: Project, state: State, session: Session, *, built: Collection[str], favored: Collection[str]
) -> dict[str, Relation]:
    """Return the state's relation for each node that is `favored` or has none here, unless the run is to build it."""

    def is_missing(unique_id: str) -> bool:
        node = project.manifest.resources[unique_id]
        if node.resource_type == "function":
            return not project.adapter.statements.has_function(session, project.relation(node))
        return session.get_relation(node.database, node.schema, node.alias) is None

    return {
        unique_id: relation
        for unique_id, relation in state_relations(project, state).items()
        if unique_id not in built and (unique_id in favored or is_missing(unique_id))
    }
