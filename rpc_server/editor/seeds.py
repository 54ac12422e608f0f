"""The columns that a seed's table will have, read from its file."""

from __future__ import annotations

from pathlib import Path

from rpc_server.cancellation import Scope
from rpc_server.context.nodes import Node
from rpc_server.editor.sql.grammar import Grammar
from rpc_server.editor.sql.shapes import InferredColumn, Shape, shape_of
from rpc_server.manifest.project import Project
from rpc_server.materializations.lifecycles.seed import castable, column_type
from rpc_server.tabular.reader import column_names
from rpc_server.tabular.table import seed_table

# A column's type depends on every row. Of a larger file, only the header is read.
MAX_TYPED_SEED_BYTES = 32 * 2**20


def seed_shape(project: Project, node: Node, grammar: Grammar, scope: Scope) -> Shape:
    """Return a seed's columns. Raises the error that loading its file would raise."""
    path, declared = project.file_path(node) or Path(), node.config.get("column_types") or {}
    if path.stat().st_size > MAX_TYPED_SEED_BYTES:
        types = {name: declared.get(name, "") for name in column_names(path, node.config.get("delimiter") or ",")}
    else:
        table = seed_table(path, node.original_file_path, node.config, scope)
        types = {column.name: column_type(column, declared, project.adapter) for column in table.columns}
    quoted = node.config.get("quote_columns")
    quoted = project.adapter.quotes_seed_columns if quoted is None else quoted
    columns = (
        InferredColumn(grammar.dialect.stored(name, quoted), castable(str(type_))) for name, type_ in types.items()
    )
    return shape_of(columns, grammar)


def file_stamp(project: Project, node: Node) -> tuple[int, int] | None:
    """Return what changes with a seed's file. The node's own checksum does not, if the file is large."""
    try:
        status = (project.file_path(node) or Path()).stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
