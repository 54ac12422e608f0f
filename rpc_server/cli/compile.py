"""`rpc-server compile`."""

from __future__ import annotations

import argparse

from rpc_server.cli import sql_request


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sql_request.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return sql_request.run(args, "compile_sql", {}, lambda data: [data["compiled_sql"].removesuffix("\n") + "\n"])
