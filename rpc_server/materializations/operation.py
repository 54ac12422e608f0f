"""Macros and hooks that run for their effects: run-operation, on-run-start and on-run-end."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rpc_server.adapters import Session
from rpc_server.artifacts.results import NodeOutcome, NodeRun, Status
from rpc_server.compiler import Compiler
from rpc_server.context.nodes import Macro, Node
from rpc_server.errors import CompilationError, suggest
from rpc_server.manifest.project import Project
from rpc_server.materializations.build import run_hook


def find_operation(project: Project, name: str) -> Macro:
    """Return the macro named `package.name`, or `name` in the root project, an installed package or the built-ins."""
    package, _, bare = name.rpartition(".")
    packages = project.manifest.macros.packages
    for candidate in [package] if package else [*project.config.packages, "dbt"]:
        if macro := packages.get(candidate, {}).get(bare):
            return macro
    known = (macro.name for macro in project.manifest.macros)
    raise CompilationError(f"There is no macro named '{name}'.{suggest(bare, known)}")


def run_operation(macro: Macro, args: Mapping[str, Any], compiler: Compiler, session: Session) -> None:
    compiler.context(None, session).bind(macro)(**args)
    session.commit()


def run_inline(sql: str, compiler: Compiler, session: Session) -> str:
    """Compile and run Jinja SQL as one transaction, and return what the database said."""
    session.begin()
    compiled = compiler.compile(compiler.request_node(sql, name="inline_query"), session)
    message = session.execute(compiled.sql, fetch=False).message
    session.commit()
    return message


def project_hooks(project: Project, moment: str) -> list[Node]:
    """Return the "on-run-start" or "on-run-end" hooks: those of the packages by name, then the root project's."""
    root = project.config.root.name
    hooks = [node for node in project.manifest.nodes.values() if node.resource_type == "operation"]
    hooks.sort(key=lambda hook: (hook.package_name == root, hook.package_name, hook.index or 0))
    return [hook for hook in hooks if moment in hook.tags]


def execute_hook(names: Mapping[str, Any], result: NodeRun, compiler: Compiler, session: Session) -> NodeOutcome:
    result.compiled = compiler.compile(result.node, session, names=names)
    result.enter("execute")
    return NodeOutcome(Status.SUCCESS, run_hook(result.compiled.sql, session).message, failures=0)
