"""sqlfluff on one file with our templater and with sqlfluff-templater-dbt, and the MCP tools."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from benchmarks.building import duckdb_output
from benchmarks.generate import model_name, query, write_project
from benchmarks.peers import QUIET, peer_program
from benchmarks.report import Figures, grid, in_turns, median_within, row, seconds
from rpc_server import Workspace

MODELS = 2_000

_PEER = "sqlfluff-templater-dbt"


def lint(folder: Path, with_peer: bool, rounds: int) -> None:
    """Time `sqlfluff lint` from launch to exit. Each contestant has its own copy of the project."""
    commands = {"rpc-server": (Path(sys.executable), "rpc-server")}
    if with_peer:
        commands[_PEER] = (peer_program(_PEER, "python"), "dbt")
    contestants = {
        name: partial(_lint_figures, write_project(folder / name, MODELS, duckdb_output()), *command)
        for name, command in commands.items()
    }
    for figure, samples in in_turns(contestants, rounds).items():
        row(f"Lint one file of {MODELS:,} models, {figure}", samples.pop("rpc-server"), samples)
    # No templater can be quicker than this.
    alone = partial(_lint, folder / "rpc-server", commands["rpc-server"][0], "jinja")
    row(f"The same file in sqlfluff {version('sqlfluff')} with no project", [seconds(alone) for _ in range(rounds)])


def _lint_figures(project: Path, python: Path, templater: str) -> Figures:
    shutil.rmtree(project / "target", ignore_errors=True)
    cold = seconds(partial(_lint, project, python, templater))
    file = _file(project)
    file.write_text(f"-- Edited.\n{file.read_text()}")
    return {"first run": cold, "after an edit": seconds(partial(_lint, project, python, templater))}


def _file(project: Path) -> Path:
    return next(project.glob(f"models/**/{model_name(MODELS - 1, MODELS)}.sql"))


def _lint(project: Path, python: Path, templater: str) -> None:
    command = [
        python,
        "-m",
        "sqlfluff",
        "lint",
        "--dialect=duckdb",
        f"--templater={templater}",
        "--nofail",
        _file(project),
    ]
    done = subprocess.run(command, cwd=project, env=os.environ | QUIET, capture_output=True, text=True, check=True)
    if templater != "jinja" and any(word in done.stdout + done.stderr for word in ("Skipped", "TMP", "PRS")):
        raise RuntimeError(f"The file was not linted: {done.stdout}{done.stderr}")


def mcp_tools(folder: Path) -> None:
    """Time each tool through the SDK's client: its first call, and later ones."""
    project = write_project(folder, MODELS, duckdb_output())
    first, last = model_name(0, MODELS), model_name(MODELS - 1, MODELS)
    with Workspace.open(project, watch=False) as workspace:
        workspace.build(select=[f"+{first}", f"+{last}"], exclude="resource_type:test")
    shutil.rmtree(project / "target")
    calls: dict[str, Any] = {
        "search": lambda number: {"query": f"refund amount {number}"},
        "describe": lambda number: {"model": model_name(MODELS - 1 - number, MODELS)},
        "lineage": lambda _: {"model": last, "column": "amount"},
        "impact": lambda _: {"model": first, "column": "amount"},
        "compile": lambda number: {"sql": query(number, MODELS)},
        "query": lambda number: {"sql": query(number, MODELS)},
        "diff": lambda _: {"model": last},
        "check": lambda _: {},
    }
    columns: dict[str, Figures] = {"First call": {}, "Later calls": {}}
    server = StdioServerParameters(command=sys.executable, args=["-m", "rpc_server", "mcp"], cwd=project)
    started = time.perf_counter()
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        columns["First call"]["launch and handshake"] = time.perf_counter() - started

        def call(tool: str, number: int) -> None:
            result = portal.call(client.call_tool, tool, calls[tool](number))
            if result.is_error or json.loads(result.content[0].text).get("errors"):
                raise RuntimeError(f"{tool} failed: {result.content[0].text}")

        for tool in calls:
            columns["First call"][tool] = seconds(partial(call, tool, 0))
            columns["Later calls"][tool] = median_within(partial(call, tool))
    grid(f"MCP tool, {MODELS:,} models", columns)
