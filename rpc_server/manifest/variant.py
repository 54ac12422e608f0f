"""The manifest as it is under one request's vars, parsed only as far as the request looks."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from rpc_server.context.nodes import Node
from rpc_server.errors import ProjectDiagnostic
from rpc_server.manifest.manifest import Manifest, index_keys
from rpc_server.manifest.parsers.base import Parsed


class LazyManifest(Manifest):
    """A manifest that parses each node when it is asked for.

    A thousand models may read a var, while a query refs two of them. Whatever needs the rest gets a whole parse.
    """

    def __init__(self, base: Manifest, reparse: Callable[[Node], Parsed | None], whole: Callable[[], Manifest]) -> None:
        """Start from `base`. `reparse` gives a node's file under the new vars, or None if they cannot change it."""
        self._base = base
        self._reparse = reparse
        self._parse_whole = whole
        self._fresh: dict[tuple[str, str], Parsed | None] = {}
        self._lock = threading.Lock()
        # What no var can change. `__getattr__` takes every other field from the whole parse.
        self.config, self.macros, self.outside = base.config, base.macros, base.outside

    def __getattr__(self, name: str) -> Any:
        return getattr(self._whole, name)

    @cached_property
    def _whole(self) -> Manifest:
        return self._parse_whole()

    @property
    def _is_whole(self) -> bool:
        return "_whole" in vars(self)

    def _file_of(self, node: Node) -> Parsed | None:
        key = node.package_name, node.original_file_path
        with self._lock:
            if key not in self._fresh:
                self._fresh[key] = self._reparse(node)
            return self._fresh[key]

    def candidates_for(self, key: tuple[str, ...]) -> Mapping[str, Node] | None:
        if self._is_whole:
            return self._whole.candidates_for(key)
        known = list(self._base.index.get(key, {}).values())
        for off in self._base.disabled_index.get(key, {}).values():
            known += self._base.disabled[off.unique_id]
        now = (each for node in known for each in (self._file_of(node) or Parsed(nodes=[node])).nodes)
        return {node.package_name: node for node in now if node.enabled and key in index_keys(node)}

    def is_disabled(self, key: tuple[str, ...]) -> bool:
        return self._base.is_disabled(key)

    def problem_with(self, node: Node) -> ProjectDiagnostic | None:
        if self._is_whole:
            return self._whole.problem_with(node)
        if (parsed := self._file_of(node)) is None:
            return self._base.problem_with(node)
        return next((problem for problem in parsed.problems if problem.unique_id == node.unique_id), None)
