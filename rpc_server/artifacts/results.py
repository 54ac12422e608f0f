"""How each node of a run went, and the files that record it: run_results.json and sources.json."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import msgspec

from rpc_server.artifacts.encoding import compiled_fields, to_json
from rpc_server.artifacts.metadata import artifact_metadata, utc_text
from rpc_server.files import write_atomic

if TYPE_CHECKING:
    from rpc_server.compiler import Compiled
    from rpc_server.context.invocation import Invocation
    from rpc_server.context.nodes import Node
    from rpc_server.manifest.manifest import Manifest
    from rpc_server.manifest.project import Project

SOURCES_SCHEMA = "sources/v3"


class Status(StrEnum):
    """How a node ended, in dbt's words."""

    SUCCESS = "success"
    NO_OP = "no-op"
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"
    ERROR = "error"
    # A source whose freshness could not be read. `error` there means that it is too old.
    RUNTIME_ERROR = "runtime error"
    SKIPPED = "skipped"

    @property
    def ok(self) -> bool:
        return self in (Status.SUCCESS, Status.NO_OP, Status.PASS, Status.WARN)

    @property
    def is_failure(self) -> bool:
        return not self.ok and self is not Status.SKIPPED


class TimingInfo(msgspec.Struct):
    """When one step of a node began and ended."""

    name: str
    started_at: datetime
    completed_at: datetime

    def to_dict(self, omit_none: bool = False) -> dict[str, str]:
        started, completed = utc_text(self.started_at), utc_text(self.completed_at)
        return {"name": self.name, "started_at": started, "completed_at": completed}


class Freshness(msgspec.Struct, frozen=True):
    """When a source was last loaded, and when that was checked."""

    max_loaded_at: datetime
    snapshotted_at: datetime

    @property
    def age(self) -> float:
        return (self.snapshotted_at - self.max_loaded_at).total_seconds()


class NodeOutcome(msgspec.Struct, frozen=True):
    """What executing a node found."""

    status: Status
    message: str | None = None
    failures: int | None = None
    adapter_response: dict[str, Any] = {}
    freshness: Freshness | None = None
    batch_results: dict[str, Any] | None = None
    # An error's `file`, `line` and `column`, as far as they are known.
    place: dict[str, Any] = {}


class NodeRun(msgspec.Struct):
    """One node's result. It is filled in as the node goes along, so that a failure keeps the earlier timing and SQL."""

    node: Node
    thread_id: str
    outcome: NodeOutcome = NodeOutcome(Status.SKIPPED)
    compiled: Compiled | None = None
    timing: list[TimingInfo] = []
    #: The statements of its templates that were not run, because they write.
    left_out: list[str] = []

    def enter(self, phase: str) -> None:
        """End the phase that is being timed, and begin this one, unless they are the same."""
        if not self.timing or self.timing[-1].name != phase:
            now = self.leave()
            self.timing.append(TimingInfo(phase, now, now))

    def leave(self) -> datetime:
        """End the phase that is being timed."""
        now = datetime.now(UTC)
        if self.timing:
            self.timing[-1].completed_at = now
        return now

    @property
    def execution_time(self) -> float:
        return (self.timing[-1].completed_at - self.timing[0].started_at).total_seconds() if self.timing else 0.0

    def fields(self) -> dict[str, Any]:
        """Return the members that a result has wherever it is shown."""
        outcome = self.outcome
        return {
            "unique_id": self.node.unique_id,
            "status": outcome.status.value,
            "message": outcome.message,
            "failures": outcome.failures,
            "adapter_response": outcome.adapter_response,
            "batch_results": outcome.batch_results,
            "timing": [step.to_dict() for step in self.timing],
            "thread_id": self.thread_id,
            "execution_time": self.execution_time,
        }

    def freshness_fields(self) -> dict[str, Any]:
        """Return the members that a source's result adds. Other results add none."""
        if found := self.outcome.freshness:
            loaded, now = found.max_loaded_at.isoformat(), found.snapshotted_at.isoformat()
            return {"max_loaded_at": loaded, "snapshotted_at": now, "age": found.age}
        return dict.fromkeys(("max_loaded_at", "snapshotted_at", "age")) if self.node.resource_type == "source" else {}

    def node_fields(self, manifest: Manifest) -> dict[str, Any]:
        """Return the node as manifest.json has it, with the SQL that this run compiled.

        It shares values with the manifest.
        """
        fields = manifest.describe(self.node)
        if self.compiled:
            fields |= compiled_fields(self.compiled)
        return fields


def write_run_results(project: Project, invocation: Invocation, results: Iterable[NodeRun], elapsed: float) -> None:
    entries = [
        {
            **result.fields(),
            "compiled": True if result.compiled else None,
            "compiled_code": result.compiled.sql if result.compiled else None,
            "relation_name": result.node.relation_name,
        }
        for result in results
    ]
    _write_results(project, invocation, entries, elapsed)


def write_operation_result(project: Project, invocation: Invocation, unique_id: str, error: str | None) -> None:
    """Write the run_results.json of a `run-operation`, whose one result is its macro's."""
    timing = TimingInfo("execute", invocation.started_at, datetime.now(UTC))
    elapsed = (timing.completed_at - timing.started_at).total_seconds()
    entry: dict[str, Any] = {
        "unique_id": unique_id,
        "status": Status.SUCCESS if error is None else Status.ERROR,
        "message": error,
        "failures": int(error is not None),
        "adapter_response": {},
        "timing": [timing.to_dict()],
        "thread_id": "MainThread",
        "execution_time": elapsed,
        "compiled": False,
    }
    _write_results(project, invocation, [entry | dict.fromkeys(("compiled_code", "relation_name"))], elapsed)


def _write_results(project: Project, invocation: Invocation, entries: list[dict[str, Any]], elapsed: float) -> None:
    metadata = artifact_metadata("run-results/v6", project, invocation)
    # Hints can hold a caller's credentials.
    args = {name: value for name, value in invocation.args.items() if name != "hints"}
    # `retry` must not go to another warehouse.
    args |= {"target": project.config.profile.target_name, "profile": project.config.profile.name}
    document = {"metadata": metadata, "results": entries, "elapsed_time": elapsed, "args": args}
    write_atomic(project.config.target_path / "run_results.json", to_json(document))


def write_sources(project: Project, invocation: Invocation, results: Iterable[NodeRun], elapsed: float) -> None:
    entries = [_source_entry(result) for result in results if result.node.resource_type == "source"]
    metadata = artifact_metadata(SOURCES_SCHEMA, project, invocation)
    document = {"metadata": metadata, "results": entries, "elapsed_time": elapsed}
    write_atomic(project.config.target_path / "sources.json", to_json(document))


def _source_entry(result: NodeRun) -> dict[str, Any]:
    entry = result.fields() | result.freshness_fields()
    if result.outcome.freshness is None:
        return {"unique_id": entry["unique_id"], "error": entry["message"], "status": Status.RUNTIME_ERROR}
    for key in ("message", "failures", "batch_results"):
        del entry[key]
    entry["max_loaded_at_time_ago_in_s"] = entry.pop("age")
    return {**entry, "criteria": result.node.config["freshness"]}
