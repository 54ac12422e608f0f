"""Prints what a command was asked for: a listing, compiled SQL, rows, or the checks of `debug`."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from typing import Any

import msgspec

from rpc_server import __version__
from rpc_server.cli import formats
from rpc_server.client import codec
from rpc_server.dbt_cli.log import EventLog, colored
from rpc_server.tasks.command_line import Command

Json = dict[str, Any]


def print_answer(command: Command, data: Json, log: EventLog) -> None:
    """Print the part of the method's answer that this command shows. Most show none."""
    match command.name:
        case "list":
            lines = [entry if isinstance(entry, str) else json.dumps(entry) for entry in data["output"]]
            # A reader of JSON events expects one for each resource. Text is quicker to print in one piece.
            for text in ["\n".join(lines)] if lines and not (log.as_json or log.file_as_json) else lines:
                log.send("PrintEvent", "info", text, msg=text, listed=True)
        case "compile":
            for name, entry in _asked_for(command, data):
                _print_sql(name, entry, command, log)
        case "show":
            for name, entry in _asked_for(command, data):
                _print_rows(name, entry, command, log)
        case "debug":
            for line in _debug_lines(data):
                log.send("Note", "info", line, msg=line)
            for check in data["checks"]:
                level, outcome = (
                    ("error", colored("ERROR", "red")) if check["error"] else ("info", colored("OK", "green"))
                )
                line = f"Check of the {check['name']}: [{outcome}] {check['error'] or ''}"
                log.send("Note", level, line, msg=line)
            if data["state"] == "success":
                log.send("Note", "info", colored("All checks passed!", "green"), msg="All checks passed!")


def _asked_for(command: Command, data: Json) -> Iterator[tuple[str | None, Json]]:
    """Yield each node's name and its SQL and rows. `compile` prints only the nodes that the selection names."""
    if "inline" in command.settings:
        yield None, data
        return
    words = " ".join(command.params.get("select") or command.params.get("models") or ())
    named = set(re.findall(r"[\w-]+", words))
    for result in data["results"]:
        node = result["node"]
        if "table" in result or (node["name"] in named and result["status"] == "success" and "compiled_sql" in node):
            yield node["name"], {**result, "compiled_sql": node.get("compiled_sql")}


def _print_sql(name: str | None, entry: Json, command: Command, log: EventLog) -> None:
    sql = entry["compiled_sql"]
    heading = f"Compiled node '{name}' is:" if name else "Compiled inline node is:"
    text = _text(name, heading, sql, {"compiled": sql}, command, log)
    log.send("CompiledNode", "info", text, compiled=sql, **_about(name, entry, command, log))


def _print_rows(name: str | None, entry: Json, command: Command, log: EventLog) -> None:
    table = entry["table"]
    rows = [dict(zip(table["column_names"], row, strict=True)) for row in table["rows"]]
    grid = "".join(formats.table_lines(table)).removesuffix("\n")
    preview = codec.encode(rows).decode() if command.settings.get("output") == "json" else grid
    heading = f"Previewing node '{name}':" if name else "Previewing inline node:"
    text = _text(name, heading, grid, {"show": rows}, command, log)
    log.send("ShowNode", "info", text, preview=preview, **_about(name, entry, command, log))


def _text(name: str | None, heading: str, body: str, members: Json, command: Command, log: EventLog) -> str:
    if command.settings.get("output") == "json":
        return msgspec.json.format(codec.encode(({"node": name} if name else {}) | members), indent=2).decode()
    return body if log.quiet else f"{heading}\n{body}"


def _about(name: str | None, entry: Json, command: Command, log: EventLog) -> Json:
    return {
        "node_name": name or "inline_query",
        "unique_id": entry.get("unique_id", ""),
        "is_inline": name is None,
        "output_format": command.settings.get("output", "text"),
        "quiet": log.quiet,
    }


def _debug_lines(data: Json) -> Iterator[str]:
    yield f"rpc-server version: {__version__}"
    yield f"python: {sys.version.split()[0]}, at {sys.executable}"
    if data["profiles_dir"]:
        yield f"Using profiles dir at {data['profiles_dir']}"
    if data["target"]:
        yield "Connection:"
        yield from (f"  {name}: {value}" for name, value in data["target"].items())
