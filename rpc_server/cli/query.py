"""`rpc-server query`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from rpc_server.cli import formats, sql_request


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sql_request.add_arguments(parser)
    add = parser.add_argument
    add("-o", "--format", "--output", choices=("table", "csv", "json"), default="table", help="default: table")
    add("--limit", type=int, metavar="N", help="print at most this many rows")
    add("--cte", metavar="NAME", help="print the rows of this CTE instead of the final select")
    add("--no-commit", action="store_true", help="roll back what the SQL writes")
    add("--verbatim", action="store_true", help="in CSV, put no ' before text that a spreadsheet would run")


def run(args: argparse.Namespace) -> int:
    params = {"limit": args.limit, "cte": args.cte, "commit": not args.no_commit}
    return sql_request.run(args, "run_sql", params, partial(_lines, args))


def _lines(args: argparse.Namespace, data: dict[str, Any]) -> Iterator[str]:
    table = data["table"]
    if args.format == "csv":
        writer = formats.CsvWriter(guard=not args.verbatim)
        yield from writer.lines(table)
        if writer.guarded:
            _note(f"Put ' before text that a spreadsheet would run (cells: {writer.guarded:,}). --verbatim does not.")
    else:
        yield from formats.json_lines(table) if args.format == "json" else formats.table_lines(table)
    if table["truncated"]:
        _note(f"There are more rows than --limit {args.limit}.")


def _note(message: str) -> None:
    sys.stdout.flush()
    print(f"rpc-server: {message}", file=sys.stderr)
