"""`diff`: what building a model would change in its table."""

from __future__ import annotations

from typing import Any

from rpc_server.adapters import Relation, Session
from rpc_server.compiler import Compiler
from rpc_server.compiler.compiler import WHOLE
from rpc_server.context.nodes import Node
from rpc_server.errors import InvalidParams
from rpc_server.manifest.selection import State
from rpc_server.materializations.deferral import state_relation
from rpc_server.preview.diff import diff
from rpc_server.preview.keys import declared_keys
from rpc_server.tasks.base import Lane, RemoteCallableTask
from rpc_server.tasks.previews import follow_params, parent_fields, read_state
from rpc_server.tasks.sql import decode_sql

DEFAULT_SAMPLES = 5


class DiffTask(RemoteCallableTask):
    """Compares a model's query with its relation."""

    METHOD_NAME = "diff"
    lane = Lane.INTERACTIVE

    def run(self) -> dict[str, Any]:
        params = self.params
        project = self.project = self.project_with(params.get("vars"))
        model = project.manifest.find_model(params["model"])
        if model.resource_type != "model" or model.language != "sql" or model.is_ephemeral:
            raise InvalidParams(
                f"`diff` needs a SQL model that has a relation, and '{model.name}' is not one.", param="model"
            )
        compiler, state = Compiler(project, self.invocation(full_refresh=True)), read_state(self)
        node = (
            model
            if params.get("sql") is None
            else compiler.request_node(decode_sql(params["sql"]), model=model.unique_id)
        )
        with project.adapter.session(self.scope) as session:
            upstream = follow_params(self, compiler, session, defer=state is not None)
            old = self._compared_with(model, state, session)
            session.begin()
            sql = compiler.compile(node, session, names=WHOLE).sql
            sql = upstream.expand(sql) if upstream else sql
            given, limit = params.get("key"), params.get("limit")
            found = diff(
                session,
                str(old),
                sql,
                [given] if given else declared_keys(model, project.manifest) if given is None else [],
                required=bool(given),
                samples=DEFAULT_SAMPLES if limit is None else int(limit),
                header=model.config.get("sql_header") or "",
            )
            left_out = {"left_out": session.left_out} if session.left_out else {}
        return {"unique_id": model.unique_id, "relation": str(old), **found, **parent_fields(upstream), **left_out}

    def _compared_with(self, model: Node, state: State | None, session: Session) -> Relation:
        """Return the model's relation here, or in the state's environment, once it is known to exist."""
        relation = state_relation(self.project, state, model) if state else self.project.relation(model)
        if relation is None:
            raise InvalidParams(
                f"'{model.name}' is new: the manifest in `state` has no relation for it.", param="model"
            )
        if not (
            self.project.adapter.exists()
            and session.get_relation(relation.database, str(relation.schema), str(relation.identifier))
        ):
            advice = "" if state else " Build it, or give `state` to compare with another environment."
            raise InvalidParams(f"There is nothing to compare with: {relation} does not exist.{advice}", param="model")
        return relation
