"""Keeps the target folder's compiled SQL and manifest.json in step with the project."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from rpc_server.adapters.session import NotAskedFor
from rpc_server.adapters.sqltext import excerpt, with_left_out
from rpc_server.artifacts import compile_cache
from rpc_server.artifacts.manifest_file import ManifestFile
from rpc_server.artifacts.manifest_json import compiled_path, manifest_head, manifest_pieces
from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiled, Compiler
from rpc_server.context.invocation import Invocation
from rpc_server.context.node import WAREHOUSE
from rpc_server.context.nodes import Node
from rpc_server.errors import Cancelled, Error, ProjectDiagnostic
from rpc_server.files import write_if_different, write_new
from rpc_server.manifest.checksums import checksum
from rpc_server.manifest.parsers.code import problem_of
from rpc_server.manifest.project import Project
from rpc_server.second_core import ahead

if TYPE_CHECKING:
    from rpc_server.adapters import Session

# What the nodes of one compile have in common, and another process cannot give them.
_SHARED = frozenset({WAREHOUSE, "graph", "invocation_id"})
# SQL that read any of these may differ from one compile to the next, though no file has changed.
_VOLATILE = _SHARED | {"model", "modules", "run_started_at", "selected_resources"}

logger = logging.getLogger(__name__)

Progress = Callable[[int, int], None]


class TargetWriter:
    """Compiles a project into the target folder. `compile_all` is for one thread at a time, and the rest for any."""

    def __init__(self) -> None:
        # What the last full compile, finished or not, was of, and what it gave.
        self._project: Project | None = None
        self._compiled: dict[str, Compiled] = {}
        self._macro_problems: dict[str, ProjectDiagnostic | None] = {}
        # The stamp of manifest.json when it last held just that.
        self._stamp: tuple[int, int] | None = None
        self._file = ManifestFile()
        self._task: tuple[weakref.ref[Project], Invocation] | None = None

    def compile_all(
        self, project: Project, invocation: Invocation, progress: Progress | None = None, *, unprompted: bool = False
    ) -> list[ProjectDiagnostic]:
        """Compile and write out what may have changed since the last call. Gives the problems that parsing missed."""
        with_code = (*project.manifest.nodes.values(), *project.manifest.functions.values())
        nodes = [node for node in with_code if node.resource_type != "seed" and node.enabled]

        def step(done: int = len(nodes)) -> None:
            invocation.scope.check()
            if progress:
                progress(done, len(nodes))

        on_disk = self._stamp = None
        if self._project is None and (saved := compile_cache.restore(project)):
            restored, self._macro_problems = saved
            # Read before it is shared, since `write` may add to it from then on.
            on_disk = _sql_of(restored)
            self._compiled, self._project = restored, project
        self._compiled, self._project = self._still_standing(project), project
        problems = self._compile_missing(Compiler(project, invocation), nodes, step, unprompted)
        problems[:0] = self._check_macros(project, step)
        if on_disk != _sql_of(compiled := dict(self._compiled)):
            self._file.write(project, compiled, lambda: self._last_task(project) or invocation, step)
            with suppress(OSError, UnicodeError):
                compile_cache.save(project, compiled, self._macro_problems)
        self._stamp = compile_cache.written_stamp(project)
        return problems

    def write(self, project: Project, compiled: Iterable[Compiled], invocation: Invocation) -> None:
        """Write out what a task compiled."""
        fresh = {each.node.unique_id: each for each in compiled}
        known = self._known(project)
        changed = {key: each for key, each in fresh.items() if key not in known or known[key].sql != each.sql}
        # Only its id and time are kept: the rest holds on to the task.
        self._task = weakref.ref(project), (label := Invocation(Scope(), started_at=invocation.started_at))
        label.id = invocation.id
        is_current = not changed and known and self._stamp and self._stamp == compile_cache.written_stamp(project)
        if not (is_current and self._file.relabel(project, label)):
            for each in fresh.values():
                _write_sql(project, each)
            self._file.write(project, known | fresh, lambda: label, lambda: None)
        for key, each in changed.items():
            # A task has its own flags and vars, so the next full compile must not take its SQL for its own.
            if kept := each if project is self._project else self._compiled.get(key):
                self._compiled[key] = Compiled(kept.node, kept.sql, kept.ctes, reads=_VOLATILE, macros=kept.macros)
        if project is self._project and self._stamp:
            self._stamp = compile_cache.written_stamp(project)

    def manifest_json(self, project: Project, compiled: Iterable[Compiled] = ()) -> bytes:
        pieces = manifest_pieces(project, self._known(project) | {each.node.unique_id: each for each in compiled})
        return b"".join(
            [manifest_head(project, Invocation(Scope())), *(each.before + each.encode() for each in pieces)]
        )

    def _last_task(self, project: Project) -> Invocation | None:
        """Return the project's last task.

        A later compile must leave its id in the manifest, as run_results.json has it.
        """
        return self._task[1] if self._task and self._task[0]() is project else None

    def _known(self, project: Project) -> dict[str, Compiled]:
        return dict(self._compiled) if project is self._project else {}

    def _compile_missing(
        self, compiler: Compiler, nodes: list[Node], step: Callable[[int], None], unprompted: bool
    ) -> list[ProjectDiagnostic]:
        problems: list[ProjectDiagnostic] = []
        shared_reads: dict[frozenset[str], frozenset[str]] = {}
        project, missing = compiler.project, [node for node in nodes if node.unique_id not in self._compiled]
        # The second core starts from the end, so the nodes that are least likely to need the warehouse go there.
        missing.sort(key=lambda node: (node.resource_type == "test", node.materialized != "incremental"))
        with project.adapter.session(compiler.invocation.scope) as session:
            session.unprompted = unprompted
            work = ahead(missing, partial(_compile_elsewhere, compiler))
            for done, (node, sent) in enumerate(work, len(nodes) - len(missing) + 1):
                outcome = sent.received(project, node) if sent else _compile(compiler, node, session)
                if isinstance(outcome, Compiled):
                    outcome.reads = shared_reads.setdefault(outcome.reads, outcome.reads)
                    if not (sent and sent.written):
                        _write_sql(project, outcome)
                    self._compiled[node.unique_id] = outcome
                elif outcome:
                    problems.append(outcome)
                step(done)
        step(len(nodes))
        return problems

    def _still_standing(self, project: Project) -> dict[str, Compiled]:
        earlier = self._project
        cleaned = not (project.config.target_path / "compiled").is_dir()
        if earlier is None or earlier.config is not project.config or cleaned:
            return {}
        changed, manifest = _VOLATILE | project.macros.differences(earlier.macros), project.manifest

        before = earlier.manifest
        # Which node a name means can change when another comes or goes, and then the parents differ.
        same = {
            key
            for key, node in before.resources.items()
            if ((now := manifest.resources.get(key)) is node or now == node)
            and manifest.parents[key] == before.parents[key]
        }.difference(manifest.broken)
        return {
            key: each
            for key, each in list(self._compiled.items())
            if key in same
            and changed.isdisjoint(each.reads)
            and same.issuperset([used.unique_id for used in each.used])
        }

    def _check_macros(self, project: Project, step: Callable[[], None]) -> list[ProjectDiagnostic]:
        """Return the problems of the root project's macros.

        A macro is compiled when first called, and some never are.
        """
        known, macros = self._macro_problems, list(project.macros.packages.get(project.macros.root, {}).values())
        keys = [checksum(f"{macro.original_file_path}:{macro.line}:{macro.macro_sql}")[:16] for macro in macros]
        for key, macro in zip(keys, macros, strict=True):
            if key not in known:
                step()
                known[key] = None
                try:
                    project.engine.macro(macro.macro_sql, file=macro.original_file_path, line=macro.line).check()
                except Error as error:
                    known[key] = error.diagnostic(macro.unique_id)
        self._macro_problems = {key: known[key] for key in keys}
        return list(filter(None, self._macro_problems.values()))


def _compile(compiler: Compiler, node: Node, session: Session) -> Compiled | ProjectDiagnostic | None:
    """Return a node's SQL or its problem, or None if it waits to be asked for or only reads a broken node."""
    try:
        return compiler.compile(node, session)
    except Cancelled:
        raise
    except NotAskedFor:
        logger.debug("%s queries the warehouse, so it is compiled when it is asked for.", node.unique_id)
        return None
    except Error as error:
        if "broken" in error.data:
            return None
        problem = problem_of(error, node)
        return replace(problem, message=with_left_out(problem.message, session.left_out))
    finally:
        for statement in session.left_out:
            logger.info(
                "Left out of the compile of %s, because it writes: %s",
                node.unique_id,
                compiler.project.secrets.mask(excerpt(statement)),
            )
        session.reset()


class _Sent(Struct):
    """A node's SQL as it comes from the second core: with unique ids in place of nodes, which would be copied."""

    compiled: Compiled
    used: list[str]
    written: bool

    def received(self, project: Project, node: Node) -> Compiled:
        return replace(self.compiled, node=node, used=tuple(map(project.manifest.resources.__getitem__, self.used)))


def _compile_elsewhere(compiler: Compiler, node: Node) -> _Sent | None:
    try:
        compiled = compiler.compile(node, None)
    except Error:
        return None
    if not _SHARED.isdisjoint(compiled.reads):
        return None
    # The process may be killed at any moment, and replacing a file would then leave a temporary one behind.
    written = _write_sql(compiler.project, compiled, write_new)
    return _Sent(replace(compiled, node=None, used=()), [used.unique_id for used in compiled.used], bool(written))


def _sql_of(compiled: dict[str, Compiled]) -> dict[str, str]:
    return {key: each.sql for key, each in compiled.items()}


def _write_sql(
    project: Project, compiled: Compiled, write: Callable[[str, bytes], object] = write_if_different
) -> object:
    if not compiled.sql or compiled.node.resource_type in ("seed", "unit_test"):
        return None
    return write(f"{project.config.target_path}/{compiled_path(compiled.node)}", compiled.sql.encode(errors="replace"))
