"""`rpc-server serve`. Whatever affects the whole process (signals, logging, the interpreter) is set here alone."""

from __future__ import annotations

import argparse
import gc
import logging
import os
import queue
import signal
import socket
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from rpc_server.config import Options
from rpc_server.errors import ConfigError, Error
from rpc_server.redaction import TOKEN_VARIABLE, Secrets
from rpc_server.server import allocator, flags
from rpc_server.server.access import is_loopback
from rpc_server.server.concealment import ProcessSecrets
from rpc_server.server.logs import ServerLog

if TYPE_CHECKING:
    from rpc_server.tasks.services import Services

# Called once the project is loading, with the server's address and its token.
Greeting = Callable[["Services", str, str | None], object]

# A request needs the GIL after each of its system calls. Beside a build it would wait Python's 5 ms every time.
_SWITCH_INTERVAL = 0.0005
# A parse makes millions of objects and few cycles, so collecting after every 700 is wasted work.
_GC_THRESHOLDS = (20_000, 10, 10)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_project_flags(parser)
    flags.add_server_flags(parser)
    flags.add_dbt_rpc_flags(parser)


def run(args: argparse.Namespace) -> int:
    options = flags.project_options(args)
    folder = options.find_project_dir(os.environ)
    if not (folder / "dbt_project.yml").exists():
        hint = "Name a project with --project-dir, or try `rpc-server demo`."
        raise ConfigError(f"There is no dbt_project.yml in {folder}. {hint}")
    return serve(args, options, lambda *_: None)


def serve(args: argparse.Namespace, options: Options, greet: Greeting) -> int:
    """Run a server in this process until a signal stops it."""
    sys.setswitchinterval(_SWITCH_INTERVAL)
    gc.set_threshold(*_GC_THRESHOLDS)
    allocator.fit_address_limit()
    secrets = ProcessSecrets()
    log = _start_logging(args, secrets)
    signals = _catch_signals()
    sock = _listen(args.host, args.port)
    # Imported once the port is open, so that an early caller waits instead of being turned away.
    from rpc_server.server.task import ServerTask, Settings

    token = choose_token(sock.getsockname()[0], args.token, os.environ.pop(TOKEN_VARIABLE, None), args.no_auth)
    if token:
        secrets.add_token(token)
    settings = Settings(
        token=token,
        allowed_hosts=tuple(args.allow_host),
        allowed_origins=tuple(args.allow_origin),
        watch=not args.no_watch,
        dbt_rpc=args.dbt_rpc,
        fail_fast=args.fail_fast,
        drain_seconds=args.drain_seconds,
    )
    if args.no_version_check:
        os.environ["DBT_ENGINE_VERSION_CHECK"] = "false"
    server = ServerTask(sock, options, settings, secrets, log, signals)
    url = _url(sock)
    logging.getLogger(__name__).info("Listening on %s, as process %d. Reading the project.", url, os.getpid())
    server.run(lambda services: greet(services, url, token), allocator.return_free_memory)
    return 0


def choose_token(address: str, flag: str | None, variable: str | None, no_auth: bool) -> str | None:
    """The token to demand. Off loopback there always is one, unless the operator says otherwise."""
    if no_auth:
        return None
    if flag is not None and not flag.strip():
        raise Error("--token is empty. Give a token, or leave the flag out.")
    if given := (flag or variable or "").strip():
        return given
    if is_loopback(address):
        return None
    token = os.urandom(24).hex()
    # To standard output, which is not the log.
    print(f"This address needs a token. Send the header\n  Authorization: Bearer {token}", flush=True)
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
    """A handler may run in the middle of anything, and only this kind of queue is safe to use there."""
    signals: queue.SimpleQueue[int] = queue.SimpleQueue()
    for name in ("SIGHUP", "SIGTERM", "SIGINT"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: signals.put(number))
    return signals


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise Error(f"Cannot listen on {host} port {port}: {error}. Choose another with --host or --port.") from None


def _url(sock: socket.socket) -> str:
    host, port = sock.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
