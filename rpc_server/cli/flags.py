"""The command line's flags, in groups that commands share."""

from __future__ import annotations

import argparse
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rpc_server.redaction import TOKEN_VARIABLE
from rpc_server.tasks.command_line import yaml_mapping

if TYPE_CHECKING:
    from rpc_server.config import Options

DRAIN_SECONDS = 8

_AUTHORITY = r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::\d{1,5})?"

# dbt-rpc's flags that tune its internals or its terminal output. No answer depends on them.
_HARMLESS = (
    "--log-cache-events",
    "--use-colors",
    "--no-use-colors",
    "--partial-parse",
    "--no-partial-parse",
    "--no-static-parser",
    "--use-experimental-parser",
    "--no-anonymous-usage-stats",
)


class _Refused(argparse.Action):
    """Refuses a flag of dbt-rpc's that would change what a caller gets. `const` says why."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        parser.error(f"{'/'.join(self.option_strings)} is not supported: {self.const}")


def add_project_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("project").add_argument
    add("--project-dir", type=Path, metavar="DIR", help="default: the nearest folder with a dbt_project.yml")
    add("--profiles-dir", type=Path, metavar="DIR", help="default: DBT_PROFILES_DIR, this folder, then ~/.dbt")
    add("--profile", metavar="NAME", help="default: the one that dbt_project.yml names")
    add("-t", "--target", metavar="NAME", help="default: the profile's")
    add("--target-path", metavar="DIR", help="where compiled SQL and artifacts go; default: the project's")
    add("--vars", type=yaml_mapping, default={}, metavar="YAML", help="project vars, such as '{start: 2024-01-01}'")
    add("--threads", type=_positive, metavar="N", help="nodes built at once; default: the profile's")


def project_options(args: argparse.Namespace) -> Options:
    # Not at the top: a command that asks a running server has no use for the template engine.
    from rpc_server.config import Options

    return Options(
        args.project_dir, args.profiles_dir, args.profile, args.target, args.vars, args.threads, args.target_path
    )


def add_defer_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("another environment").add_argument
    add("--state", metavar="DIR", help="the folder with its manifest.json, from the project's folder")
    add("--defer", action="store_true", help="read parents that are not built here from its relations")
    add("--favor-state", action="store_true", help="with --defer, read every parent from its relations")


def defer_params(args: argparse.Namespace) -> dict[str, Any]:
    """Return the params that these flags stand for."""
    return {name: value for name in ("defer", "state", "favor_state") if (value := getattr(args, name, None))}


def add_server_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("server").add_argument
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--port", type=int, default=8580, help="0 takes a free one (default: %(default)s)")
    add("--no-watch", action="store_true", help="read the files again only on `reload` or SIGHUP")
    add("--read-only", action="store_true", help="refuse every write, and every task that builds")
    add("--dbt-rpc", action="store_true", help="behave as clients written for dbt-rpc expect")
    add("-x", "--fail-fast", action="store_true", help="stop each run at its first failure")
    add("--no-version-check", action="store_true", help="ignore require-dbt-version")
    add("--drain-seconds", type=float, default=DRAIN_SECONDS, metavar="S", help="how long SIGTERM lets tasks finish")
    add("--log-format", choices=("text", "json", "default"), default="text", help="default: text")
    add("--log-level", choices=("debug", "info", "warning", "error"), default="info", help="default: info")
    add("-d", "--debug", dest="log_level", action="store_const", const="debug", help="the same as --log-level debug")

    access = parser.add_argument_group("access")
    either = access.add_mutually_exclusive_group().add_argument
    either("--token", help=f"demand this bearer token. {TOKEN_VARIABLE} does the same, and `ps` cannot show it")
    either("--no-auth", action="store_true", help="let anyone call, on any address")
    add = partial(access.add_argument, action="append", default=[])
    add("--allow-host", type=_host, metavar="NAME", help="accept this Host header too")
    add("--allow-origin", type=_origin, metavar="ORIGIN", help="let this site's pages call the server")


def add_dbt_rpc_flags(parser: argparse.ArgumentParser) -> None:
    """Accept dbt-rpc's flags that change no answer, and refuse the others by name."""

    def refuse(*names: str, because: str, nargs: int | None = 0) -> None:
        parser.add_argument(*names, action=_Refused, nargs=nargs, const=because, help=argparse.SUPPRESS)

    parser.add_argument(*_HARMLESS, dest="ignored", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--printer-width", dest="ignored", help=argparse.SUPPRESS)
    refuse("--no-write-json", because="artifacts are always written. Use --target-path to put them elsewhere.")
    refuse("--warn-error", because="warnings stay warnings. Give a test `severity: error` to make it fail.")
    refuse("--single-threaded", because="pass `wait: true` for a task to answer when it ends.")
    refuse("-r", "--record-timing-info", because="see /metrics for timings.", nargs=None)


def _host(text: str) -> str:
    if not re.fullmatch(_AUTHORITY, text):
        raise argparse.ArgumentTypeError("expected one name, such as dbt.example, with no scheme, path or wildcard")
    return text


def _origin(text: str) -> str:
    if not re.fullmatch(rf"[A-Za-z][\w+.-]*://{_AUTHORITY}/?|null", text):
        raise argparse.ArgumentTypeError("expected one origin, such as https://ide.example, with no path or wildcard")
    return text


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("expected a whole number, 1 or more")
    return int(text)
