"""sqlfluff with our templater and with sqlfluff-templater-dbt, the MCP tools, `diff`, and the docs site."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from playwright.sync_api import Browser, sync_playwright

from benchmarks.commands import RPC_DBT
from benchmarks.generate import model_name, query
from benchmarks.peers import QUIET, peer_program, time_command
from benchmarks.report import Figures, median_seconds, seconds
from benchmarks.run import SIZES, Run
from benchmarks.servers import Ours
from rpc_server import Workspace
from tests.support.server import write_project
from tests.web.conftest import QUIET as QUIET_BROWSER

_PEER = "sqlfluff-templater-dbt"
DIFF_ROWS = (1_000, 1_000_000)


def lint(run: Run) -> None:
    """Time `sqlfluff lint` of one file, from launch to exit. Each contestant has its own copy of the project."""
    python = Path(sys.executable)
    for models in SIZES:
        project, peers = run.project(models), {}
        if run.with_peers:
            peers[_PEER] = partial(_lint_figures, run.project(models), models, peer_program(_PEER, "python"), "dbt")
        run.contest(f"{models:,} models", partial(_lint_figures, project, models, python, "rpc-server"), peers)
    # No templater can be quicker than this.
    alone = partial(_lint, _file(project, models), project, python, "jinja")
    run.contest("no project", lambda: {"sqlfluff alone": seconds(alone)})


def _lint_figures(project: Path, models: int, python: Path, templater: str) -> Figures:
    shutil.rmtree(project / "target", ignore_errors=True)
    lint_file = partial(_lint, file := _file(project, models), project, python, templater)
    cold = seconds(lint_file)
    file.write_text(f"-- Edited.\n{file.read_text()}")
    return {"sqlfluff on one file, first run": cold, "sqlfluff on one file, after an edit": seconds(lint_file)}


def _file(project: Path, models: int) -> Path:
    return next(project.glob(f"models/**/{model_name(models - 1, models)}.sql"))


def _lint(file: Path, project: Path, python: Path, templater: str) -> None:
    command = [python, "-m", "sqlfluff", "lint", "--dialect=duckdb", f"--templater={templater}", "--nofail", file]
    done = subprocess.run(command, cwd=project, env=os.environ | QUIET, capture_output=True, text=True, check=True)
    if templater != "jinja" and any(word in done.stdout + done.stderr for word in ("Skipped", "TMP", "PRS")):
        raise RuntimeError(f"The file was not linted: {done.stdout}{done.stderr}")


def mcp_tools(run: Run) -> None:
    """Time each tool through the SDK's client: its first call, and later ones."""
    for models in SIZES:
        with Workspace.open(project := run.project(models), watch=False) as workspace:
            ends = [f"+{model_name(number, models)}" for number in (0, models - 1)]
            workspace.build(select=ends, exclude="resource_type:test")
        run.contest(f"{models:,} models", partial(_mcp_figures, project, models))


def _mcp_figures(project: Path, models: int) -> Figures:
    shutil.rmtree(project / "target", ignore_errors=True)
    first, last = model_name(0, models), model_name(models - 1, models)
    calls: dict[str, Any] = {
        "search": lambda number: {"query": f"refund amount {number}"},
        "describe": lambda number: {"model": model_name(models - 1 - number, models)},
        "lineage": lambda _: {"model": last, "column": "amount"},
        "impact": lambda _: {"model": first, "column": "amount"},
        "compile": lambda number: {"sql": query(number, models)},
        "query": lambda number: {"sql": query(number, models)},
        "diff": lambda _: {"model": last},
        "check": lambda _: {},
    }
    server = StdioServerParameters(command=sys.executable, args=["-m", "rpc_server", "mcp"], cwd=project)
    started = time.perf_counter()
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        figures = {"MCP launch and handshake": time.perf_counter() - started}

        def call(tool: str, number: int) -> None:
            result = portal.call(client.call_tool, tool, calls[tool](number))
            if result.is_error or json.loads(result.content[0].text).get("errors"):
                raise RuntimeError(f"{tool} failed: {result.content[0].text}")

        for tool in calls:
            figures[f"MCP `{tool}`, first call"] = seconds(partial(call, tool, 0))
            figures[f"MCP `{tool}`, later calls"] = median_seconds(partial(call, tool), 9, warm_up=1)
    return figures


def diff(run: Run) -> None:
    """Time `diff` of a built model whose edit changes one row in a hundred."""
    for engine, new_output in run.engines.items():
        for rows in DIFF_ROWS:
            model = f"""{{{{ config(materialized='table', unique_key='id') }}}}
                select n as id, n % 997 as amount, md5(n::text) as note from generate_series(1, {rows}) as series(n)"""
            project = write_project(run.folder(), {"models/events.sql": model}, output=new_output())
            with Workspace.open(project, watch=False) as workspace:
                workspace.run()
            (project / "models/events.sql").write_text(model.replace("n % 997", "n % 997 + (n % 100 = 0)::int"))
            run.contest(f"{rows:,} rows, {engine}", partial(_diff_figures, project))


def _diff_figures(project: Path) -> Figures:
    with Ours(project) as server:
        server.wait_until_ready()
        return {"`diff`, first call": seconds(lambda: server.call("diff", model="events"))}


def docs_site(run: Run) -> None:
    """Time writing the site with no cache, and then using it in Chromium."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_BROWSER)
        for models in SIZES:
            run.contest(f"{models:,} models", partial(_docs_figures, browser, run.project(models), models))


def _docs_figures(browser: Browser, project: Path, models: int) -> Figures:
    shutil.rmtree(project / "target", ignore_errors=True)
    figures = {"`rpc-dbt docs generate`, no cache": time_command(RPC_DBT, project, "docs", "generate", "--static")}
    site, last = (project / "target/static_index.html").as_uri(), model_name(models - 1, models)
    with browser.new_page() as page:
        lineage = page.get_by_role("region", name="Lineage")
        figures["The docs site, opened at a model's page"] = seconds(
            lambda: (page.goto(f"{site}#/model.bench.{last}"), lineage.wait_for())
        )
    return figures
