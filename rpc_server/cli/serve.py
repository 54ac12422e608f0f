"""`rpc-server serve`: opens the port and the workspace, and sets up signals and logging."""

from __future__ import annotations

import argparse
import logging
import os
import queue
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from rpc_server.cli import flags
from rpc_server.config import Options, setting
from rpc_server.errors import Error
from rpc_server.redaction import TOKEN_VARIABLE, Secrets
from rpc_server.server import peers, process
from rpc_server.server.access import Access, is_loopback
from rpc_server.server.logs import ServerLog
from rpc_server.server.sockets import listen, url_of

if TYPE_CHECKING:
    from rpc_server.workspace import Workspace

# Called before any request is answered, with the server's address and its token.
Greeting = Callable[["Workspace", str, str | None], object]

# A request needs the GIL after each of its system calls. Beside a build it would wait Python's 5 ms every time.
_SWITCH_INTERVAL = 0.0005


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_project_flags(parser)
    flags.add_defer_flags(parser)
    flags.add_server_flags(parser)
    flags.add_dbt_rpc_flags(parser)


def run(args: argparse.Namespace) -> int:
    options = flags.project_options(args)
    options.require_project()
    if args.defer and not (args.state or setting(os.environ, "STATE") or setting(os.environ, "DEFER_STATE")):
        raise Error("--defer needs --state: a folder with the other environment's manifest.json.")
    return serve(args, options, lambda *_: None)


def serve(args: argparse.Namespace, options: Options, greet: Greeting) -> int:
    """Run a server in this process until a signal stops it."""
    sys.setswitchinterval(_SWITCH_INTERVAL)
    process.fit_address_limit()
    secrets = Secrets()
    log = _start_logging(args, secrets)
    signals = _catch_signals()
    sock = listen(args.host, args.port)
    # Imported once the port is open, so that an early caller waits instead of being turned away.
    from rpc_server.tasks.services import WorkspacePolicy
    from rpc_server.workspace import Workspace

    address, url = sock.getsockname()[:2], url_of(sock)
    token = given_token(args.token, os.environ.pop(TOKEN_VARIABLE, None), args.no_auth)
    is_owner = None
    if token is None and not args.no_auth:
        is_owner = peers.owner_test(address[0]) if is_loopback(address[0]) else None
        token = None if is_owner else _new_token(url)
    if token:
        _hide_token(token, secrets)
    if args.no_version_check:
        os.environ["DBT_ENGINE_VERSION_CHECK"] = "false"
    logging.getLogger(__name__).info("Listening on %s, as process %d. Reading the project.", url, os.getpid())
    defaults = flags.defer_params(args) | ({"fail_fast": True} if args.fail_fast else {})
    policy = WorkspacePolicy(args.read_only, args.dbt_rpc, defaults=defaults)
    options = replace(options, confined=args.read_only or not is_loopback(address[0]))
    workspace = Workspace(options, policy, watch=not args.no_watch, precompile=True, secrets=secrets)
    # The project starts to load here, beside the imports of the HTTP libraries.
    workspace.state()
    from rpc_server.server.task import ServerTask

    access = Access(address, token, args.allow_host, args.allow_origin, is_owner)
    server = ServerTask(sock, workspace, access, log, signals)
    greet(workspace, url, token)
    server.run(args.drain_seconds)
    return 0


def _hide_token(token: str, secrets: Secrets) -> None:
    """Keep the token from messages and templates. `--token $SOMETHING` leaves it in a variable of any name."""
    secrets.add(token)
    for name, value in os.environ.items():
        if value.strip() == token:
            secrets.hide_variable(name)


def given_token(flag: str | None, variable: str | None, no_auth: bool) -> str | None:
    """Return the token that the operator chose, if any."""
    if no_auth:
        return None
    if flag is not None and not flag.strip():
        raise Error("--token is empty. Give a token, or leave the flag out.")
    return (flag or variable or "").strip() or None


def _new_token(url: str) -> str:
    """Make up a token, and print it to standard output, which is not the log."""
    token = os.urandom(24).hex()
    print(
        f"This server needs a token. Open {url}/#token={token}\nor send the header\n  Authorization: Bearer {token}",
        flush=True,
    )
    return token


def _start_logging(args: argparse.Namespace, secrets: Secrets) -> ServerLog:
    log = ServerLog(sys.stderr, secrets, as_json=args.log_format == "json")
    log.setLevel(args.log_level.upper())
    logging.getLogger().addHandler(log)
    # Libraries keep to warnings even under --debug: drivers log headers and rows at lower levels.
    logging.getLogger("rpc_server").setLevel(log.level)
    logging.captureWarnings(True)
    return log


def _catch_signals() -> queue.SimpleQueue[int]:
    """Return the queue on which signals arrive.

    A handler may run in the middle of anything, and only this kind of queue is safe to use there.
    """
    signals: queue.SimpleQueue[int] = queue.SimpleQueue()
    for name in ("SIGHUP", "SIGTERM", "SIGINT"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: signals.put(number))
    return signals
