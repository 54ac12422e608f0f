"""Turns what a task logs into dbt's events: a line as each node starts and ends, and a summary."""

from __future__ import annotations

import logging
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from rpc_server.artifacts.manifest_json import compiled_path
from rpc_server.artifacts.results import NodeRun, Status
from rpc_server.context.invocation import LOGGED, PRINTED
from rpc_server.dbt_cli.log import EventLog, colored
from rpc_server.materializations.run_log import NodeFinished, NodeStarted, RunBegan, RunEnded
from rpc_server.tasks.services import STATEMENT_SENT, TASK_FAILED

if TYPE_CHECKING:
    from rpc_server.context.nodes import Node
    from rpc_server.manifest.project import Project

_LEVELS = {logging.DEBUG: "debug", logging.INFO: "info", logging.WARNING: "warn", logging.ERROR: "error"}
_TEMPLATE_EVENTS = {"debug": "JinjaLogDebug", "info": "JinjaLogInfo", "warn": "JinjaLogWarning"}
# By resource type: dbt's event for its result, and the verbs of its line.
_RESULT_EVENTS = {
    "model": ("LogModelResult", "created", "creating"),
    "seed": ("LogSeedResult", "loaded", "loading"),
    "snapshot": ("LogSnapshotResult", "snapshotted", "snapshotting"),
    "function": ("LogFunctionResult", "created", "creating"),
    "operation": ("LogHookEndLine", "", ""),
    "source": ("LogFreshnessResult", "", ""),
    "test": ("LogTestResult", "", ""),
    "unit_test": ("LogTestResult", "", ""),
}
_NOUNS = {"test": "data test", "unit_test": "unit test", "operation": "project hook"}
_TALLIES = {
    Status.SUCCESS: "pass",
    Status.PASS: "pass",
    Status.WARN: "warn",
    Status.SKIPPED: "skip",
    Status.NO_OP: "noop",
}


class ProgressReporter:
    """Listens to one task. Any thread may call it. Only a task that `runs_nodes` gets a numbered line for each."""

    def __init__(self, log: EventLog, *, runs_nodes: bool) -> None:
        self.results: list[NodeRun] = []
        # While true, what the task logs is passed over.
        self.muted = False
        # What is heard before `begin`, when it is not yet known how the project wants its log written.
        self._held: list[tuple[int, str, object]] | None = []
        self._log, self._runs_nodes = log, runs_nodes
        self._running = threading.local()

    def __call__(self, level: int, message: str, event: object) -> None:
        match event:
            case _ if self._held is not None:
                self._held.append((level, message, event))
            # The caller of a task that fails gets the error, and says more about it.
            case _ if self.muted or event == TASK_FAILED:
                pass
            case RunBegan(total, threads, target):
                self._blank()
                self._log.send(
                    "ConcurrencyLine", "info", message, node_count=total, num_threads=threads, target_name=target
                )
                self._blank()
            case NodeStarted():
                self._started(event)
            case NodeFinished():
                self._finished(event)
            case RunEnded():
                pass
            case _ if event == PRINTED:
                self._log.send("PrintEvent", "info", message, msg=message)
            case _ if event == STATEMENT_SENT:
                self._sent(message)
            case _:
                word = _LEVELS[level]
                running = {"node_info": info} if (info := getattr(self._running, "info", None)) else {}
                text = f"[{colored('WARNING', 'yellow')}]: {message}" if word == "warn" else message
                name = _TEMPLATE_EVENTS[word] if event == LOGGED else "RunResultError" if word == "error" else "Note"
                self._log.send(name, word, text, msg=message, **running)

    def begin(self) -> None:
        held, self._held = self._held or [], None
        for line in held:
            self(*line)

    def found(self, project: Project) -> None:
        counts = Counter(node.resource_type for node in project.manifest.resources.values())
        counts["macro"] = sum(1 for _ in project.manifest.macros)
        line = _counted((_NOUNS.get(kind, kind.replace("_", " ")), count) for kind, count in counts.items())
        self._log.send("FoundStats", "info", f"Found {line}", stat_line=line)

    def summarize(
        self, project: Project, seconds: float, interrupted: bool, failing_rows: Callable[[Node], str]
    ) -> None:
        """List each failure and warning once more, and count the outcomes."""
        send, results = self._log.send, self.results
        failed = [result for result in results if result.outcome.status.is_failure]
        warned = [result for result in results if result.outcome.status is Status.WARN]
        ran = _counted(Counter(_noun(result.node) for result in results).items())
        self._blank()
        send(
            "FinishedRunningStats",
            "info",
            f"Finished running {ran} in {seconds:.2f}s.",
            stat_line=ran,
            execution_time=seconds,
        )
        self._blank()
        if interrupted:
            text = colored("Exited because of keyboard interrupt", "yellow")
        elif failed or warned:
            counts = _counted([("error", len(failed)), ("warning", len(warned))]).replace(", ", " and ")
            text = colored(f"Completed with {counts}:", "red" if failed else "yellow")
        else:
            text = colored("Completed successfully", "green")
        counts_ = {"num_errors": len(failed), "num_warnings": len(warned), "num_partial_success": 0}
        send("EndOfRunSummary", "info", text, keyboard_interrupt=interrupted, **counts_)
        for result in (*failed, *warned):
            self.explain(project, result, failing_rows(result.node) if result.outcome.failures else "")
        stats = dict.fromkeys(("pass", "warn", "error", "skip", "noop", "reused"), 0)
        stats |= Counter(_TALLIES.get(result.outcome.status, "error") for result in results) | Counter(
            total=len(results)
        )
        line = " ".join(f"{'NO-OP' if name == 'noop' else name.upper()}={count}" for name, count in stats.items())
        self._blank()
        send("StatsLine", "info", f"Done. {line}", stats=stats)

    def explain(self, project: Project, result: NodeRun, rows: str = "") -> None:
        """Say where and why a node failed or warned, and where its compiled SQL is."""
        node, message, send = result.node, result.outcome.message or "", self._log.send
        info = node_info(node, result)
        heading, detail, level, title = (
            ("RunResultFailure", "RunResultError", "error", colored("Failure", "red"))
            if result.outcome.status.is_failure
            else ("RunResultWarning", "RunResultWarningMessage", "warn", colored("Warning", "yellow"))
        )
        named = {"resource_type": node.resource_type, "node_name": node.name, "path": node.original_file_path}
        self._blank()
        send(
            heading,
            level,
            f"{title} in {node.resource_type} {node.name} ({node.original_file_path})",
            node_info=info,
            **named,
        )
        if message:
            send(detail, level, "  " + message.replace("\n", "\n  "), msg=message, node_info=info)
        if rows:
            send(
                "Note",
                "info",
                f"  The first failing rows:\n    {rows.strip(chr(10)).replace(chr(10), chr(10) + '    ')}",
                msg=rows,
            )
        if result.compiled and os.path.exists(file := project.config.target_path / compiled_path(node)):
            path = os.path.relpath(file, project.config.root.root)
            send("SQLCompiledPath", "info", f"  compiled code at {path}", path=path, node_info=info)

    def _sent(self, sql: str) -> None:
        sql, info = sql.strip(), getattr(self._running, "info", None)
        name, running = (info["unique_id"], {"node_info": info}) if info else ("master", {})
        self._log.send("SQLQuery", "debug", f"On {name}: {sql}", conn_name=name, sql=sql, **running)

    def _started(self, event: NodeStarted) -> None:
        node = event.node
        info = self._running.info = node_info(node, None)
        self._log.send("NodeStart", "debug", f"Began running node {node.unique_id}", node_info=info)
        name = "LogHookStartLine" if node.resource_type == "operation" else "LogStartLine"
        self._line(name, "info", event, f"START {_describe(node)}", "RUN", node_info=info, description=_describe(node))

    def _finished(self, event: NodeFinished) -> None:
        self.results.append(result := event.result)
        self._running.info = None
        node, outcome, status = result.node, result.outcome, result.outcome.status
        described, seconds, info = _describe(node), result.execution_time, node_info(node, result)
        data = {"node_info": info, "status": status.value, "execution_time": seconds, "description": described}
        level = "error" if status.is_failure else "warn" if status is Status.WARN else "info"
        name, done, doing = _RESULT_EVENTS.get(node.resource_type, ("LogNodeNoOpResult", "", ""))
        word = "OK" if status is Status.SUCCESS else "ERROR" if status is Status.RUNTIME_ERROR else status.upper()
        if status is Status.SKIPPED:
            name, text, ending = "SkippingDetails", f"SKIP {described}", colored("SKIP", "yellow")
            data |= {"resource_type": node.resource_type, "schema": node.schema, "node_name": node.name}
        else:
            if name == "LogTestResult":
                word, described = f"{word} {outcome.failures}" if outcome.failures else word, node.name
                data |= {
                    "name": node.name,
                    "num_failures": outcome.failures or 0,
                    "attached_node": node.attached_node or "",
                }
            elif name == "LogFreshnessResult":
                word = "ERROR STALE" if status is Status.ERROR else word
                data |= {"source_name": node.source_name, "table_name": node.name}
            text = " ".join(filter(None, (word, done if status.ok else doing, described)))
            said = (outcome.message or word).partition("\n")[0] if status is Status.SUCCESS else word
            color = {"error": "red", "warn": "yellow", "info": "green"}[level]
            ending = f"{colored(said, color)} in {seconds:.2f}s"
        self._line(name, level, event, text, ending, **data)
        self._log.send(
            "NodeFinished",
            "debug",
            f"Finished running node {node.unique_id}",
            node_info=info,
            run_result=_run_result(result),
        )

    def _line(
        self, name: str, level: str, event: NodeStarted | NodeFinished, text: str, ending: str, /, **data: Any
    ) -> None:
        if self._runs_nodes:
            text = f"{event.number} of {event.total} {text} ".ljust(self._log.width, ".")
            self._log.send(name, level, f"{text} [{ending}]", index=event.number, total=event.total, **data)

    def _blank(self) -> None:
        self._log.send("Formatting", "info", "", msg="")


def node_info(node: Node, result: NodeRun | None) -> dict[str, Any]:
    """Return dbt's `node_info` for a node that has started, or that has this result."""
    started = finished = None
    if result is None:
        started = datetime.now(UTC)
    elif result.timing:
        started, finished = result.timing[0].started_at, result.timing[-1].completed_at
    relation = {
        "database": node.database,
        "schema": node.schema,
        "alias": node.alias,
        "relation_name": node.relation_name,
    }
    return {
        "unique_id": node.unique_id,
        "node_name": node.name,
        "node_path": node.path,
        "resource_type": node.resource_type,
        "materialized": node.config.get("materialized") or "",
        "meta": node.config.get("meta") or {},
        "node_status": result.outcome.status.value if result else "started",
        "node_started_at": started.replace(tzinfo=None).isoformat() if started else "",
        "node_finished_at": finished.replace(tzinfo=None).isoformat() if finished else "",
        "node_relation": {name: value or "" for name, value in relation.items()},
    }


def _run_result(result: NodeRun) -> dict[str, Any]:
    fields = result.fields()
    kept = {name: fields[name] for name in ("status", "message", "execution_time", "adapter_response")}
    return kept | {"thread": result.thread_id, "num_failures": fields["failures"] or 0, "timing_info": fields["timing"]}


def _describe(node: Node) -> str:
    match node.resource_type:
        case "model":
            return f"{node.language} {node.materialized} model {node.schema}.{node.alias}"
        case "seed":
            return f"seed file {node.schema}.{node.alias}"
        case "snapshot" | "function":
            return f"{node.resource_type} {node.schema}.{node.alias}"
        case "source":
            return f"freshness of {node.source_name}.{node.name}"
        case "operation":
            return f"hook: {node.name}"
    return f"{node.resource_type} {node.name}"


def _noun(node: Node) -> str:
    return (
        f"{node.materialized} model"
        if node.resource_type == "model"
        else _NOUNS.get(node.resource_type, node.resource_type)
    )


def _counted(counts: Iterable[tuple[str, int]]) -> str:
    plurals = {"analysis": "analyses", "saved query": "saved queries"}
    return ", ".join(
        f"{count} {noun if count == 1 else plurals.get(noun, f'{noun}s')}" for noun, count in counts if count
    )
