"""Two requests to glibc's allocator. Other allocators need neither."""

from __future__ import annotations

import sys

_M_ARENA_MAX = -8


def fit_address_limit() -> None:
    """Under `ulimit -v`, share two heaps. Each thread would reserve 64 MiB for its own, and leave none for the work."""
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            _call("mallopt", _M_ARENA_MAX, 2)


def return_free_memory() -> None:
    """glibc keeps what one large result needed, for ever, unless asked for it."""
    if sys.platform == "linux":
        _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    import ctypes

    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)
