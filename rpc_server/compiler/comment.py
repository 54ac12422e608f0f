"""The project's `query-comment`, which goes with each statement that is sent for a node or a request."""

from __future__ import annotations

from typing import Any

from rpc_server.adapters.sqltext import NO_COMMENT, Comment
from rpc_server.config.options import PROJECT_FILE
from rpc_server.context.isolation import copied
from rpc_server.context.node import NodeContext
from rpc_server.errors import CompilationError
from rpc_server.manifest.serialize import ResourceType


class _NodeFields(dict[str, Any]):
    """A node's fields. One comment serves every kind of node, so a field that this kind lacks is empty text."""

    def __missing__(self, name: str) -> str:
        return ""


def render_comment(context: NodeContext, node: dict[str, Any] | None) -> Comment:
    """Return the query comment. `context` is that of a macro that runs by itself, and `node` is as in manifest.json."""
    setting = context.project_config.query_comment
    source = f"{{% macro query_comment(connection_name, node) -%}}{setting.comment}\n{{% endmacro %}}"
    fields = node and _NodeFields(copied(node), resource_type=ResourceType(node["resource_type"]))
    macro = context.environment.engine.macro(source, file=PROJECT_FILE, line=setting.line)
    text = str(macro.call(context, (node["unique_id"] if node else "master", fields), {}) or "").strip()
    if "*/" in text:
        raise CompilationError(
            f"A query-comment cannot hold '*/', but it is: {text}", file=PROJECT_FILE, line=setting.line
        )
    if not text:
        return NO_COMMENT
    # Comments nest, so a second opening would swallow the statement.
    comment = f"/* {text.replace('/*', '/ *')} */"
    label = text if setting.job_label else ""
    append = context.adapter.appends_query_comment if setting.append is None else setting.append
    return Comment("", f"\n{comment}", label) if append else Comment(f"{comment}\n", "", label)
