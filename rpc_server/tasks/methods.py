"""The explicit list of methods. A method's module is imported when it is first called, to keep start-up short."""

from __future__ import annotations

import pkgutil
from functools import cache

from rpc_server.tasks.base import RemoteCallableTask

# Two names for one class make an alias.
METHODS = {
    "compile_sql": "sql:CompileSQLTask",
    "run_sql": "sql:RunSQLTask",
    "status": "management:StatusTask",
    "reload": "management:ReloadTask",
    "poll": "management:PollTask",
    "ps": "management:PsTask",
    "kill": "management:KillTask",
    "gc": "management:GcTask",
    "rpc.discover": "discover:DiscoverTask",
}


@cache
def task_class(method: str) -> type[RemoteCallableTask]:
    """The class of a method that is in the list."""
    return pkgutil.resolve_name(f"{__package__}.{METHODS[method]}")
