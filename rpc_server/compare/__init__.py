"""`rpc-server compare`: shows whether dbt-core and this server make the same of a project."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

__all__ = ["add_arguments", "run"]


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
    # The command line builds this parser on every start of the server, which must not pay for the rest.
    from rpc_server.compare.command import compare_project

    return compare_project(args)
