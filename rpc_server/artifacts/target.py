"""Keeps the target folder's compiled SQL and manifest.json in step with the project."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from rpc_server.artifacts.manifest_json import compiled_path, manifest_chunks
from rpc_server.compiler import Compiled, Compiler
from rpc_server.context.invocation import Invocation
from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.node import WAREHOUSE
from rpc_server.errors import Cancelled, Diagnostic, Error
from rpc_server.files import write_atomic, write_if_different
from rpc_server.manifest.nodes import Node
from rpc_server.manifest.parsers.code import problem_of
from rpc_server.manifest.project import Project

if TYPE_CHECKING:
    from rpc_server.adapters import Session

# SQL that read any of these may differ from one compile to the next, though no file has changed.
_VOLATILE = frozenset({WAREHOUSE, "graph", "model", "modules", "run_started_at", "invocation_id"})

Progress = Callable[[int, int], None]


class TargetWriter:
    def __init__(self) -> None:
        # What the last full compile, finished or not, was of, and what it gave.
        self._project: Project | None = None
        self._compiled: dict[str, Compiled] = {}
        self._macro_problems: dict[str, Diagnostic | None] = {}

    def compile_all(
        self, project: Project, invocation: Invocation, progress: Progress | None = None
    ) -> list[Diagnostic]:
        """Compile and write out what may have changed since the last call. Gives the problems that parsing missed."""
        nodes = [node for node in project.manifest.nodes.values() if node.resource_type != "seed" and node.enabled]
        self._compiled, self._project = self._still_standing(project), project
        compiler, problems = Compiler(project, invocation), []
        shared_reads: dict[frozenset[str], frozenset[str]] = {}

        def step(done: int) -> None:
            invocation.scope.check()
            if progress:
                progress(done, len(nodes))

        with project.adapter.session(invocation.scope) as session:
            for done, node in enumerate(nodes, 1):
                if node.unique_id not in self._compiled:
                    if isinstance(outcome := _compile(compiler, node, session), Compiled):
                        outcome.reads = shared_reads.setdefault(outcome.reads, outcome.reads)
                        _write_sql(project, outcome)
                        self._compiled[node.unique_id] = outcome
                    elif outcome:
                        problems.append(outcome)
                step(done)
        self._write_manifest(project, _paced(manifest_chunks(project, self._compiled), lambda: step(len(nodes))))
        return [*self._check_macros(project, lambda: step(len(nodes))), *problems]

    def write(self, project: Project, compiled: Iterable[Compiled]) -> None:
        """Write out what a task compiled."""
        fresh = {each.node.unique_id: each for each in compiled}
        for each in fresh.values():
            _write_sql(project, each)
        self._write_manifest(project, manifest_chunks(project, {**self._known(project), **fresh}))
        if project is self._project:
            # A task has its own flags, so the next full compile must not take these for its own.
            for key, each in fresh.items():
                if (known := self._compiled.get(key)) is None or known.sql != each.sql:
                    self._compiled[key] = Compiled(each.node, each.sql, each.ctes, reads=_VOLATILE)

    def manifest_json(self, project: Project, compiled: Iterable[Compiled] = ()) -> bytes:
        return b"".join(manifest_chunks(project, self._known(project) | {c.node.unique_id: c for c in compiled}))

    def _known(self, project: Project) -> dict[str, Compiled]:
        return dict(self._compiled) if project is self._project else {}

    def _write_manifest(self, project: Project, chunks: Iterable[bytes]) -> None:
        write_atomic(project.config.target_path / "manifest.json", chunks)

    def _still_standing(self, project: Project) -> dict[str, Compiled]:
        if self._project is None or self._project.config is not project.config:
            return {}
        changed, manifest = _VOLATILE | project.macros.differences(self._project.macros), project.manifest
        # Which node a name means can change when any node comes or goes.
        same_nodes = manifest.resources.keys() == self._project.manifest.resources.keys()
        before = self._project.manifest

        def stands(node: Node) -> bool:
            key = node.unique_id
            if key in manifest.broken or not ((now := manifest.resources.get(key)) is node or now == node):
                return False
            return same_nodes or manifest.parents[key] == before.parents.get(key)

        return {
            key: each
            for key, each in list(self._compiled.items())
            if changed.isdisjoint(each.reads) and stands(each.node) and all(map(stands, each.used))
        }

    def _check_macros(self, project: Project, step: Callable[[], None]) -> list[Diagnostic]:
        """A macro is compiled when first called, so one that nothing calls is checked here."""
        before, self._macro_problems = self._macro_problems, {}
        for macro in project.macros:
            if macro.package_name != BUILT_IN:
                key = f"{macro.original_file_path}:{macro.line}:{hash(macro.macro_sql)}"
                if key not in before:
                    step()
                    before[key] = None
                    try:
                        project.engine.macro(macro.macro_sql, file=macro.original_file_path, line=macro.line).check()
                    except Error as error:
                        before[key] = error.diagnostic(macro.unique_id)
                self._macro_problems[key] = before[key]
        return list(filter(None, self._macro_problems.values()))


def _compile(compiler: Compiler, node: Node, session: Session) -> Compiled | Diagnostic | None:
    """None for a node that only fails because another is broken, which has been reported already."""
    session.begin()
    try:
        return compiler.compile(node, session)
    except Cancelled:
        raise
    except Error as error:
        return None if "broken" in error.data else problem_of(error, node)
    finally:
        # Nobody asked for this compile, so it must leave nothing in the warehouse.
        session.rollback()


def _write_sql(project: Project, compiled: Compiled) -> None:
    if compiled.sql and compiled.node.resource_type not in ("snapshot", "seed", "unit_test"):
        path = f"{project.config.target_path}/{compiled_path(compiled.node)}"
        write_if_different(path, compiled.sql.encode(errors="replace"))


def _paced(chunks: Iterable[bytes], step: Callable[[], None]) -> Iterator[bytes]:
    for chunk in chunks:
        step()
        yield chunk
