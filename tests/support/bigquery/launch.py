"""Starts bqemulator on loopback. Run by the Python of the emulator's own environment, with a port as its argument."""

import sys

from bqemulator.cli import main
from bqemulator.storage.engine import DuckDBEngine

# It would download DuckDB's spatial extension.
DuckDBEngine._load_spatial = lambda self: None

ports = ["--rest-port", sys.argv[1], "--grpc-port", "0"]
main(["start", "--rest-host", "127.0.0.1", "--grpc-host", "127.0.0.1", *ports])
