"""dbt's dialect of Jinja: sandboxed, bounded, and quick on text that it has not seen before."""

from rpc_server.templating.base_names import BASE_NAMES
from rpc_server.templating.blocks import Block, find_blocks
from rpc_server.templating.context import MISSING, Context
from rpc_server.templating.engine import Engine, MacroCode, has_jinja
from rpc_server.templating.limits import to_text
from rpc_server.templating.names import macro_parameters, names_in
from rpc_server.templating.source_map import Span

__all__ = [
    "BASE_NAMES",
    "MISSING",
    "Block",
    "Context",
    "Engine",
    "MacroCode",
    "Span",
    "find_blocks",
    "has_jinja",
    "macro_parameters",
    "names_in",
    "to_text",
]
