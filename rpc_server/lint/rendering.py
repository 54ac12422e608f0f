"""Finds a file's node in its project, and renders text as that node."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from sqlfluff.core.errors import SQLFluffSkipFile, SQLFluffUserError, SQLTemplaterError

from rpc_server.cancellation import Scope
from rpc_server.compiler import Compiler
from rpc_server.config import Options
from rpc_server.context.invocation import Invocation
from rpc_server.context.nodes import Node
from rpc_server.errors import Error, InvalidParams
from rpc_server.manifest.project import Project
from rpc_server.tasks.services import WorkspacePolicy
from rpc_server.templating import has_jinja
from rpc_server.workspace import Workspace

# The settings that are fields of `Options`, and are text there.
_OPTIONS = ("project_dir", "profiles_dir", "profile", "target", "target_path")


class OpenProjects:
    """The workspaces of one run of sqlfluff. A folder's own config may name another project, or other vars."""

    def __init__(self) -> None:
        self._workspaces: dict[str, Workspace] = {}

    def close(self) -> None:
        for workspace in self._workspaces.values():
            workspace.close()

    @contextmanager
    def renderer(self, settings: Mapping[str, Any], path: str, text: str) -> Iterator[Callable[[str], str]]:
        """Yield a function that renders templates as the file with this path and text. Raises sqlfluff's errors."""
        project = self._project(settings)
        saved, adapter, scope = _node_of(project, path), project.adapter, Scope()
        compiler = Compiler(project, Invocation(scope, which="compile"))
        node = saved if saved and _has_code(saved, text) else _unsaved_node(compiler, saved, text)
        try:
            # Both only read. A browsing session also leaves a DuckDB file free for dbt, but refuses billed queries.
            with (adapter.session if adapter.bills_queries else adapter.browsing_session)(scope) as session:

                def render(template: str) -> str:
                    # Jinja drops a last line break, which a linter must see. So it is given one more.
                    return compiler.context(node, session).render(f"{template}\n") if has_jinja(template) else template

                yield render
        except Error as error:
            # As with sqlfluff-templater-dbt, what may be only for want of a built table is skipped by default.
            is_mistake = node is not saved or project.manifest.problem_with(node) or "is undefined" in error.message
            if is_mistake or not settings.get("dbt_skip_compilation_error", True):
                raise _violation(error) from None
            raise SQLFluffSkipFile(f"Skipped file {path} because it does not compile: {error}") from None

    def _project(self, settings: Mapping[str, Any]) -> Project:
        given: dict[str, Any] = {name: str(settings[name]) for name in _OPTIONS if settings.get(name)}
        threads = settings.get("threads")
        options = Options(**given, vars=settings["context"], threads=int(threads) if threads else None)
        try:
            if (key := repr(options)) not in self._workspaces:
                folder = options.find_project_dir(os.environ)
                if not (folder / "dbt_project.yml").exists():
                    hint = "Set `project_dir` under [sqlfluff:templater:rpc-server]."
                    raise Error(f"There is no dbt_project.yml in {folder}. {hint}")
                self._workspaces[key] = Workspace(options, WorkspacePolicy(read_only=True), watch=True)
            with _collector_paused():
                return self._workspaces[key].project()
        except Error as error:
            raise SQLFluffUserError(str(error)) from None


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Put off garbage collection. A parse makes many objects and few cycles, and would spend a fifth of its time so."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _node_of(project: Project, path: str) -> Node | None:
    """Return a file's node, or None for text that has no file. A file that is not an enabled node is skipped."""
    if not os.path.isfile(path):
        return None
    root, file = project.config.root.root, Path(os.path.abspath(path))
    # The project, the file or both may have been named through a symbolic link.
    real = Path(os.path.relpath(file.parent.resolve() / file.name, root.resolve()))
    for name in (file, root / real):
        with suppress(InvalidParams):
            node = project.manifest.find_model(name.as_posix())
            if not node.enabled:
                raise SQLFluffSkipFile(f"Skipped file {path} because it is disabled")
            if node.package_name != project.config.root.name:
                raise SQLFluffSkipFile(f"Skipped file {path} because it belongs to the package {node.package_name}")
            return node
    is_macro = any(macro.original_file_path == real.as_posix() for macro in project.macros)
    why = "a macro" if is_macro else f"not a model, snapshot, test or analysis of the project in {root}"
    raise SQLFluffSkipFile(f"Skipped file {path} because it is {why}")


def _has_code(node: Node, text: str) -> bool:
    """Return whether the text is the node's as it is saved. A snapshot is only a block of its file."""
    code = node.raw_code.replace("\r\n", "\n")
    return code in text if node.resource_type == "snapshot" else code == text.strip()


def _unsaved_node(compiler: Compiler, saved: Node | None, text: str) -> Node:
    """Return a temporary node in the saved one's place. Unlike a request's, its macros stay where they are written."""
    request = compiler.request_node("", model=saved.unique_id if saved else None)
    return replace(request, raw_code=text.strip(), template=text)


def _violation(error: Error) -> SQLTemplaterError:
    """Return an error at its place in the linted text, or at the top if it is in another file."""
    if error.file is None:
        return SQLTemplaterError(error.message, line_no=error.line or 1, line_pos=error.column or 1)
    return SQLTemplaterError(str(error), line_no=1, line_pos=1)
