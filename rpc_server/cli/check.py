"""`rpc-server check`."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rpc_server import errors
from rpc_server.cli import flags
from rpc_server.cli.formats import printable, printable_lines
from rpc_server.cli.sql_request import write_output
from rpc_server.workspace import Workspace

Json = dict[str, Any]

_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = {**_MESSAGE_ESCAPES, **str.maketrans({":": "%3A", ",": "%2C"})}
_BAD_USAGE = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-s", "--select", nargs="+", action="extend", metavar="NODES", help="as in dbt (default: the whole project)")
    add("--exclude", nargs="+", action="extend", metavar="NODES", help="as in dbt")
    add("--selector", metavar="NAME", help="a selector of selectors.yml")
    add("--state", metavar="DIR", help="the folder with the manifest.json that `state:` compares with")
    add("--format", choices=("text", "json", "github"), default="text", help="default: text")
    add("--warn-error", action="store_true", help="exit with status 1 on a warning too")
    flags.add_project_flags(parser)


def run(args: argparse.Namespace) -> int:
    state = args.state and os.path.abspath(args.state)
    with Workspace(flags.project_options(args)) as workspace:
        try:
            data = workspace.call(
                "check", select=args.select, exclude=args.exclude, selector=args.selector, state=state
            )
        except errors.InvalidParams as error:
            print(f"rpc-server: {error}", file=sys.stderr)
            return _BAD_USAGE
        except errors.ProjectLoadError as error:
            data = {"diagnostics": [_load_failure(error)], "checked": 0, "partly_checked": [], "warehouse_error": None}
        else:
            if not data["checked"]:
                print("rpc-server: the selection matches no node.", file=sys.stderr)
    diagnostics = data["diagnostics"]
    if args.format == "json":
        write_output([json.dumps(data, indent=2, ensure_ascii=False), "\n"])
    else:
        write_output((_github if args.format == "github" else _text)(each, workspace.root) for each in diagnostics)
        print("\n".join(map(printable, _summary(data))), file=sys.stderr)
    return int(any(args.warn_error or each["severity"] == "error" for each in diagnostics))


def _load_failure(error: errors.Error) -> Json:
    line, column = error.line or 1, error.column or 1
    place = {
        "file": error.file or "dbt_project.yml",
        "line": line,
        "column": column,
        "end_line": line,
        "end_column": column,
    }
    return {**place, "message": error.message, "code": "project", "severity": "error", "unique_id": None}


def _text(diagnostic: Json, root: Path) -> str:
    """Return `file:line:column: severity: message`, as compilers print it and editors read it."""
    line = "{path}:{line}:{column}: {severity}: {message} [{code}]".format(path=_path(diagnostic, root), **diagnostic)
    return printable_lines(line) + "\n"


def _github(diagnostic: Json, root: Path) -> str:
    """Return the workflow command that makes GitHub Actions show a diagnostic beside its line."""
    names = {"line": "line", "col": "column", "endLine": "end_line", "endColumn": "end_column", "title": "code"}
    properties = {"file": _path(diagnostic, root, os.environ.get("GITHUB_WORKSPACE"))}
    properties |= {name: str(diagnostic[key]) for name, key in names.items()}
    listed = ",".join(f"{name}={value.translate(_PROPERTY_ESCAPES)}" for name, value in properties.items())
    return f"::{diagnostic['severity']} {listed}::{diagnostic['message'].translate(_MESSAGE_ESCAPES)}\n"


def _path(diagnostic: Json, root: Path, base: str | None = None) -> str:
    """Return the file's path from `base` or the current folder. If it is outside that, its path from the project."""
    file, start = root.resolve() / diagnostic["file"], Path(base or Path.cwd()).resolve()
    return file.relative_to(start).as_posix() if file.is_relative_to(start) else diagnostic["file"]


def _summary(data: Json) -> Iterator[str]:
    failures = sum(each["severity"] == "error" for each in data["diagnostics"])
    warnings = len(data["diagnostics"]) - failures
    if data["warehouse_error"]:
        yield f"The warehouse did not answer: {' '.join(data['warehouse_error'].split())}"
    if partly := data["partly_checked"]:
        yield (
            f"{_count(len(partly), 'model')} could be checked only in part, for want of a table's columns or a query's"
            " result. `--format json` lists them."
        )
    yield f"Checked {_count(data['checked'], 'node')}: {_count(failures, 'error')}, {_count(warnings, 'warning')}."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
