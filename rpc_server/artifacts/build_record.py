"""Remembers which code each relation was last built from, so that a preview can tell what has changed since."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import msgspec

from rpc_server.artifacts.results import NodeRun, Status
from rpc_server.context.invocation import Invocation
from rpc_server.context.nodes import REFABLE, Node
from rpc_server.context.settings import var_key
from rpc_server.files import write_atomic
from rpc_server.manifest.project import Project
from rpc_server.manifest.state import input_hashes

FILE_NAME = "rpc_server_built.msgpack"


class Build(msgspec.Struct, array_like=True, gc=False):
    """What one relation was last built from, and when."""

    # The macros, vars and variables that the node's templates read, and the ephemeral models that they took in.
    reads: list[str]
    ephemerals: list[str]
    # Of the node and of all those. Empty after a build with only some of the rows.
    digest: str
    built_at: float
    # When it was last built from other code than the time before, its own or an ancestor's.
    changed_at: float


class BuildRecord:
    """The last build of each relation. One that it does not know, such as one that dbt built, counts as changed."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._path: Path = project.config.target_path / FILE_NAME
        self._meaning = cache(self._meaning_of)
        self._changes_above: dict[str, float] = {}
        try:
            self._builds = msgspec.msgpack.decode(self._path.read_bytes(), type=dict[str, Build])
        except (OSError, msgspec.DecodeError):
            self._builds = {}

    def has_changed(self, node: Node) -> bool:
        """Return whether the node's code differs from its last build's, or an ancestor was rebuilt from new code."""
        build = self._builds.get(self._key(node))
        if build is None or build.digest != self._digest(node, build.reads, build.ephemerals):
            return True
        return node.materialized != "view" and self._last_change_above(node.unique_id) > build.built_at

    def add(self, results: Iterable[NodeRun], invocation: Invocation) -> None:
        """Note the relations that a run has built, and save the record."""
        built = [
            each for each in results if each.outcome.status is Status.SUCCESS and each.node.resource_type in REFABLE
        ]
        now, partial = time.time(), invocation.empty or invocation.sample or invocation.which == "clone"
        for result in built:
            reads = sorted(result.compiled.reads) if result.compiled else []
            ephemerals = [unique_id for unique_id, _ in result.compiled.ctes] if result.compiled else []
            digest = "" if partial else self._digest(result.node, reads, ephemerals)
            before = self._builds.get(key := self._key(result.node))
            changed_at = now
            if before and before.digest == digest and self._last_change_above(result.node.unique_id) <= before.built_at:
                changed_at = before.changed_at
            self._builds[key] = Build(reads, ephemerals, digest, now, changed_at)
        if built:
            write_atomic(self._path, msgspec.msgpack.encode(self._builds))

    def _last_change_above(self, unique_id: str) -> float:
        if unique_id not in self._changes_above:
            manifest, latest = self._project.manifest, 0.0
            for parent in manifest.parents.get(unique_id, ()):
                build = self._builds.get(self._key(manifest.resources[parent]))
                latest = max(latest, build.changed_at if build else 0, self._last_change_above(parent))
            self._changes_above[unique_id] = latest
        return self._changes_above[unique_id]

    def _key(self, node: Node) -> str:
        return f"{self._project.config.profile.target_name} {node.relation_name}"

    def _digest(self, node: Node, reads: list[str], ephemerals: list[str]) -> str:
        resources = self._project.manifest.resources
        nodes = [node, *(resources[each] for each in ephemerals if each in resources)]
        code = [(each.checksum, each.raw_code, each.config) for each in nodes]
        meanings = [self._meaning(node.package_name, name) for name in reads]
        return hashlib.sha256(repr((code, meanings)).encode(errors="replace")).hexdigest()[:32]

    def _meaning_of(self, package: str, name: str) -> str:
        """Return a hash of what a name that a template read stands for now."""
        config = self._project.config
        macros = [macros[name].macro_sql for macros in self._project.macros.packages.values() if name in macros]
        var = config.vars_for(package).get(name.removeprefix(var_key("")))
        return hashlib.sha256(repr((macros, var, input_hashes(config, [name]))).encode(errors="replace")).hexdigest()
