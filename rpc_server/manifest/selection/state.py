"""The artifacts of an earlier run, written by dbt or by us."""

from __future__ import annotations

import re
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from rpc_server.context.nodes import REFABLE
from rpc_server.errors import InvalidParams

_Resources = dict[str, dict[str, Any]]


class _Macro(msgspec.Struct):
    macro_sql: str


class _Manifest(msgspec.Struct):
    nodes: _Resources
    metadata: dict[str, Any] = {}
    sources: _Resources = {}
    exposures: _Resources = {}
    metrics: _Resources = {}
    semantic_models: _Resources = {}
    saved_queries: _Resources = {}
    unit_tests: _Resources = {}
    functions: _Resources = {}
    macros: dict[str, _Macro] = {}


class _PreviousResult(msgspec.Struct):
    unique_id: str
    status: str
    max_loaded_at: datetime | None = None


class _Results(msgspec.Struct):
    results: list[_PreviousResult]
    args: dict[str, Any] = {}


def is_before_1_12(metadata: dict[str, Any]) -> bool:
    return bool(re.match(r"1\.(\d|1[01])\.", str(metadata.get("dbt_version"))))


class State:
    """A target folder. Each file is read when it is first needed, and is an error only then."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)

    @cached_property
    def nodes(self) -> _Resources:
        """Every resource of the graph, in manifest.json's form."""
        old = self._manifest
        semantic = old.metrics | old.semantic_models | old.saved_queries
        return old.nodes | old.sources | old.exposures | old.unit_tests | old.functions | semantic

    @cached_property
    def is_older(self) -> bool:
        """Whether the manifest is from before dbt 1.12, which changed how configs and checksums are written."""
        return is_before_1_12(self._manifest.metadata)

    @cached_property
    def macros(self) -> dict[str, str]:
        """Each macro's text, less the white space that dbt takes in around a block with `{%-` or `-%}`."""
        return {unique_id: macro.macro_sql.strip() for unique_id, macro in self._manifest.macros.items()}

    @cached_property
    def args(self) -> dict[str, Any]:
        """The arguments of the command that wrote run_results.json."""
        return self._run_results.args

    @cached_property
    def _run_results(self) -> _Results:
        return self._read("run_results.json", _Results)

    @cached_property
    def statuses(self) -> dict[str, str]:
        return {result.unique_id: result.status for result in self._run_results.results}

    @cached_property
    def loaded_at(self) -> dict[str, float]:
        """When each source was last loaded, for those whose freshness check got an answer."""
        results = self._read("sources.json", _Results).results
        return {result.unique_id: result.max_loaded_at.timestamp() for result in results if result.max_loaded_at}

    @cached_property
    def deferrable(self) -> dict[str, tuple[str | None, str, str]]:
        """The database, schema and alias of each node that `ref` or `function` can be deferred to."""
        try:
            return {
                unique_id: (node["database"], node["schema"], node["alias"])
                for unique_id, node in (self._manifest.nodes | self._manifest.functions).items()
                if node["resource_type"] in (*REFABLE, "function") and node["config"].get("materialized") != "ephemeral"
            }
        except KeyError as error:
            raise InvalidParams(f"A node in {self.path / 'manifest.json'} has no {error}.") from None

    @cached_property
    def _manifest(self) -> _Manifest:
        return self._read("manifest.json", _Manifest)

    def _read(self, name: str, kind: type) -> Any:
        path = self.path / name
        try:
            return msgspec.json.decode(path.read_bytes(), type=kind)
        except OSError as error:
            raise InvalidParams(f"The state in {path} cannot be read: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise InvalidParams(f"{path} is not a valid {name}: {error}.") from None
