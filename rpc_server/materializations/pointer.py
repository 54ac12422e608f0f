"""dbt's `latest_version_pointer`: a view with the model's plain name that selects from its latest version."""

from __future__ import annotations

from msgspec.structs import replace

from rpc_server.compiler import Compiler
from rpc_server.context.nodes import Node
from rpc_server.errors import CompilationError


def pointer_to(node: Node, compiler: Compiler) -> Node | None:
    """Return the view to build after `node`, as a model that is in no manifest. None if it is to have no such view."""
    if node.resource_type != "model" or node.version is None or str(node.version) != str(node.latest_version):
        return None
    project, settings = compiler.project, node.config.get("latest_version_pointer") or {}
    by_default = project.config.flags.get("latest_version_pointer_enabled_by_default")
    if not (by_default if settings.get("enabled") is None else settings["enabled"]):
        return None
    context = compiler.context(node, None)
    custom = str(settings.get("alias") or "").strip() or None
    alias = str(context.call_macro("generate_latest_version_pointer_alias", custom, context.resolve("model"))).strip()
    for other in project.manifest.resources.values():
        if other.relation_name and _name(other, other.alias) == _name(node, alias):
            raise CompilationError(
                f"Cannot create the latest version pointer of '{node.name}': {other.unique_id} is already aliased to "
                f"'{alias}'. Set `latest_version_pointer: {{enabled: false}}`, or change one of the two aliases."
            )
    cleared: dict[str, object] = {
        "pre-hook": [],
        "post-hook": [],
        "persist_docs": {},
        "contract": {},
        "sql_header": None,
    }
    return replace(
        node,
        alias=alias,
        language="sql",
        raw_code=f"select * from {project.relation(node)}",
        config={**node.config, **cleared, "materialized": "view"},
        version=None,
    )


def _name(node: Node, alias: str) -> tuple[str, ...]:
    return tuple((part or "").lower() for part in (node.database, node.schema, alias))
