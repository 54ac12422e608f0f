"""Compiles the project both ways, in a temporary folder, and prints how the results compare."""

from __future__ import annotations

import os
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from rpc_server.artifacts.target import TargetWriter
from rpc_server.cancellation import Scope
from rpc_server.compare.differences import Agreement, Comparison
from rpc_server.compare.oracle import Dbt
from rpc_server.compare.report import report
from rpc_server.compare.tool_output import ToolOutput
from rpc_server.config import Options, ProjectConfig
from rpc_server.context.invocation import Invocation
from rpc_server.errors import Error
from rpc_server.manifest.loader import Loader
from rpc_server.redaction import Secrets
from rpc_server.yamlio import load_yaml


def add_arguments(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--dbt", default="dbt", metavar="PATH", help="the dbt command to run (default: dbt on PATH)")
    source.add_argument("--manifest", type=Path, metavar="FILE", help="a manifest.json that `dbt compile` wrote")
    parser.add_argument("--project-dir", type=Path, help="the folder that holds dbt_project.yml")
    parser.add_argument("--profiles-dir", type=Path, help="the folder that holds profiles.yml")
    parser.add_argument("--profile", help="the profile to use in place of the project's")
    parser.add_argument("--target", help="the target to use in place of the profile's")
    parser.add_argument("--vars", default="{}", help="vars for both sides, as a YAML mapping")
    parser.add_argument("--show", type=int, default=20, metavar="N", help="how many nodes to detail (default: 20)")


def run(args: Namespace) -> int:
    """Exit status: 0 if nothing differs, 1 if something does, 2 if the comparison could not be made."""
    secrets = Secrets()
    try:
        with tempfile.TemporaryDirectory(prefix="rpc-server-compare-") as scratch:
            theirs, ours = _both_sides(args, Path(scratch), secrets)
    except (Error, OSError) as error:
        _note(secrets.mask(str(error)))
        return 2
    for message in (message for name, message in ours.errors.items() if name not in ours.resources):
        _note(secrets.mask(f"rpc-server reports: {message}"))
    outcomes = Comparison(theirs, ours).outcomes()
    print(secrets.mask("\n".join(report(outcomes, args.show))))
    return int(any(outcome.verdict is Agreement.DIFFERENT for outcome in outcomes))


def _both_sides(args: Namespace, scratch: Path, secrets: Secrets) -> tuple[ToolOutput, ToolOutput]:
    variables = load_yaml(args.vars, "--vars") or {}
    if not isinstance(variables, dict):
        raise Error("--vars must be a mapping, such as '{region: emea}'.")

    def our_side(folder: str, like: ToolOutput | None) -> tuple[ProjectConfig, ToolOutput]:
        chosen = (args.project_dir, args.profiles_dir, args.profile, args.target, variables)
        return _compile(Options(*chosen, target_path=scratch / folder), secrets, like)

    if args.manifest:
        theirs = ToolOutput.read(args.manifest.read_bytes(), str(args.manifest))
    else:
        # This first pass finds the profile, and the nodes that dbt is likely to stop at.
        config, trial = our_side("trial", None)
        suspects = {name: node for name, node in trial.manifest.nodes.items() if name in trial.errors}
        theirs = Dbt(args.dbt, config, args.vars, scratch / "dbt", _note).compile(suspects)
    return theirs, our_side("ours", theirs)[1]


def _compile(options: Options, secrets: Secrets, like: ToolOutput | None) -> tuple[ProjectConfig, ToolOutput]:
    """Templates see the `invocation_id` and `run_started_at` of `like`, so that SQL which holds them can be equal."""
    invocation = Invocation(Scope(), which="compile")
    if like:
        invocation.started_at = like.started_at
        invocation.id = like.invocation_id or invocation.id
    # Closing lets go of a DuckDB file, which dbt needs next.
    with closing(Loader(options, secrets, os.environ)) as loader:
        project, writer = loader.load(), TargetWriter()
        invocation.selected = project.manifest.resources.keys()
        problems = [*project.manifest.diagnostics, *writer.compile_all(project, invocation)]
        side = ToolOutput.read(writer.manifest_json(project), "our manifest.json")
    side.errors = {problem.unique_id or str(problem): str(problem) for problem in problems}
    return project.config, side


def _note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
