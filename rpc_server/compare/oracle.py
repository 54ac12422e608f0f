"""Runs the user's dbt, which stops at the first node that fails, until it has compiled all that it can."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from rpc_server.compare.tool_output import Resource, ToolOutput
from rpc_server.config import ProjectConfig
from rpc_server.errors import Error

# dbt lets the nodes under way finish after a failure, so more threads find more failures in one run.
_PROBE_THREADS = 16


class Dbt:
    """The user's dbt command, set up for one project."""

    def __init__(
        self, command: str, config: ProjectConfig, variables: str, scratch: Path, note: Callable[[str], object]
    ) -> None:
        if (found := shutil.which(os.path.expanduser(command))) is None:
            raise Error(f"There is no dbt command at '{command}'. Pass --dbt PATH, or --manifest FILE.")
        self._root = config.root.root
        self._manifest = scratch / "manifest.json"
        self._note = note
        self.command = os.path.abspath(found)
        self._flags = [
            "--indirect-selection=empty",
            *(f"--project-dir={self._root}", f"--profiles-dir={config.profiles_dir}"),
            *(f"--profile={config.profile.name}", f"--target={config.profile.target_name}"),
            *(f"--vars={variables}", f"--target-path={scratch}"),
            *(f"--log-path={scratch}", "--log-level-file=none"),
            "--no-send-anonymous-usage-stats",
        ]

    def compile(self, suspects: dict[str, Resource]) -> ToolOutput:
        """Compile the project, and return dbt's output.

        `suspects` are likely to fail. Keeping them out of the main run saves repeating it for each of them.
        """
        errors: dict[str, str] = {}
        left_out = dict(suspects)
        self._note("Compiling with dbt ...")
        while failed := self._run(["--select", "fqn:*", *_terms("--exclude", left_out.values())], left_out):
            errors |= failed
            nodes = self._read().resources
            left_out |= {unique_id: nodes[unique_id] for unique_id in failed}
            self._note(f"dbt cannot compile {', '.join(failed)}. Starting it again without that ...")
        side = self._read()
        untried = {unique_id: side.resources[unique_id] for unique_id in suspects if unique_id in side.manifest.nodes}
        while untried:
            self._note(f"Asking dbt for {len(untried)} node(s) that rpc-server cannot compile ...")
            if not (
                failed := self._run([f"--threads={_PROBE_THREADS}", *_terms("--select", untried.values())], errors)
            ):
                break
            errors |= failed
            untried = {unique_id: node for unique_id, node in untried.items() if unique_id not in failed}
        return ToolOutput(side.manifest, errors, frozenset(untried))

    def modified(self, state: Path) -> frozenset[str]:
        """Return what dbt selects as `state:modified` against the manifest in this folder."""
        command = [self.command, "ls", *self._flags, "--select=state:modified", f"--state={state}", "--no-write-json"]
        command += ["--resource-type=all", "--quiet", "--log-format=text", "--output=json", "--output-keys=unique_id"]
        done = subprocess.run(command, cwd=self._root, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
        if done.returncode:
            raise Error(f"dbt could not compare the project with a manifest.\n{(done.stdout + done.stderr)[-2000:]}")
        return frozenset(each["unique_id"] for each in map(_event, done.stdout.splitlines()) if isinstance(each, dict))

    def _read(self) -> ToolOutput:
        return ToolOutput.read(self._manifest.read_bytes(), "dbt's manifest.json")

    def _run(self, arguments: list[str], known: Collection[str]) -> dict[str, str]:
        """Run `dbt compile`, and return the nodes that failed, with dbt's messages.

        Raises if dbt failed and no new node is the cause.
        """
        failed, last_error = {}, ""
        command = [self.command, "compile", *self._flags, *arguments]
        command += ["--write-json", "--no-quiet", "--log-format=json", "--log-level=debug"]
        output: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
        with subprocess.Popen(command, cwd=self._root, stdin=subprocess.DEVNULL, **output) as process:
            for line in process.stdout or ():
                match _event(line):
                    case {"data": {"node_info": node, "run_result": {"status": "error", "message": message}}}:
                        failed[node["unique_id"]] = message
                    case {"info": {"name": "MainEncounteredError", "msg": message}}:
                        last_error = message
                    case None:
                        last_error = (last_error + line)[-2000:]
        if process.returncode and failed.keys() <= set(known):
            raise Error(f"dbt could not compile the project.\n{last_error.strip()}")
        return failed


def _event(line: str) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None


def _terms(flag: str, nodes: Collection[Resource]) -> list[str]:
    """Return the flag and its selectors. dbt cannot select by unique id, but a name and a file come to the same."""

    def pattern(text: str) -> str:
        return re.sub(r"[\s,\[\]+]", "?", text)

    terms = [
        f"fqn:{pattern('.'.join(node['fqn']))},file:{pattern(Path(node['original_file_path']).name)}" for node in nodes
    ]
    return [flag, *terms] if terms else []
