"""What an engine tells the shared lifecycles: what it can do, and the statement for each step."""

from rpc_server.adapters.statements.base import Statements
from rpc_server.adapters.statements.model import (
    ColumnChange,
    ColumnDefinition,
    FunctionOverload,
    Increment,
    Model,
    PythonProgram,
    Reconfiguration,
    Replace,
    ViewChange,
    as_list,
)

__all__ = [
    "ColumnChange",
    "ColumnDefinition",
    "FunctionOverload",
    "Increment",
    "Model",
    "PythonProgram",
    "Reconfiguration",
    "Replace",
    "Statements",
    "ViewChange",
    "as_list",
]
