"""The selection methods. Each turns a value into a test of one node."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from rpc_server.context.nodes import NODE_TYPES, Node
from rpc_server.context.settings import HOOK_SPELLINGS
from rpc_server.errors import InvalidParams, suggest
from rpc_server.manifest.selection.changes import Changes, Warn
from rpc_server.manifest.selection.state import State

if TYPE_CHECKING:
    from rpc_server.manifest.project import Project

Matcher = Callable[[Node], object]

_NAMED_TYPES = ("exposure", "metric", "semantic_model", "saved_query", "unit_test")
_RESOURCE_TYPES = NODE_TYPES | {"source", *_NAMED_TYPES}
_WILDCARD = re.compile(r"[*?\[\]]")
_TEST_TYPES: dict[str, Matcher] = {
    "generic": lambda node: node.generic_test,
    "singular": lambda node: node.resource_type == "test" and not node.generic_test,
    "data": lambda node: node.resource_type == "test",
    "unit": lambda node: node.resource_type == "unit_test",
}
_VERSION_ORDER = {"latest": 0, "prerelease": 1, "old": -1, "none": None}


class SelectorMethods:
    """Finds the nodes that one method and value match."""

    def __init__(self, project: Project, state: State | None, warn: Warn) -> None:
        self._project = project
        self._nodes = project.manifest.enabled
        self._given_state = state
        self._warn = warn
        self._methods: dict[str, Callable[[str], Matcher]] = {
            "fqn": _fqn,
            "tag": lambda value: lambda node: any(fnmatchcase(tag, value) for tag in node.tags),
            "group": _group,
            "access": _access,
            "source": _source,
            "path": self._path,
            "file": _file,
            "package": self._package,
            "test_name": _test_name,
            "test_type": _test_type,
            "resource_type": _resource_type,
            "version": _version,
            "state": lambda value: self._changes.matcher(value),
            "result": self._result,
            "source_status": self._source_status,
            **{kind: partial(_named, kind) for kind in _NAMED_TYPES},
        }

    def search(self, method: str, value: Any) -> set[str]:
        name, *arguments = method.split(".")
        if name == "config":
            matches = _config(arguments, value)
        elif name in self._methods:
            matches = self._methods[name](str(value))
        else:
            known = ["config", "selector", *self._methods]
            raise InvalidParams(f"'{name}' is not a selection method.{suggest(name, known)}")
        return {node.unique_id for node in self._candidates(name, str(value)) if matches(node)}

    def _candidates(self, method: str, value: str) -> Iterable[Node]:
        """Return the nodes that may match. Schedulers pass thousands of plain names, so those are looked up."""
        if method != "fqn" or _WILDCARD.search(value):
            return self._nodes.values()
        parts = value.split(".")
        index = self._project.manifest.by_fqn_part
        return [node for key in {parts[-1], "_".join(parts[-2:])} for node in index.get(key, ())]

    @property
    def _state(self) -> State:
        if self._given_state is None:
            raise InvalidParams("This selection compares with an earlier run. Pass `state`: that run's target folder.")
        return self._given_state

    @cached_property
    def _changes(self) -> Changes:
        return Changes(self._project, self._state, self._warn)

    def _path(self, value: str) -> Matcher:
        root = self._project.config.root.root
        try:
            paths = (
                {str(path.relative_to(root)) for path in root.glob(value)} if os.path.normpath(value) != "." else {""}
            )
        except (ValueError, NotImplementedError, OSError):
            raise InvalidParams(f'Invalid path selector "{value}". Give a path or glob inside the project.') from None

        def matches(node: Node) -> bool:
            if node.patch_path and node.patch_path.partition("://")[2] in paths:
                return True
            path = node.original_file_path
            while path and path not in paths:
                path = path.rpartition("/")[0]
            return path in paths

        return matches

    def _package(self, value: str) -> Matcher:
        pattern = self._project.config.root.name if value == "this" else value
        return lambda node: fnmatchcase(node.package_name, pattern)

    def _result(self, value: str) -> Matcher:
        statuses = self._state.statuses
        return lambda node: statuses.get(node.unique_id) == value

    def _source_status(self, value: str) -> Matcher:
        _expect("source_status", value, ["fresher"])
        before, now = self._state.loaded_at, State(self._project.config.target_path).loaded_at
        fresher = {source for source, time in now.items() if source not in before or time > before[source]}
        return lambda node: node.unique_id in fresher


def _fqn(value: str) -> Matcher:
    if value == "*":
        return lambda node: node.resource_type != "source"
    parts = value.split(".")
    plain = next((index for index, part in enumerate(parts) if _WILDCARD.search(part)), len(parts))
    pattern = ".".join(parts[plain:])

    def matches(fqn: list[str], versioned: bool) -> bool:
        name = fqn[-2 if versioned else -1]
        if name == value or (versioned and "_".join(fqn[-2:]) == "_".join(parts[-2:])):
            return True
        flat = ".".join(fqn).split(".")
        if len(flat) < len(parts) or flat[:plain] != parts[:plain]:
            return False
        if plain == len(parts):
            return True
        return fnmatchcase(".".join(flat[plain:]), pattern) or (len(parts) == 1 and fnmatchcase(name, value))

    def matches_node(node: Node) -> bool:
        versioned = node.resource_type == "model" and node.version is not None
        return node.resource_type != "source" and (matches(node.fqn, versioned) or matches(node.fqn[1:], versioned))

    return matches_node


def _group(value: str) -> Matcher:
    groupable = NODE_TYPES | {"metric"}
    return lambda node: (
        node.resource_type in groupable and (group := node.config.get("group")) and fnmatchcase(group, value)
    )


def _access(value: str) -> Matcher:
    return lambda node: node.resource_type == "model" and node.config.get("access", "protected") == value


def _source(value: str) -> Matcher:
    parts = value.split(".")
    if len(parts) > 3:
        raise InvalidParams(f'Invalid source selector "{value}". Write source, source.table or package.source.table.')
    patterns = ["*", value, "*"] if len(parts) == 1 else ["*", *parts][-3:]
    return lambda node: (
        node.resource_type == "source"
        and all(map(fnmatchcase, (node.package_name, node.source_name, node.name), patterns))
    )


def _named(kind: str, value: str) -> Matcher:
    if value.count(".") > 1:
        raise InvalidParams(f'Invalid {kind} selector "{value}". Write name or package.name.')
    patterns = ["*", *value.split(".")][-2:]
    return lambda node: node.resource_type == kind and all(map(fnmatchcase, (node.package_name, node.name), patterns))


def _file(value: str) -> Matcher:
    def matches(node: Node) -> bool:
        path = PurePath(node.original_file_path)
        return fnmatchcase(path.name, value) or fnmatchcase(path.stem, value)

    return matches


def _config(keys: list[str], value: Any) -> Matcher:
    keys = [HOOK_SPELLINGS.get(key, key) for key in keys]
    text = str(value).lower()
    wanted = [value, text == "true"] if text in ("true", "false") else [value]

    def matches(node: Node) -> bool:
        found: Any = node.config
        for key in keys:
            if not isinstance(found, dict) or key not in found:
                return False
            found = found[key]
        if keys == ["severity"]:
            return str(found).lower() == text
        return any(item in wanted for item in (found if isinstance(found, list | tuple) else [found]))

    return lambda node: (node.resource_type in NODE_TYPES or node.resource_type == "source") and matches(node)


def _test_name(value: str) -> Matcher:
    def matches(node: Node) -> bool:
        name = node.name if node.resource_type == "unit_test" else node.generic_test and node.generic_test.name
        return isinstance(name, str) and fnmatchcase(name, value)

    return matches


def _test_type(value: str) -> Matcher:
    return _TEST_TYPES[_expect("test_type", "generic" if value == "schema" else value, _TEST_TYPES)]


def _resource_type(value: str) -> Matcher:
    _expect("resource_type", value, _RESOURCE_TYPES)
    return lambda node: node.resource_type == value


def _version(value: str) -> Matcher:
    wanted = _VERSION_ORDER[_expect("version", value, _VERSION_ORDER)]
    return lambda node: node.resource_type == "model" and _version_order(node) == wanted


def _version_order(model: Node) -> int | None:
    """Return -1, 0 or 1 as the model's version is before, at or after the latest. Numbers compare as numbers."""
    if model.version is None:
        return None
    pair: list[Any] = [str(model.version), str(model.latest_version)]
    try:
        version, latest = map(float, pair)
    except ValueError:
        version, latest = pair
    return (version > latest) - (version < latest)


def _expect(method: str, value: str, known: Iterable[str]) -> str:
    if value not in known:
        raise InvalidParams(f'Invalid {method} selector "{value}". Expected one of: {", ".join(sorted(known))}.')
    return value
