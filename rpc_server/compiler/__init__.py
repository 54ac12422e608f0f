"""Node + manifest -> SQL."""

from rpc_server.compiler.compiler import Compiled, Compiler
from rpc_server.compiler.ctes import cte, splice

__all__ = ["Compiled", "Compiler", "cte", "splice"]
