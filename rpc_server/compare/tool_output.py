"""What one tool made of the project."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import msgspec

from rpc_server.errors import Error

Resource = dict[str, Any]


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
    disabled: dict[str, msgspec.Raw] | None = None


@dataclass
class ToolOutput:
    manifest: _ComparedManifest
    # Why each node that has no compiled SQL has none, where that is known.
    errors: dict[str, str] = field(default_factory=dict)
    # Nodes that compiled in a run of their own, and so have no SQL in the manifest.
    compiled_apart: frozenset[str] = frozenset()

    @classmethod
    def read(cls, data: bytes, file: str) -> ToolOutput:
        try:
            return cls(msgspec.json.decode(data, type=_ComparedManifest))
        except msgspec.DecodeError as error:
            raise Error(f"This is not a dbt manifest: {error}.", file=file) from None

    @cached_property
    def resources(self) -> dict[str, Resource]:
        """Everything that is compared. Of a disabled node, that is only the fact."""
        m = self.manifest
        disabled = {unique_id: {"disabled": True} for unique_id in m.disabled or ()}
        semantic = m.metrics | m.semantic_models | m.saved_queries
        return disabled | m.nodes | m.sources | m.exposures | semantic | m.unit_tests | m.groups | m.functions

    @property
    def invocation_id(self) -> str | None:
        return self.manifest.metadata.get("invocation_id")

    @property
    def started_at(self) -> datetime:
        text = self.manifest.metadata.get("run_started_at") or self.manifest.metadata.get("generated_at")
        return datetime.fromisoformat(text) if text else datetime.now(UTC)
