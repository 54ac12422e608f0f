"""Reading the project's text files, and writing files that a crash never leaves half done."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from rpc_server.errors import CompilationError


def read_text(path: str | os.PathLike[str], shown_as: str | None = None) -> str:
    with open(path, "rb", buffering=0) as file:
        return decode(file.read(), shown_as or os.fspath(path))


def decode(data: bytes, file: str, *, verbatim: bool = False) -> str:
    """Return UTF-8 as text. Unless `verbatim`, it loses its byte order mark, and CRLF becomes LF."""
    try:
        return data.decode() if verbatim else data.decode().removeprefix("\ufeff").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CompilationError("This file is not UTF-8 text. Save it as UTF-8.", file=file, line=line) from None


def write_atomic(path: str | os.PathLike[str], data: bytes | Iterable[bytes]) -> os.stat_result:
    """Replace the file in one step, creating its folder if need be. Return the status of what was written."""
    temporary = os.path.join(folder := os.path.dirname(path), f".{os.urandom(6).hex()}.tmp")
    if folder and not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    try:
        with open(temporary, "xb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
        status = os.stat(temporary)
        os.replace(temporary, path)
        return status
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def write_new(path: str | os.PathLike[str], data: bytes) -> bool:
    """Write a file in place unless it exists, which takes a third of the system calls. Return whether it did."""
    for _ in range(2):
        try:
            with open(path, "xb", buffering=0) as file:
                return file.write(data) == len(data)
        except FileExistsError:
            break
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
    return False


def write_if_different(path: str | os.PathLike[str], data: bytes) -> None:
    """Write the file unless it holds these bytes.

    Reading a small file costs a fraction of replacing it, and leaves whatever watches it in peace.
    """
    if not write_new(path, data):
        with suppress(FileNotFoundError), open(path, "rb", buffering=0) as existing:
            if existing.read() == data:
                return
        write_atomic(path, data)
