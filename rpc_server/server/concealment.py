"""Takes credentials out of what Linux shows of this process, which DuckDB's SQL and `ps` can both read."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rpc_server.redaction import Secrets

# Where each file's text starts in memory, as a field of /proc/self/stat, counted from the one after the name.
_ADDRESS_FIELDS = {"cmdline": 45, "environ": 47}


class ProcessSecrets(Secrets):
    """Overwrites each credential in /proc/self/environ as it becomes known.

    That file shows the memory that the process started with, whatever has been removed from `os.environ` since.
    """

    def __init__(self) -> None:
        super().__init__()
        self._blot_environment()

    def add(self, value: object) -> None:
        known = self._values
        super().add(value)
        if self._values is not known:
            self._blot_environment()

    def hide_variable(self, name: str) -> None:
        if not self.hides(name):
            super().hide_variable(name)
            self._blot_environment()

    def add_token(self, token: str) -> None:
        """`--token $SOMETHING` leaves the token on the command line, and in a variable of any name."""
        self.add(token)
        for name, value in os.environ.items():
            if value.strip() == token:
                self.hide_variable(name)
        for address, argument in _entries("cmdline"):
            given = argument.removeprefix(b"--token=")
            if os.fsdecode(given).strip() == token:
                _blot(address + len(argument) - len(given), len(given))

    def _blot_environment(self) -> None:
        for address, entry in _entries("environ"):
            key, _, value = entry.partition(b"=")
            name, text = os.fsdecode(key), os.fsdecode(value)
            if value.strip(b"*") and (self.hides(name) or self.mask(text) != text):
                if name in os.environ:  # Drivers and child processes get a copy, in place of this memory.
                    os.putenv(name, os.environ[name])
                _blot(address + len(key) + 1, len(value))


def _entries(file: str) -> Iterator[tuple[int, bytes]]:
    """Each argument or variable, with its address. There are none on a system without these files."""
    try:
        address = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[_ADDRESS_FIELDS[file]])
        entries = Path("/proc/self", file).read_bytes().split(b"\0")
    except (OSError, IndexError):
        return
    for entry in entries:
        yield address, entry
        address += len(entry) + 1


def _blot(address: int, length: int) -> None:
    """Writes only over text that is there, since a sandboxed kernel may report no real addresses."""
    with suppress(OSError), Path("/proc/self/mem").open("r+b", buffering=0) as memory:
        if b"\0" not in os.pread(memory.fileno(), length, address):
            os.pwrite(memory.fileno(), b"*" * length, address)
