"""A property file that does not load gives no tests and no configs, and a run must not pass for lack of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from rpc_server.artifacts.results import NodeResult, Status, Verdict
from rpc_server.errors import CompilationError, Diagnostic
from rpc_server.manifest.nodes import Node
from rpc_server.manifest.project import Project

_BUILD_CONFIG = re.compile(r"\b(?:config|constraints)\b")


def refuse_unconfigured(node: Node, project: Project, kept: Mapping[Path, Path]) -> None:
    """Built without its `unique_key`, `column_types` or contract, a table would be wrong, and stay so."""
    for problem in project.manifest.diagnostics if node.patch_path is None else ():
        text = _text_of(project, problem, kept) if problem.unique_id is None else ""
        if _BUILD_CONFIG.search(text) and re.search(rf"""name["']?\s*:\s*["']?{re.escape(node.name)}\b""", text):
            message = f"Its config may be in a file that does not load: {problem.message}"
            raise CompilationError(message, file=problem.file, line=problem.line)


def unread_tests(project: Project, problems: Iterable[Diagnostic], tested: Iterable[Node]) -> Iterator[NodeResult]:
    """An error that stands in for the tests of each such file in which one of the `tested` nodes is named."""
    names = {node.name for node in tested}
    root = project.config.root
    relevant = {problem.file: problem for problem in problems if not names.isdisjoint(_names_in(project, problem))}
    for file, problem in relevant.items():
        if file:
            stand_in = Node(
                unique_id=f"test.{root.name}.{file}",
                resource_type="test",
                name=file,
                package_name=root.name,
                path=file,
                original_file_path=file,
                fqn=[root.name, file],
            )
            message = project.secrets.mask(f"Not all the tests in {file} could be read: {problem}")
            yield NodeResult(stand_in, "main", Verdict(Status.ERROR, message))


def _names_in(project: Project, problem: Diagnostic) -> list[str]:
    """The words of the property file that has this problem, or those of the test's id where that is known."""
    text = _text_of(project, problem, {})
    return re.findall(r"\w+", problem.unique_id or text) if text else []


def _text_of(project: Project, problem: Diagnostic, kept: Mapping[Path, Path]) -> str:
    """Empty unless the problem is in a property file."""
    if not problem.file or not problem.file.endswith((".yml", ".yaml")):
        return ""
    try:
        path = project.config.root.root / problem.file
        return kept.get(path, path).read_text(errors="replace")
    except OSError:
        return ""
