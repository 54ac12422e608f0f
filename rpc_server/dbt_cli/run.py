"""Carries out one dbt command on a Workspace."""

from __future__ import annotations

import io
import os
import shlex
import shutil
import signal
import sys
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rpc_server import DBT_VERSION, __version__
from rpc_server.cli import formats
from rpc_server.config import Options, setting
from rpc_server.config.loading import find_target_path
from rpc_server.context.nodes import Node
from rpc_server.dbt_cli.answers import print_answer
from rpc_server.dbt_cli.log import EventLog
from rpc_server.dbt_cli.progress import ProgressReporter
from rpc_server.errors import Error, InvalidParams
from rpc_server.manifest.project import Project
from rpc_server.manifest.selection import State
from rpc_server.tasks.command_line import Command, parse_command
from rpc_server.tasks.dbt_flags import FLAGS, Role
from rpc_server.tasks.record import Call
from rpc_server.tasks.services import WorkspacePolicy
from rpc_server.workspace import Workspace

OK, FAILED, NOT_RUN = 0, 1, 2
# Each takes one more query.
MAX_TESTS_WITH_ROWS = 10

# These work on a project that does not load yet.
_WITHOUT_PROJECT = frozenset({"deps", "clean", "debug"})
# These run no node, so an error in one is the command's.
_ONLY_COMPILE = frozenset({"compile", "show", "docs generate"})


def run(arguments: list[str], on_loaded: Callable[[], None]) -> int:
    """Run the command that these words name, and return its exit status. `on_loaded` is called after the parse."""
    # An orchestrator stops a task with SIGTERM, which must cancel the queries as Ctrl+C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        environ = _with_dotenv(arguments)
        command = parse_command(arguments, lambda name: setting(environ, name))
    except Error as error:
        print(f"rpc-dbt: {error}\nSee `rpc-dbt --help`.", file=sys.stderr)
        return NOT_RUN
    log = EventLog(invocation_id := str(uuid.uuid4()))
    log.configure(command.settings)
    status = NOT_RUN
    try:
        status = _Run(command, log, invocation_id, shlex.join(["dbt", *arguments])).finish(on_loaded)
    except Error as error:
        log.send("MainEncounteredError", "error", f"Encountered an error:\n{error.title}\n  {error}", exc=str(error))
    except KeyboardInterrupt:
        log.send("MainKeyboardInterrupt", "info", "ctrl-c")
    finally:
        text = f"Command `dbt {command.name}` {'failed' if status else 'succeeded'}"
        log.send("CommandCompleted", "debug", text, command=f"dbt {command.name}", success=not status)
        log.close()
    return status


class _Run:
    def __init__(self, command: Command, log: EventLog, invocation_id: str, line: str) -> None:
        self._command, self._log = command, log
        self._invocation_id, self._line = invocation_id, line
        self._progress = ProgressReporter(log, runs_nodes=command.name not in _ONLY_COMPILE)
        self._options = _options(command)
        self._tests_with_rows = 0

    def finish(self, on_loaded: Callable[[], None]) -> int:
        """Carry the command out, and return its exit status."""
        command, settings = self._command, self._command.settings
        if command.name == "init":
            from rpc_server.dbt_cli.init import init

            return init(self._options, settings, self._log)
        if settings.get("config_dir"):
            files = self._options.profile_files(os.environ, self._options.find_project_dir(os.environ))
            folder = str(next(filter(Path.exists, files), files[0]).parent)
            self._log.send("PrintEvent", "info", folder, msg=folder, listed=True)
            return OK
        self._options.require_project()
        if command.name == "docs serve":
            from rpc_server.dbt_cli.docs_server import serve_docs

            return serve_docs(self._options, settings, self._log)
        if "add_package" in settings:
            from rpc_server.dbt_cli.add_package import add_package

            add_package(
                self._options.find_project_dir(os.environ), settings["add_package"], settings.get("source", "hub")
            )
        options = _as_last_time(self._options, command) if command.name == "retry" else self._options
        policy = WorkspacePolicy(
            write_json=settings.get("write_json", True), listener=self._progress, brief_results=True
        )
        with Workspace(options, policy, environ={**os.environ, **_config_variables(settings)}) as self._workspace:
            project = self._load()
            on_loaded()
            return NOT_RUN if project and self._report_problems(project) else self._call(project)

    def _load(self) -> Project | None:
        """Parse the project if the command needs it, and open the log as the project's flags say."""
        settings, project = self._command.settings, None
        try:
            if self._command.name not in _WITHOUT_PROJECT:
                project = self._workspace.project()
                settings = {**project.config.flags, **settings}
        finally:
            folder = Path(settings["log_path"]) if "log_path" in settings else self._workspace.root / "logs"
            self._log.configure(settings, None if self._command.name == "clean" else folder)
            text = f"Running with dbt={DBT_VERSION}, as matched by rpc-dbt={__version__}"
            self._log.send("MainReportVersion", "info", text, version=f"={DBT_VERSION}", log_version=3)
        if project:
            adapter = project.adapter.type
            text = f"Registered adapter: {adapter}={__version__}"
            self._log.send("AdapterRegistered", "info", text, adapter_name=adapter, adapter_version=f"={__version__}")
        self._progress.begin()
        return project

    def _report_problems(self, project: Project) -> bool:
        """Report every file that does not parse, and return whether there is one. As in dbt, nothing then runs."""
        for problem in project.manifest.diagnostics:
            text = project.secrets.mask(f"{problem}{_excerpt(project, problem.file, problem.line)}")
            self._log.send("MainEncounteredError", "error", f"Parsing Error\n  {text}", exc=text)
        return bool(project.manifest.diagnostics)

    def _call(self, project: Project | None) -> int:
        command, progress, started = self._command, self._progress, time.monotonic()
        if project:
            progress.found(project)
        if project and "macro" in command.params:
            from rpc_server.materializations.operation import find_operation

            # As in dbt, a macro that does not exist is a command that cannot be carried out.
            find_operation(project, command.params["macro"])
        defaults = {"output": "selector"} if command.name == "list" else {}
        try:
            data = self._send(command.method, defaults | command.params)
        except KeyboardInterrupt:
            if project and progress.results:
                progress.summarize(project, time.monotonic() - started, True, lambda _: "")
            raise
        print_answer(command, data, self._log)
        if project is None:
            return FAILED if data["state"] == "failed" else OK
        if command.name in ("list", "run-operation"):
            progress.muted = True
            self._send("parse", {})
        if command.name == "source freshness" and (copy := command.settings.get("output")):
            _copy(project.config.target_path / "sources.json", Path(copy))
        if command.name in _ONLY_COMPILE and progress.results:
            for result in progress.results:
                progress.explain(project, result)
            return NOT_RUN
        if command.name == "docs generate":
            site = project.config.target_path / ("static_index.html" if command.params.get("static") else "index.html")
            self._log.send(
                "Note", "info", f"Wrote the catalog and the docs site, {site}. `rpc-dbt docs serve` serves it."
            )
        for message in data.get("errors") or ():
            self._log.send("RunResultError", "error", message, msg=message)
        if progress.results:
            progress.summarize(project, time.monotonic() - started, False, self._failing_rows)
        return FAILED if data.get("state") == "failed" else OK

    def _send(self, method: str | None, params: Mapping[str, Any]) -> Any:
        """Call the method and return its `data`. The vars are left out, since the project was parsed with them."""
        assert method is not None
        params = {name: value for name, value in params.items() if name != "vars"} | {"wait": True}
        line = self._workspace.services.secrets.mask(self._line)
        return self._workspace.send(Call(method, params, command_line=line, invocation_id=self._invocation_id))["data"]

    def _failing_rows(self, test: Node) -> str:
        """Return a data test's first failing rows as a table, or nothing if they are not wanted or cannot be read."""
        if test.resource_type != "test" or self._log.quiet or self._log.as_json:
            return ""
        self._tests_with_rows += 1
        if self._tests_with_rows > MAX_TESTS_WITH_ROWS:
            return ""
        self._progress.muted = True
        kept = {
            name: self._command.params[name]
            for name in ("defer", "state", "defer_state", "favor_state")
            if name in self._command.params
        }
        with suppress(Error):
            for result in self._send("show", kept | {"select": ["fqn:" + ".".join(test.fqn)]})["results"]:
                if result["unique_id"] == test.unique_id and result.get("table", {}).get("rows"):
                    return "".join(formats.grid_lines(result["table"]["column_names"], result["table"]["rows"]))
        return ""


def _with_dotenv(arguments: list[str]) -> Mapping[str, str]:
    """Return the environment with the project's .env under it, since that may set the variables of flags."""
    return _options(parse_command(arguments)).environment(os.environ)


def _options(command: Command) -> Options:
    given = command.settings | command.params
    names = ("project_dir", "profiles_dir", "profile", "target", "vars", "threads", "target_path")
    if given.get("threads", 1) < 1:
        raise InvalidParams("--threads must be 1 or more.")
    return Options(**{name: given[name] for name in names if name in given})


def _config_variables(settings: Mapping[str, Any]) -> dict[str, str]:
    names = (each.name for each in FLAGS if each.role is Role.CONFIG and each.name in settings)
    return {f"DBT_ENGINE_{name.upper()}": str(settings[name]) for name in names}


def _as_last_time(options: Options, command: Command) -> Options:
    """Return the options with the target and vars of the command that is retried, unless the line gives others."""
    state = command.params.get("state")
    folder = options.find_project_dir(os.environ) / state if state else find_target_path(options, os.environ)
    args = State(folder).args
    return replace(
        options,
        target=options.target or args.get("target"),
        profile=options.profile or args.get("profile"),
        vars=options.vars or args.get("vars") or {},
    )


def _excerpt(project: Project, file: str | None, line: int | None) -> str:
    """Return the lines around a problem in the project's own files, numbered, or nothing."""
    if not file or not line:
        return ""
    try:
        lines = (project.config.root.root / file).read_text(errors="replace").split("\n")
    except OSError:
        return ""
    numbers = range(max(line - 2, 1), min(line + 2, len(lines)) + 1)
    return "".join(f"\n  {'>' if number == line else ' '} {number:4} | {lines[number - 1][:200]}" for number in numbers)


def _copy(source: Path, destination: Path) -> None:
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with suppress(shutil.SameFileError):
            shutil.copyfile(source, destination)
    except OSError as error:
        raise Error(f"Cannot write {destination}: {error.strerror}.") from None
