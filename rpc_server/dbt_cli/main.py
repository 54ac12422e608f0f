"""The `rpc-dbt` command. `--help` and `--version` are answered here, before the engine is imported."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from rpc_server import DBT_VERSION, __version__
from rpc_server.tasks.dbt_flags import COMMANDS, FLAGS

# Tools take the first version number that they find here for dbt's.
_VERSION = f"Core:\n  - installed: {DBT_VERSION} (the version of dbt that is matched)\n\nrpc-dbt: {__version__}\n"
_FLAG_WIDTH = 38


def main(argv: Sequence[str] | None = None) -> int:
    """Run a dbt command line. Return 0, 1 if a node or a test failed, or 2 if the command could not be carried out."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    if not {"--version", "-V", "-v"}.isdisjoint(arguments):
        sys.stdout.write(_VERSION)
    elif not arguments or not {"--help", "-h"}.isdisjoint(arguments):
        sys.stdout.write("\n".join([*_help(arguments), ""]))
    else:
        return _run_as_process(arguments) if argv is None else _run(arguments, lambda: None)
    return 0


def _run(arguments: list[str], on_loaded: Callable[[], None]) -> int:
    from rpc_server.dbt_cli.run import run

    return run(arguments, on_loaded)


def _run_as_process(arguments: list[str]) -> int:
    """Run the command, and spend no time on the modules' and the project's memory, which is needed to the end.

    With the collector put off and no teardown, a cold parse of Tuva takes 2.2 s of CPU time in place of 2.4 s.
    """
    status: int | None = None

    def leave() -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.flush()
        if status is not None:
            os._exit(status)

    def collect_from_now() -> None:
        gc.freeze()
        gc.set_threshold(20_000, 50)

    # The first to be registered runs last, so temporary files are still deleted.
    atexit.register(leave)
    gc.set_threshold(1_000_000)
    return (status := _run(arguments, collect_from_now))


def _help(arguments: list[str]) -> Iterator[str]:
    from rpc_server.tasks.command_line import command_named, takes

    name = next(filter(None, (command_named(arguments[at:]) for at in range(len(arguments)))), None)
    if name is None:
        yield "Usage: rpc-dbt COMMAND [FLAGS]\n\nRuns dbt's commands on a dbt project, without dbt.\n\nCommands:"
        yield from (f"  {name:18}{usage.summary}" for name, usage in COMMANDS.items())
        yield "\n`rpc-dbt COMMAND --help` lists a command's flags. --version names the dbt version that is matched."
        return
    usage = COMMANDS[name]
    argument = f" {usage.argument.upper()}" if usage.argument else ""
    yield f"Usage: rpc-dbt {name}{argument} [FLAGS]\n\n{usage.summary}\n\nFlags (a switch also has a --no- form):"
    for each in FLAGS:
        if each.help and takes(name, each):
            value = "" if each.kind == "switch" else f" {each.kind if '|' in each.kind else each.kind.upper()}"
            spelled = f"  {', '.join(each.spellings.split())}{value}"
            gap = " " * (_FLAG_WIDTH - len(spelled)) if len(spelled) < _FLAG_WIDTH else "\n" + " " * _FLAG_WIDTH
            yield f"{spelled}{gap}{each.help}"
