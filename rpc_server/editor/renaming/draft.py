"""The edits of a rename, and the project as it would be with them."""

from __future__ import annotations

import dataclasses
import posixpath
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NoReturn

from msgspec.structs import replace

from rpc_server.config.options import PROJECT_FILE
from rpc_server.context.nodes import Node
from rpc_server.editor.checks.project import ProjectCheck
from rpc_server.editor.document import Extent, edited
from rpc_server.editor.inference import Inference
from rpc_server.editor.locations import Location
from rpc_server.editor.navigation.files import ProjectFile, ProjectFiles
from rpc_server.editor.navigation.navigator import Navigator
from rpc_server.editor.problems import FileProblem
from rpc_server.editor.service import Editor
from rpc_server.editor.unsaved import with_unsaved
from rpc_server.errors import Error
from rpc_server.manifest.parsed_files import ParsedFiles


class RenameRefused(Error):
    """Raised when a rename would not be safe. Its place is the one that stands in the way."""


class Draft:
    """The edits of one rename, with the project before and after them."""

    def __init__(self, editor: Editor, navigator: Navigator, old: str, new: str) -> None:
        self._editor, self.before, self.old, self.new = editor, navigator, old, new
        self.edits: dict[ProjectFile, dict[Extent, str]] = {}
        # A file that gets another name, and its new path.
        self.move: tuple[ProjectFile, str] | None = None
        # What the user has to do or know afterwards.
        self.notes: list[str] = []

    def refuse(self, place: Location | Node, reason: str) -> NoReturn:
        place = self.before.files.locator.code(place) if isinstance(place, Node) else place
        message = f"Cannot rename '{self.old}' to '{self.new}': {reason}"
        raise RenameRefused(message, file=place.file, line=place.line, column=place.column)

    def edit(self, file: ProjectFile, extent: Extent, text: str | None = None) -> None:
        """Put the new name, or this text, in place of a range."""
        if file.package != self.before.files.root_package:
            self.refuse(file.location(extent), f"the package '{file.package}' uses it, and packages are not edited.")
        self.edits.setdefault(file, {})[extent] = self.new if text is None else text

    def require_whole_project(self) -> None:
        """Refuse if a file that has the old name does not load, since what it means there cannot be told."""
        files = list(self.before.files.containing(self.old))
        for file in files:
            if (
                file.is_yaml
                and not file.scalars
                and any(line.partition("#")[0].strip(" -") for line in file.text.split("\n"))
            ):
                self.refuse(Location(file.path), "this file may use it, and cannot be read as YAML.")
        having = {file.source.original_file_path for file in files if file.source}
        for problem in self.before.project.manifest.diagnostics:
            if problem.file in having and problem.severity == "error":
                place = Location(problem.file, problem.line or 1)
                self.refuse(place, f"this file may use it, and has an error. Mend that first. {problem.message}")

    @cached_property
    def after(self) -> Navigator:
        """The project with the edits. Ask for it only when they are all made."""
        project, scope = self.before.project, self.before.inference.scope
        texts = {file.path: edited(file.text, edits) for file, edits in self.edits.items()}
        renamed = project
        if self.move and (source := self.move[0].source):
            file, path = self.move
            texts[path] = texts.pop(file.path, file.text)
            names = {key: _beside(getattr(source, key), path) for key in ("original_file_path", "path", "absolute")}
            found = {
                kind: [replace(each, **names) if each is source else each for each in files]
                for kind, files in project.files.found.items()
            }
            renamed = dataclasses.replace(project, files=ParsedFiles(found))
        renamed = with_unsaved(renamed, texts, scope, project)
        files = ProjectFiles(renamed, {**self.before.files.texts, **texts})
        return Navigator(self._editor.inference(renamed, scope, patient=True), files)

    def successor(self, node: Node) -> Node:
        """Return what a node becomes. A test's unique id changes with the names in it, so it goes by its position."""
        file, manifest = self.before.files.of(node), self.after.project.manifest
        later = self.after.files.get(self.move[1] if self.move and self.move[0] is file else file.path)
        ids = {old.unique_id: new.unique_id for old, new in zip(file.nodes, later.nodes, strict=False)}
        found = manifest.resources.get(ids.get(node.unique_id, node.unique_id))
        if found and (problem := manifest.problem_with(found)) and not self.before.project.manifest.problem_with(node):
            self.refuse(Location(file.path, problem.line or 1), f"this would break. {problem.message}")
        if found is None or found.enabled != node.enabled or len(file.nodes) != len(later.nodes):
            self.refuse(node, f"the {node.resource_type} '{node.name}' would be lost.")
        return found

    def require_no_new_mistakes(self, nodes: Collection[Node]) -> None:
        """Refuse unless these nodes keep their parents, and `check` finds no more in them than it does now."""
        before, after = self.before.project.manifest, self.after.project.manifest
        later = {node.unique_id: self.successor(node).unique_id for node in nodes}
        for node in nodes:
            parents = {later.get(each, each) for each in before.parents.get(node.unique_id, ())}
            if parents != set(after.parents.get(later[node.unique_id], ())):
                self.refuse(node, f"'{node.name}' would depend on other nodes than it does now.")
        paths = {self.move[1]: self.move[0].path} if self.move else {}
        known = Counter((each.file, each.code) for each in _mistakes(self.before.inference, later.keys()))
        for each in _mistakes(self.after.inference, later.values()):
            key = paths.get(each.file, each.file), each.code
            known[key] -= 1
            # dbt_project.yml is not read again, so its old text would seem to be wrong.
            if known[key] < 0 and not (each.file == PROJECT_FILE and self.before.files.get(PROJECT_FILE) in self.edits):
                self.refuse(Location(key[0], each.line, each.column), f"this would break. {each.message}")


def _mistakes(inference: Inference, unique_ids: Iterable[str]) -> list[FileProblem]:
    return ProjectCheck(inference, set(unique_ids)).run().diagnostics


def _beside(path: str, other: str) -> str:
    """Return a path with the other's file name."""
    return path[: max(path.rfind("/"), path.rfind("\\")) + 1] + posixpath.basename(other)
