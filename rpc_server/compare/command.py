"""Compiles the project both ways, in a temporary folder, and prints how the results compare."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from rpc_server.artifacts.dbt_macros import COMMAND_VARIABLE
from rpc_server.artifacts.manifest_file import manifest_path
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
from rpc_server.manifest.selection import Selection, State, select
from rpc_server.manifest.selection.state import is_before_1_12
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
    """Compare, and return 0 if nothing differs, 1 if something does, or 2 if that could not be done."""
    secrets = Secrets()
    try:
        with tempfile.TemporaryDirectory(prefix="rpc-server-compare-") as scratch:
            theirs, ours = _both_sides(args, Path(scratch), secrets)
    except (Error, OSError) as error:
        _note(secrets.mask(str(error)))
        return 2
    for message in (message for name, message in ours.errors.items() if name not in ours.resources):
        _note(secrets.mask(f"rpc-server reports: {message}"))
    if is_before_1_12(theirs.manifest.metadata):
        _note("This dbt is older than 1.12, so only parents, configs, relation names and SQL are compared.")
    comparison = Comparison(theirs, ours)
    outcomes, definitions = comparison.outcomes(), comparison.definition_outcomes()
    print(secrets.mask("\n".join(report(outcomes, args.show, definitions))))
    return int(any(outcome.verdict is Agreement.DIFFERENT for outcome in (*outcomes, *definitions)))


def _both_sides(args: Namespace, scratch: Path, secrets: Secrets) -> tuple[ToolOutput, ToolOutput]:
    variables = load_yaml(args.vars, "--vars") or {}
    if not isinstance(variables, dict):
        raise Error("--vars must be a mapping, such as '{region: emea}'.")

    chosen = Options(args.project_dir, args.profiles_dir, args.profile, args.target, variables)
    environ = {**os.environ, COMMAND_VARIABLE: os.path.expanduser(args.dbt)}

    def our_side(folder: str, like: ToolOutput | None) -> tuple[ProjectConfig, ToolOutput]:
        return _compile(replace(chosen, target_path=scratch / folder), environ, secrets, like, scratch / "dbt")

    if args.manifest:
        (scratch / "dbt").mkdir()
        shutil.copy(args.manifest, scratch / "dbt/manifest.json")
        theirs = ToolOutput.read(args.manifest.read_bytes(), str(args.manifest))
        return theirs, our_side("ours", theirs)[1]
    # This first pass finds the profile, and the nodes that dbt is likely to stop at.
    config, trial = our_side("trial", None)
    suspects = {name: node for name, node in trial.manifest.nodes.items() if name in trial.errors}
    dbt = Dbt(args.dbt, config, args.vars, scratch / "dbt", _note)
    theirs = dbt.compile(suspects)
    ours = our_side("ours", theirs)[1]
    if not is_before_1_12(theirs.manifest.metadata):
        _note("Asking dbt for state:modified against our manifest ...")
        # dbt finds some nodes modified against its own manifest too.
        theirs.modified = (modified := dbt.modified(scratch / "ours")) and modified - dbt.modified(scratch / "dbt")
    return theirs, ours


def _compile(
    options: Options, environ: Mapping[str, str], secrets: Secrets, like: ToolOutput | None, state: Path
) -> tuple[ProjectConfig, ToolOutput]:
    """Return our side. `like` is dbt's, whose manifest is in `state`.

    Templates see its `invocation_id` and `run_started_at`, so that SQL which holds them can be equal.
    """
    invocation = Invocation(Scope(), which="compile")
    if like:
        invocation.started_at = like.started_at
        invocation.id = like.invocation_id or invocation.id
    # Closing lets go of a DuckDB file, which dbt needs next.
    with closing(Loader(options, secrets, environ)) as loader:
        project = loader.load()
        invocation.selected = project.manifest.resources.keys()
        problems = [*project.manifest.diagnostics, *TargetWriter().compile_all(project, invocation)]
        side = ToolOutput.read(manifest_path(project).read_bytes(), "our manifest.json")
        if like:
            modified = Selection(["state:modified"], indirect_selection="empty", state=State(state))
            side.modified = frozenset(select(project, modified))
    side.errors = {problem.unique_id or str(problem): str(problem) for problem in problems}
    return project.config, side


def _note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
