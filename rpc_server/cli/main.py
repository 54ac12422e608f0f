"""The `rpc-server` command."""

from __future__ import annotations

import argparse
import gc
import importlib
import sys
from collections.abc import Sequence

from rpc_server import __version__
from rpc_server.errors import Error

# Each module has `add_arguments(parser)` and `run(args) -> int`. Only the chosen one is imported.
COMMANDS = {
    "serve": ("rpc_server.cli.serve", "Serve a dbt project over JSON-RPC."),
    "demo": ("rpc_server.cli.demo", "Build and serve a copy of the example project, on DuckDB."),
    "compile": ("rpc_server.cli.compile", "Print the SQL that Jinja SQL compiles to."),
    "query": ("rpc_server.cli.query", "Run Jinja SQL and print its rows."),
    "check": ("rpc_server.cli.check", "Find the mistakes in a project, without building it."),
    "diff": ("rpc_server.cli.diff", "Show what building a model would change in its table."),
    "lsp": ("rpc_server.cli.lsp", "Serve an editor over the Language Server Protocol."),
    "mcp": ("rpc_server.cli.mcp", "Give a coding agent read-only tools for the project, over MCP."),
    "compare": ("rpc_server.compare.command", "Compare our compiled project with the one that dbt-core wrote."),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and return its exit status."""
    args = _parse(list(sys.argv[1:] if argv is None else argv))
    tune_collector()
    try:
        return args.run(args)
    except Error as error:
        print(f"rpc-server: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def tune_collector() -> None:
    """Collect garbage seldom: a parse makes millions of objects and few cycles."""
    gc.set_threshold(20_000, 50, 2)


def _parse(argv: list[str]) -> argparse.Namespace:
    """Return the parsed arguments.

    A command's flags may also stand before its name, where dbt-rpc has its global ones.
    """
    parser = argparse.ArgumentParser(
        prog="rpc-server", description="Compile and run Jinja SQL against a dbt project.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"rpc-server {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    if (position := _command_position(argv)) is not None:
        argv.insert(0, argv.pop(position))
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:
            module = importlib.import_module(module_name)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv)


def _command_position(argv: list[str]) -> int | None:
    """Return the index of the command's name.

    In `--target demo serve`, `demo` is a value. So a word after a flag is the command only if no other can be.
    """
    candidates = [at for at, word in enumerate(argv) if word in COMMANDS]
    free = [at for at in candidates if at == 0 or not argv[at - 1].startswith("-")]
    return next(iter(free or candidates), None)
