"""The order in which dbt parses nodes. Macros loop over `graph` to write SQL, so it must list them in that order."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rpc_server.config import ProjectConfig
from rpc_server.context.nodes import Node

_KINDS = ("model", "snapshot", "analysis", "test", "seed", "operation")
_PROPERTY_ENDINGS = (".yml", ".yaml")


def in_parse_order(nodes: Iterable[Node], config: ProjectConfig) -> list[Node]:
    return sorted(nodes, key=_ParseOrder(config).of_node)


class _ParseOrder:
    """dbt reads each package's code, then each one's YAML, and takes files as the file system lists them."""

    def __init__(self, config: ProjectConfig) -> None:
        self._packages = config.packages
        self._listings: dict[str, dict[str, int]] = {}
        self._files: dict[tuple[str, str], tuple[Any, ...]] = {}
        installed = {
            os.path.realpath(config.packages_path / name): at
            for name, at in self._listing(config.packages_path).items()
        }
        self._ranks = {name: installed.get(os.path.realpath(each.root), -1) for name, each in config.packages.items()}

    def of_node(self, node: Node) -> tuple[Any, ...]:
        package, file = node.package_name, node.original_file_path
        if node.patch_path and node.version is not None:
            # A model gets its version, and with that a new id, when its YAML is read.
            package, _, file = node.patch_path.partition("://")
        if node.resource_type == "operation":
            return 0, self._ranks[package], len(_KINDS)
        if not file.lower().endswith(_PROPERTY_ENDINGS):
            kind = _KINDS.index(node.resource_type) if node.resource_type in _KINDS else 0
            return 0, self._ranks[package], kind, self._of_file(package, file)
        tests_a_source = bool(node.generic_test and node.generic_test.file_key_name.startswith("sources."))
        return 1 + tests_a_source, self._ranks[package], 0, self._of_file(package, file)

    def _of_file(self, package: str, file: str) -> tuple[Any, ...]:
        if (package, file) not in self._files:
            own = self._packages[package]
            folders = (*own.model_paths, *own.seed_paths, *own.snapshot_paths, *own.analysis_paths, *own.macro_paths)
            starts = (os.path.normpath(folder) + "/" for folder in (*folders, *own.test_paths))
            index, start = next(((at, each) for at, each in enumerate(starts) if file.startswith(each)), (0, ""))
            parts, folder, steps = file.removeprefix(start).split("/"), os.path.join(own.root, start), []
            for depth, part in enumerate(parts, 1):
                # A folder's own files come before those of the folders in it.
                steps.append((depth < len(parts), self._listing(folder).get(part, 0)))
                folder = os.path.join(folder, part)
            self._files[package, file] = file.endswith((".py", ".yaml")), index, steps
        return self._files[package, file]

    def _listing(self, folder: str | Path) -> dict[str, int]:
        if (listing := self._listings.get(str(folder))) is None:
            try:
                names = os.listdir(folder)
            except OSError:
                names = []
            listing = self._listings[str(folder)] = {name: at for at, name in enumerate(names)}
        return listing
