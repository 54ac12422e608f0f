"""`rpc-server lsp`."""

from __future__ import annotations

import argparse
import logging
import os
import sys
from importlib.util import find_spec
from typing import BinaryIO

from rpc_server.cli import flags
from rpc_server.cli.formats import table_lines
from rpc_server.errors import Error

# Python's default lets a check in the background hold up each step of a request for 5 ms.
_SWITCH_SECONDS = 0.0002


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="speak on standard input and output, as it always does")
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)
    flags.add_project_flags(parser)
    flags.add_defer_flags(parser)


def run(args: argparse.Namespace) -> int:
    if find_spec("pygls") is None:
        raise Error("The language server is not installed. Install it with: pip install 'rpc-server[lsp]'")
    protocol = _take_standard_output()
    from rpc_server.lsp.server import DbtLanguageServer
    from rpc_server.lsp.settings import Settings

    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    # pygls logs a traceback for each refused request, and editors show the log as errors.
    logging.getLogger("pygls.protocol.json_rpc").setLevel(logging.CRITICAL)
    sys.setswitchinterval(_SWITCH_SECONDS)
    folders = {
        name: os.path.abspath(path.expanduser())
        for name in ("project_dir", "profiles_dir")
        if (path := getattr(args, name))
    }
    others = {name: getattr(args, name) for name in ("profile", "target", "target_path", "vars", "threads")}
    server = DbtLanguageServer(Settings(**folders | others | flags.defer_params(args)), table_lines)
    try:
        server.start_io(stdout=protocol)
    finally:
        server.close()
    return 0


def _take_standard_output() -> BinaryIO:
    """Return standard output, and send to standard error whatever else is printed, by a native library too."""
    protocol = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return protocol
