"""Node + manifest -> SQL."""

from rpc_server.compiler.compiler import Compiled, Compiler
from rpc_server.compiler.ctes import cte, splice
from rpc_server.compiler.python import python_postscript

__all__ = ["Compiled", "Compiler", "cte", "python_postscript", "splice"]
