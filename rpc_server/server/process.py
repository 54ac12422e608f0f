"""What a long-running server asks of the operating system and of glibc's allocator."""

from __future__ import annotations

import sys

_M_ARENA_MAX = -8
# As many as macOS allows.
_OPEN_FILES = 10_240
# What `select` can wait for on Windows.
_WINDOWS_SOCKETS = 512


def allow_many_open_files() -> int:
    """Raise the limit on open files, which is often 1,024 or less, and return it."""
    if sys.platform == "win32":
        return _WINDOWS_SOCKETS
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted


def fit_address_limit() -> None:
    """Make threads share two heaps under `ulimit -v`.

    Each thread would reserve 64 MiB for its own, and leave none for the work.
    """
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            _call("mallopt", _M_ARENA_MAX, 2)


def return_free_memory() -> None:
    """Give freed memory back to the system. glibc would keep what one large result needed for ever."""
    if sys.platform == "linux":
        _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    import ctypes

    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)
