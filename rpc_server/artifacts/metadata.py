"""The `metadata` member that every dbt artifact opens with."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from rpc_server import DBT_VERSION

if TYPE_CHECKING:
    from rpc_server.context.invocation import Invocation
    from rpc_server.manifest.project import Project


def artifact_metadata(schema: str, project: Project, invocation: Invocation) -> dict[str, Any]:
    """Return an artifact's `metadata`. `schema` is the artifact's name and version, such as "catalog/v1"."""
    return {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{schema}.json",
        "dbt_version": DBT_VERSION,
        "generated_at": utc_text(datetime.now(UTC)),
        "invocation_id": invocation.id,
        "invocation_started_at": utc_text(invocation.started_at),
        "env": project.config.metadata_envs(),
    }


def utc_text(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")
