"""A project's files as an editor has them: by path, with unsaved text, and with the nodes that each defines."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rpc_server.config.options import PROJECT_FILE
from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.nodes import Macro, Node
from rpc_server.editor.document import Extent, TextDocument
from rpc_server.editor.locations import Location, Locator, shown_path
from rpc_server.editor.yaml_tree import Scalar, is_yaml, scalars
from rpc_server.manifest.project import Project
from rpc_server.manifest.scan import SourceFile

_CODE_KINDS = ("model", "snapshot", "analysis", "test")


@dataclass(eq=False)
class ProjectFile:
    """One file's text, and the nodes that it defines."""

    # Relative to the root project.
    path: str
    package: str
    document: TextDocument
    # None for a file that the project does not read, such as one that has never been saved.
    source: SourceFile | None
    nodes: list[Node]

    @property
    def text(self) -> str:
        return self.document.text

    @property
    def is_yaml(self) -> bool:
        return is_yaml(self.path)

    @property
    def is_query(self) -> bool:
        """Whether the text renders to a query, as a model's does and a macro file's does not."""
        return ".sql" in self.path.lower() and (self.source is None or self.source.kind in _CODE_KINDS)

    @cached_property
    def scalars(self) -> list[Scalar]:
        return scalars(self.document) if self.is_yaml else []

    def model(self, project: Project) -> str | None:
        """Return the `model` param that means this file's node. A name is found sooner than a path is."""
        if not self.nodes or self.is_yaml:
            return None
        node = self.nodes[0]
        candidates = project.manifest.candidates_for(("ref", node.name)) or {}
        return node.name if [each.unique_id for each in candidates.values()] == [node.unique_id] else self.path

    def location(self, extent: Extent) -> Location:
        return Location(self.path, *self.document.place(extent[0]), *self.document.place(extent[1]))


class ProjectFiles:
    """The files as one request sees them.

    `texts` are the open files by path, and may be newer than the project's parse of them.
    """

    def __init__(self, project: Project, texts: Mapping[str, str]) -> None:
        self.project, self.texts = project, texts
        self.root_package = project.config.root.name
        self.locator = Locator(project)
        self._files: dict[str, ProjectFile] = {}

    def get(self, path: str) -> ProjectFile:
        """Return the file at a path that is relative to the root project."""
        if path not in self._files:
            source = self._source(path)
            package = source.package if source else self.root_package
            text = self.texts.get(path)
            if text is None:
                text = self.locator.text(package, source.original_file_path if source else path)
            nodes = list(self.project.files.parsed[source.absolute].nodes) if source else []
            self._files[path] = ProjectFile(path, package, TextDocument(text.removeprefix("\ufeff")), source, nodes)
        return self._files[path]

    def of(self, item: Node | Macro) -> ProjectFile:
        return self.get(shown_path(self.project, item) or "")

    def concerned(self, file: ProjectFile) -> set[str]:
        """Return the unique ids of the nodes that a file defines or describes."""
        own = f"{file.package}://{file.source.original_file_path}" if file.source and file.is_yaml else None
        described = (node for node in self.project.manifest.resources.values() if node.patch_path == own) if own else ()
        return {node.unique_id for node in (*file.nodes, *described)}

    def containing(self, word: str) -> Iterator[ProjectFile]:
        """Yield the code and YAML files, those of packages included, that have this text in any letter case."""
        word = word.lower()
        for (package, name), source in self.project.files.by_name.items():
            if package != BUILT_IN and source.kind not in ("seed", "docs", "fixture"):
                path = self._prefixes[package] + name.removeprefix("./")
                if word in (self.texts.get(path) or self.locator.text(package, name)).lower():
                    yield self.get(path)

    def _source(self, path: str) -> SourceFile | None:
        for package, prefix in self._prefixes.items():
            name = path.removeprefix(prefix)
            key = package, f"./{name}" if name == PROJECT_FILE else name
            if path.startswith(prefix) and (found := self.project.files.by_name.get(key)):
                return found
        return None

    @cached_property
    def _prefixes(self) -> dict[str, str]:
        """What stands before the paths of each package's files."""
        config = self.project.config
        return {
            name: ""
            if package is config.root
            else Path(os.path.relpath(package.root, config.root.root)).as_posix() + "/"
            for name, package in config.packages.items()
        }
