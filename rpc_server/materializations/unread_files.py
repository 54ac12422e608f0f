"""Fails a run for each property file that does not load, which would otherwise just give no tests and no configs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from rpc_server.artifacts.results import NodeOutcome, NodeRun, Status
from rpc_server.context.nodes import Node
from rpc_server.errors import ProjectDiagnostic
from rpc_server.manifest.project import Project


def unread_tests(project: Project, problems: Iterable[ProjectDiagnostic], tested: Iterable[Node]) -> Iterator[NodeRun]:
    """Yield an error that stands in for the tests of each such file in which one of the `tested` nodes is named."""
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
            yield NodeRun(stand_in, "main", NodeOutcome(Status.ERROR, message))


def _names_in(project: Project, problem: ProjectDiagnostic) -> list[str]:
    """Return the words of the property file that has this problem, or those of the test's id where that is known."""
    text = _text_of(project, problem)
    return re.findall(r"\w+", problem.unique_id or text) if text else []


def _text_of(project: Project, problem: ProjectDiagnostic) -> str:
    """Return the text of the property files, in any package, that have the problem's path."""
    files = (file for file in project.files.found.get("properties", ()) if file.original_file_path == problem.file)
    return "\n".join(project.files.parsed[file.absolute].text for file in files)
