"""Source freshness: how long ago a source's newest row arrived, against its thresholds."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

from rpc_server.adapters import Relation, Session
from rpc_server.artifacts.results import Freshness, NodeOutcome, Status
from rpc_server.compiler import Compiler
from rpc_server.context.nodes import Node
from rpc_server.errors import CompilationError

_SECONDS = {"minute": 60, "hour": 3600, "day": 86400}
# A source with no rows is as old as can be.
_NEVER = datetime.min.replace(tzinfo=UTC)


def has_thresholds(source: Node) -> bool:
    return any(_threshold(source, key) is not None for key in ("warn_after", "error_after"))


def check_freshness(source: Node, compiler: Compiler, session: Session) -> NodeOutcome:
    """Read when a source was last loaded, and return its status against its thresholds."""
    relation = compiler.project.read_in_place(source)
    if source.config.get("loaded_at_query") or source.config.get("loaded_at_field"):
        found = _from_rows(_collect(source, relation, compiler, session))
    elif modified := session.last_modified(relation):
        found = Freshness(_utc(modified), datetime.now(UTC))
    else:
        raise CompilationError(
            f"Freshness from the warehouse's metadata is not supported for {relation}. "
            "Give `loaded_at_field` or `loaded_at_query`."
        )
    for status, key in ((Status.ERROR, "error_after"), (Status.WARN, "warn_after")):
        if (seconds := _threshold(source, key)) is not None and found.age > seconds:
            limit = source.config["freshness"][key]
            message = f"The newest row is older than `{key}`, which is {limit['count']} {limit['period']}(s)."
            return NodeOutcome(status, message, freshness=found)
    return NodeOutcome(Status.PASS, freshness=found)


def _collect(source: Node, relation: Relation, compiler: Compiler, session: Session) -> Any:
    context = compiler.context(source, session, names={"this": relation})
    if query := source.config.get("loaded_at_query"):
        return context.call_macro("collect_freshness_custom_sql", relation, context.render(query))
    field, condition = source.config["loaded_at_field"], source.config["freshness"].get("filter")
    return context.call_macro("collect_freshness", relation, field, condition)


def _from_rows(result: Any) -> Freshness:
    # An override of `collect_freshness` may return the table alone, as dbt once had it.
    table = result if hasattr(result, "rows") else result["table"]
    if len(table.rows) != 1 or len(table.column_names) != 2:
        raise CompilationError("`collect_freshness` must give one row of max_loaded_at and snapshotted_at.")
    loaded, now = table.rows[0]
    return Freshness(_NEVER if loaded is None else _utc(loaded), _utc(now))


def _threshold(source: Node, key: str) -> float | None:
    limit = (source.config.get("freshness") or {}).get(key) or {}
    if limit.get("count") is None or limit.get("period") is None:
        return None
    return limit["count"] * _SECONDS[limit["period"]]


def _utc(value: object) -> datetime:
    """Return a time in UTC. One with no zone is in UTC already, as dbt takes it."""
    if not isinstance(value, datetime):
        raise CompilationError(
            f"Freshness needs a timestamp, and the source gave a {type(value).__name__}. Cast it to one."
        )
    return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
