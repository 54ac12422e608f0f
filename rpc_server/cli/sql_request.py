"""What `compile` and `query` both do: read the SQL, send it to a server or a workspace, and report the outcome."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from rpc_server import client, errors
from rpc_server.cli import flags
from rpc_server.cli.formats import printable_lines
from rpc_server.client.caller import Caller
from rpc_server.errors import Error, InvalidParams
from rpc_server.redaction import TOKEN_VARIABLE

# The first class that fits gives the exit status. 124 and 141 are what `timeout` and a shell use.
_STATUSES: tuple[tuple[Any, int], ...] = (
    (errors.TimedOut, 124),
    (InvalidParams, 2),
    (errors.ProjectLoadError | client.ConnectionFailed | client.Refused | client.InvalidResponse, 3),
    (Error, 1),
)
_BROKEN_PIPE = 141
_LOCAL_FLAGS = ("project_dir", "profiles_dir", "profile", "target", "target_path", "threads")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group().add_argument
    either("sql", nargs="?", metavar="SQL", help="Jinja SQL, or the path of a .sql file (default: standard input)")
    either("-f", "--file", metavar="PATH", help="read the SQL from this file")
    add = parser.add_argument
    add("--model", metavar="NAME", help="compile as this model (default: the model whose file is given, if any)")
    add("--full-refresh", action="store_true", help="compile an incremental model whole")
    add("--inline-upstream", action="store_true", help="read unbuilt or changed parents as CTEs")
    flags.add_defer_flags(parser)
    add_caller_flags(parser)


def add_caller_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that choose between a running server and a project that this process opens."""
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="stop after this long")
    add = parser.add_argument_group("a running server").add_argument
    add("--url", help="ask this server, instead of loading the project")
    add("--token", help=f"its bearer token (default: {TOKEN_VARIABLE})")
    flags.add_project_flags(parser)


def run(
    args: argparse.Namespace, method: str, params: dict[str, Any], lines: Callable[[dict[str, Any]], Iterable[str]]
) -> int:
    """Call the method with the SQL, print the `lines` of its answer, and return the exit status."""
    file = _file(args)
    try:
        sql = _read(file) if file else args.sql
        switches = {name: True for name in ("full_refresh", "inline_upstream") if getattr(args, name)}
        params = {"model": args.model, **switches, **flags.defer_params(args), **caller_params(args), **params}
        with open_caller(args) as caller:
            own_path = _path_in_project(file, args.project_dir) if file and file != "-" and not args.model else None
            data = _call(caller, method, {"sql": sql, **params}, own_path)
    except Error as error:
        return report(error, file)
    return write_output(lines(data))


def caller_params(args: argparse.Namespace) -> dict[str, Any]:
    # With no server, the vars are the command line's, so that the project is parsed once.
    return {"timeout_seconds": args.timeout} | ({"vars": args.vars} if args.url and args.vars else {})


def _call(caller: Caller, method: str, params: dict[str, Any], own_path: str | None) -> Any:
    """Call the method as the model whose file is at `own_path`, or as scratch SQL if that file is no model's."""
    if own_path:
        try:
            return caller.call(method, **params | {"model": own_path})
        except InvalidParams as error:
            if error.data.get("param") != "model":
                raise
    return caller.call(method, **params)


def _path_in_project(file: str, project_dir: Path | None) -> str | None:
    """Return the file's path from the project's folder, or None if it is outside that folder."""
    path = Path(os.path.abspath(file))
    for folder in path.parents:
        if (folder / "dbt_project.yml").exists() and (not project_dir or folder.resolve() == project_dir.resolve()):
            return path.relative_to(folder).as_posix()
    return None


def _file(args: argparse.Namespace) -> str | None:
    """Return where the SQL is to be read from: `-` for standard input, or None if the argument is the SQL itself."""
    if args.sql is None or args.sql == "-":
        return args.file or "-"
    is_path = args.sql.lower().endswith(".sql") and (len(args.sql.split()) == 1 or os.path.isfile(args.sql))
    return args.sql if is_path else None


def _read(file: str) -> str:
    if file == "-" and sys.stdin.isatty():
        print("Type the SQL, then Ctrl+D.", file=sys.stderr)
    name = "standard input" if file == "-" else file
    try:
        data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
        text = data.decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise InvalidParams(f"Cannot read {name}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidParams(f"Line {line} of {name} is not UTF-8. Save it as UTF-8.") from None
    if not text.strip():
        raise InvalidParams(f"There is no SQL in {name}. Give it as an argument, in a file, or on standard input.")
    return text


def open_caller(args: argparse.Namespace) -> Caller:
    if args.url is None:
        from rpc_server.workspace import Workspace

        return Workspace(flags.project_options(args))
    if given := next((name for name in _LOCAL_FLAGS if getattr(args, name) is not None), None):
        raise InvalidParams(f"--{given.replace('_', '-')} cannot go with --url: the server has its own project.")
    return client.Client(args.url, args.token or os.environ.get(TOKEN_VARIABLE))


def report(error: Error, file: str | None) -> int:
    """Print `file:line:column: message`, as compilers do and editors read it, and return the exit status."""
    if error.file is None and error.line is None:
        place = "rpc-server"
    else:
        name = error.file or {None: "<argument>", "-": "<stdin>"}.get(file, file)
        place = ":".join(str(part) for part in (name, error.line, error.column) if part)
    print(printable_lines(f"{place}: {error.message}"), file=sys.stderr)
    return next(status for kinds, status in _STATUSES if isinstance(error, kinds))


def write_output(lines: Iterable[str]) -> int:
    """Write to standard output in UTF-8, and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n", write_through=False)
    try:
        sys.stdout.writelines(lines)
        sys.stdout.flush()
    except OSError as error:
        # Or the interpreter would try the same write again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _BROKEN_PIPE
        raise Error(f"Cannot write the output: {error.strerror}.") from None
    return 0
