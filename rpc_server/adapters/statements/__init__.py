"""What an engine tells the shared lifecycles: what it can do, and the statement for each step."""

from rpc_server.adapters.statements.base import Statements
from rpc_server.adapters.statements.model import (
    ColumnDefinition,
    Increment,
    Model,
    PythonProgram,
    Reconfiguration,
    Replace,
    Signature,
    ViewChange,
    as_list,
)

__all__ = [
    "ColumnDefinition",
    "Increment",
    "Model",
    "PythonProgram",
    "Reconfiguration",
    "Replace",
    "Signature",
    "Statements",
    "ViewChange",
    "as_list",
]
