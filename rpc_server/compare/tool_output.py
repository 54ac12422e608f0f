"""What one tool made of the project."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from operator import itemgetter
from typing import Any

import msgspec

from rpc_server.errors import Error

Resource = dict[str, Any]

_METADATA = ("dbt_schema_version", "project_name", "project_id", "adapter_type", "quoting", "env")


def _of_code(node: Resource) -> Resource:
    """Return the fields that a node's code decides. dbt applies properties to a disabled node only in part."""
    return {name: node.get(name) for name in ("name", "package_name", "original_file_path", "raw_code", "refs")}


class _ComparedManifest(msgspec.Struct):
    metadata: dict[str, Any]
    nodes: dict[str, Resource]
    sources: dict[str, Resource] = {}
    exposures: dict[str, Resource] = {}
    metrics: dict[str, Resource] = {}
    semantic_models: dict[str, Resource] = {}
    saved_queries: dict[str, Resource] = {}
    unit_tests: dict[str, Resource] = {}
    groups: dict[str, Resource] = {}
    functions: dict[str, Resource] = {}
    disabled: dict[str, list[Resource]] | None = None
    macros: dict[str, Resource] = {}
    docs: dict[str, Resource] = {}
    selectors: dict[str, Resource] = {}
    parent_map: dict[str, list[str]] | None = None
    child_map: dict[str, list[str]] | None = None
    group_map: dict[str, list[str]] | None = None


@dataclass
class ToolOutput:
    """One tool's manifest, and the errors of its nodes."""

    manifest: _ComparedManifest
    # Why each node that has no compiled SQL has none, where that is known.
    errors: dict[str, str] = field(default_factory=dict)
    # Nodes that compiled in a run of their own, and so have no SQL in the manifest.
    compiled_apart: frozenset[str] = frozenset()
    # What this tool selects as `state:modified` against the other's manifest.
    modified: frozenset[str] = frozenset()

    @classmethod
    def read(cls, data: bytes, file: str) -> ToolOutput:
        try:
            return cls(msgspec.json.decode(data, type=_ComparedManifest))
        except msgspec.DecodeError as error:
            raise Error(f"This is not a dbt manifest: {error}.", file=file) from None

    @cached_property
    def resources(self) -> dict[str, Resource]:
        """The resources by unique id. Of disabled ones that share an id, the last by its path stands for all."""
        m = self.manifest
        by_path = itemgetter("original_file_path")
        disabled = {
            key: {**_of_code(max(nodes, key=by_path)), "disabled": True} for key, nodes in (m.disabled or {}).items()
        }
        semantic = m.metrics | m.semantic_models | m.saved_queries
        return disabled | m.nodes | m.sources | m.exposures | semantic | m.unit_tests | m.groups | m.functions

    @cached_property
    def definitions(self) -> dict[str, Resource]:
        """The rest of the manifest: macros, docs blocks, selectors and metadata."""
        m = self.manifest
        own = {key: each for key, each in (m.macros | m.docs).items() if not self.is_built_in(key)}
        whole = {name: m.metadata.get(name) for name in _METADATA}
        whole |= {"group_map": {name: sorted(members) for name, members in (m.group_map or {}).items()}}
        return own | {f"selector.{name}": each for name, each in m.selectors.items()} | {"metadata.project": whole}

    def is_built_in(self, unique_id: str) -> bool:
        """Return whether a macro or a docs block is one that the tool brings, which each writes in its own way."""
        return unique_id.split(".")[1] in ("dbt", f"dbt_{self.manifest.metadata.get('adapter_type')}", "dbt_spark")

    @property
    def invocation_id(self) -> str | None:
        return self.manifest.metadata.get("invocation_id")

    @property
    def started_at(self) -> datetime:
        text = self.manifest.metadata.get("run_started_at") or self.manifest.metadata.get("generated_at")
        return datetime.fromisoformat(text) if text else datetime.now(UTC)
