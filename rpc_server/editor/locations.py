"""Where a node, one of its columns or one of its configs is written."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from rpc_server.context.nodes import Macro, Node
from rpc_server.editor.document import TextDocument
from rpc_server.editor.yaml_tree import composed, is_yaml
from rpc_server.errors import Error
from rpc_server.files import read_text
from rpc_server.manifest.project import Project

_SECTIONS = {"analysis": "analyses", "saved_query": "saved_queries"}


class Location(NamedTuple):
    """A range of a file that is relative to the root project. Lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1


def shown_path(project: Project, item: Node | Macro) -> str | None:
    """Return an item's file, relative to the root project. None for a built-in macro."""
    return _relative(project, item.package_name, item.original_file_path)


def shown_name(node: Node) -> str:
    return f"{node.source_name}.{node.name}" if node.resource_type == "source" else node.name


def _relative(project: Project, package: str, path: str) -> str | None:
    if package == project.config.root.name or not path:
        return path.removeprefix("./") or None
    owner = project.config.packages.get(package)
    return Path(os.path.relpath(owner.root / path, project.config.root.root)).as_posix() if owner else None


class Locator:
    """Finds places in one load of a project. It reads each YAML file at most once."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._trees: dict[tuple[str, str], Any] = {}

    def text(self, package: str, path: str) -> str:
        """Return a file's text as it was parsed, unsaved changes included."""
        files = self._project.files
        file = files.by_name.get((package, path))
        if file and file.kind not in ("seed", "hooks") and (text := file.unsaved or files.parsed[file.absolute].text):
            return text
        try:
            return read_text(self._project.config.packages[package].root / path)
        except (Error, OSError, KeyError):
            return ""

    def code(self, node: Node) -> Location:
        """Return where a node's code starts, or its entry if YAML defines it."""
        if is_yaml(node.original_file_path) and node.resource_type != "operation":
            return self.entry(node)
        text = self.text(node.package_name, node.original_file_path)
        start = text.find(node.raw_code) if node.raw_code else -1
        line, column = (
            (text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)) if start >= 0 else (node.line, 1)
        )
        return Location(shown_path(self._project, node) or "", line, column, line, column)

    def entry(self, node: Node, *words: str) -> Location:
        """Return the node's name in its property file or, inside that entry, the last of `words` that is found.

        Each word is looked for in what the one before it names. A name that Jinja makes is not found.
        """
        package, path = node.package_name, node.original_file_path
        if node.patch_path and node.resource_type != "source":
            package, _, path = node.patch_path.partition("://")
        elif not is_yaml(path):
            return self.code(node)
        found = Location(_relative(self._project, package, path) or path)
        tree = self._tree(package, path)
        for word in (*self._steps(node), *words):
            if (step := _nearest(tree, word)) is not None:
                scalar, tree = step
                start, end = scalar.start_mark, scalar.end_mark
                found = Location(found.file, start.line + 1, start.column + 1, end.line + 1, end.column + 1)
        return found

    def config(self, node: Node, key: str, value: str = "") -> Location:
        """Return where a node gets a config: in its own `config()` call, its properties, or dbt_project.yml."""
        if key in node.config_call and not node.generic_test:
            return self._search(node.package_name, node.original_file_path, key, value) or self.code(node)
        if key in node.config_patch or node.generic_test:
            return self.entry(node, key, value)
        own = self._search(self._project.config.root.name, "dbt_project.yml", key, value)
        return own or self._search(node.package_name, "dbt_project.yml", key, value) or self.code(node)

    def _search(self, package: str, path: str, key: str, value: str) -> Location | None:
        document = TextDocument(self.text(package, path))
        pattern = (
            rf"\b{re.escape(key)}['\"]?\s*[=:][^=:]*?({re.escape(value)})" if value else rf"\b({re.escape(key)})\b"
        )
        if (found := re.search(pattern, document.text)) is None:
            return None
        file = _relative(self._project, package, path) or path
        return Location(file, *document.place(found.start(1)), *document.place(found.end(1)))

    def _steps(self, node: Node) -> Iterator[str]:
        if test := node.generic_test:
            section, _, name = test.file_key_name.partition(".")
            yield from (section, name)
            if section == "sources" and node.sources:
                yield from ("tables", node.sources[-1][1])
            yield from ("columns", test.column_name.strip('"`')) if test.column_name else ()
            yield f"{test.namespace}.{test.name}" if test.namespace else test.name
        elif node.resource_type == "source":
            yield from ("sources", node.source_name, "tables", node.name)
        else:
            yield from (_SECTIONS.get(node.resource_type, f"{node.resource_type}s"), node.name)

    def _tree(self, package: str, path: str) -> Any:
        if (package, path) not in self._trees:
            self._trees[package, path] = composed(self.text(package, path))
        return self._trees[package, path]


def _nearest(tree: Any, word: str) -> tuple[Any, Any] | None:
    """Return the least deep scalar that is this word, and what it names: a key's value, or the entry of a `name`."""
    level = [tree] if word else []
    while level:
        deeper = []
        for node in level:
            if isinstance(node, yaml.ScalarNode) and node.value == word:
                return node, node
            if isinstance(node, yaml.SequenceNode):
                deeper += node.value
            for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
                if key.value == word:
                    return key, value
                if key.value == "name" and value.value == word and node is not tree:
                    return value, node
                deeper += [value] if key.value not in ("name", "description") else []
        level = deeper
    return None
