"""`rpc-server mcp`."""

from __future__ import annotations

import argparse
from dataclasses import replace
from importlib.util import find_spec

from rpc_server.cli import flags
from rpc_server.errors import Error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_project_flags(parser)
    flags.add_defer_flags(parser)


def run(args: argparse.Namespace) -> int:
    if find_spec("mcp") is None:
        raise Error("`mcp` needs an extra. Install it with: pip install 'rpc-server[mcp]'")
    options = replace(flags.project_options(args), confined=True)
    options.require_project()

    from rpc_server.mcp.server import serve
    from rpc_server.tasks.services import WorkspacePolicy
    from rpc_server.workspace import Workspace

    serve(Workspace(options, WorkspacePolicy(read_only=True, defaults=flags.defer_params(args)), watch=True))
    return 0
