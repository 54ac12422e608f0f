"""dbt-rpc's response shapes. They are made here, at the edge, and nothing further in knows of them."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import msgspec

from rpc_server.tasks import wire
from rpc_server.tasks.record import LogEntry, TaskRecord

if TYPE_CHECKING:
    from rpc_server.artifacts.results import NodeRun

# dbt-rpc numbers its levels as the logbook package does.
_LEVELS = {logging.DEBUG: 10, logging.INFO: 11, logging.WARNING: 13, logging.ERROR: 14, logging.CRITICAL: 15}
_NODE_KEYS = {"raw_code": "raw_sql", "compiled_code": "compiled_sql"}
_STEP_NAMES = {"compilation": "compile", "execute": "execute"}


def node(manifest_node: dict[str, Any]) -> dict[str, Any]:
    """Return a node as manifest.json has it, under the older names that results use for its SQL."""
    return {_NODE_KEYS.get(key, key): value for key, value in manifest_node.items()}


def node_result(result: NodeRun, manifest_node: dict[str, Any]) -> dict[str, Any]:
    """Return one entry of `results`."""
    left_out = {"left_out": result.left_out} if result.left_out else {}
    own = result.freshness_fields() or {"agate_table": None}
    return {**result.fields(), **left_out, **own, **result.outcome.place, "node": node(manifest_node)}


def brief_result(result: NodeRun) -> dict[str, Any]:
    sql = {"compiled_sql": result.compiled.sql} if result.compiled else {}
    return {
        "unique_id": result.node.unique_id,
        "status": result.outcome.status,
        "node": {"name": result.node.name, **sql},
    }


def run_fields(results: list[dict[str, Any]], elapsed: float) -> dict[str, Any]:
    """Return what a finished poll adds for a task that runs nodes."""
    return {"results": results, "elapsed_time": elapsed, "args": {}, "generated_at": wire.timestamp(time.time())}


def sql_fields(data: dict[str, Any], manifest_node: dict[str, Any], elapsed: float) -> dict[str, Any]:
    """Return what a finished poll adds for `compile_sql` or `run_sql`, from the data of their synchronous answer."""
    timing = [
        {"name": _STEP_NAMES[step["type"]], "started_at": step["started_at"], "completed_at": step["finished_at"]}
        for step in data["timing"]
    ]
    if len(timing) == 1:
        end = timing[0]["completed_at"]
        timing.append({"name": "execute", "started_at": end, "completed_at": end})
    result = {
        **data,
        "node": node({**manifest_node, "compiled": True, "compiled_code": data["compiled_sql"]}),
        "timing": timing,
        "logs": [],
        "generated_at": wire.timestamp(time.time()),
    }
    return run_fields([result], elapsed)


def poll_result(record: TaskRecord, logs_start: int | None = 0) -> bytes:
    """Return a task's state as JSON text, with its log from `logs_start` on, or with none if that is None."""
    fields = _state(record)
    # Read after the state, so that a finished task's log is whole.
    fields["logs"] = task_logs(record, logs_start)
    return wire.merged(record.result if fields["state"] in ("success", "failed") else None, wire.encode(fields))


def ps_row(record: TaskRecord) -> dict[str, Any]:
    return {
        "task_id": record.id,
        "request_id": record.request_id,
        "request_source": record.source,
        "method": record.method,
        "timeout": record.scope.timeout,
        **_state(record),
    }


def _state(record: TaskRecord) -> dict[str, Any]:
    state = record.state
    end = None if state == "running" else record.end
    progress = record.progress
    return {
        "state": state,
        "start": wire.timestamp(record.start),
        "end": None if end is None else wire.timestamp(end),
        "elapsed": (end or time.time()) - record.start,
        "tags": record.tags and msgspec.Raw(record.tags),
        "progress": progress and {"done": progress[0], "total": progress[1]},
    }


def task_logs(record: TaskRecord, start: int | None) -> list[dict[str, Any]]:
    entries = [] if start is None else record.log.entries[start:]
    return logs(entries, request_id=record.request_id, method=record.method, addr=record.source)


def logs(entries: Iterable[LogEntry], **extra: Any) -> list[dict[str, Any]]:
    """Return log entries as dbt-rpc's log records."""
    process = os.getpid()
    return [
        {
            "timestamp": wire.timestamp(entry.time),
            "message": entry.message,
            "channel": "dbt",
            "levelname": logging.getLevelName(entry.level),
            "level": _LEVELS[entry.level],
            "thread_name": entry.thread,
            "process": process,
            "exc_info": None,
            "extra": {"context": "request" if extra else "server", "run_state": "running", **extra, **entry.extra},
        }
        for entry in entries
    ]
