"""The explicit list of methods. A method's module is imported when it is first called, to keep start-up short."""

from __future__ import annotations

import pkgutil
from functools import cache

from rpc_server.tasks.base import RemoteCallableTask

# Two names for one class make an alias.
METHODS = {
    "compile_sql": "sql:CompileSQLTask",
    "run_sql": "sql:RunSQLTask",
    "compile": "project:CompileTask",
    "run": "project:RunTask",
    "test": "project:TestTask",
    "seed": "project:SeedTask",
    "snapshot": "project:SnapshotTask",
    "build": "project:BuildTask",
    "clone": "project:CloneTask",
    "source-freshness": "project:FreshnessTask",
    "snapshot-freshness": "project:FreshnessTask",
    "run-operation": "project_operation:RunOperationTask",
    "list": "project_list:ListTask",
    "docs.generate": "project_docs:DocsTask",
    "get-manifest": "project_docs:GetManifestTask",
    "deps": "project_deps:DepsTask",
    "show": "project_show:ShowTask",
    "retry": "project_retry:RetryTask",
    "parse": "project_upkeep:ParseTask",
    "debug": "project_upkeep:DebugTask",
    "clean": "project_upkeep:CleanTask",
    "cli_args": "cli_args:CliArgsTask",
    "check_sql": "editor:CheckSQLTask",
    "check": "editor:CheckTask",
    "complete": "editor:CompleteTask",
    "definition": "editor:DefinitionTask",
    "lineage": "editor:LineageTask",
    "impact": "editor:ImpactTask",
    "search": "search:SearchTask",
    "describe": "search:DescribeTask",
    "diff": "diff:DiffTask",
    "schemas": "catalog:SchemasTask",
    "tables": "catalog:TablesTask",
    "resolve": "catalog:ResolveTask",
    "specify": "specify:SpecifyTask",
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
    """Return the class of a method that is in the list."""
    return pkgutil.resolve_name(f"{__package__}.{METHODS[method]}")


def schema_name(method: str) -> str:
    """Return the name that a method's schema is filed under: that of the first line with its class."""
    return next(name for name, path in METHODS.items() if path == METHODS[method])
