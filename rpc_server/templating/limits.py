"""What one rendering may use, and the checks that the rest of the package calls."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from jinja2.utils import Namespace

from rpc_server.cancellation import Scope
from rpc_server.errors import LimitExceeded

MAX_TEXT = 16_000_000
MAX_ITEMS = 2_000_000
MAX_RANGE = 100_000
MAX_INTEGER_BITS = 65_536
MAX_HELD_BYTES = 128_000_000
MAX_CALL_DEPTH = 100

_LARGE = 1024
#: The process's memory is looked at each time that a template has made this many more bytes.
_MEMORY_STEP = 16_000_000
TEXTS = (str, bytes)
SEQUENCES = (str, bytes, list, tuple)
_VIEWS: tuple[type[Any], ...] = (type({}.keys()), type({}.values()), type({}.items()))
_CONTAINERS: tuple[type[Any], ...] = (list, tuple, dict, set, frozenset, Namespace, *_VIEWS)

T = TypeVar("T")


class Activity(threading.local):
    """The renderings and macro calls under way on this thread. Filters and `modules` find their deadline here."""

    def __init__(self) -> None:
        self.scopes: list[Scope] = []
        #: How many scopes there were when the innermost template began. Any more are its macro calls.
        self.template_depth = 0
        self.made_bytes = self.memory_before = 0

    def count(self, value: object) -> None:
        """Count a large value. Most are soon dropped, so a template is refused only if the process has grown too."""
        before, self.made_bytes = self.made_bytes, self.made_bytes + sys.getsizeof(value)
        if before // _MEMORY_STEP != self.made_bytes // _MEMORY_STEP:
            import psutil

            memory = psutil.Process().memory_info().rss
            self.memory_before = self.memory_before or memory
            if min(self.made_bytes, memory - self.memory_before) > MAX_HELD_BYTES:
                raise LimitExceeded(f"The template's values pass the limit of {MAX_HELD_BYTES:,} bytes of memory.")


ACTIVITY = Activity()


def enter(scope: Scope) -> list[Scope]:
    """Begin a rendering or a macro call. Return the thread's scopes, from which the caller must pop this one."""
    scope.check()
    if not (scopes := ACTIVITY.scopes):
        ACTIVITY.made_bytes = ACTIVITY.memory_before = 0
    elif len(scopes) > MAX_CALL_DEPTH:
        raise LimitExceeded(f"Macro calls nest past the recursion limit of {MAX_CALL_DEPTH}. Does a macro call itself?")
    scopes.append(scope)
    return scopes


def current_scope() -> Scope:
    return scopes[-1] if (scopes := ACTIVITY.scopes) else Scope()


def check_text(length: int) -> None:
    if length > MAX_TEXT:
        raise LimitExceeded(f"The template makes text longer than the size limit of {MAX_TEXT:,} characters.")


def check_items(count: int) -> None:
    if count > MAX_ITEMS:
        raise LimitExceeded(f"The template makes a sequence longer than the limit of {MAX_ITEMS:,} items.")


def check_bits(bits: int) -> None:
    if bits > MAX_INTEGER_BITS:
        raise LimitExceeded(f"The template makes a number larger than the limit of {MAX_INTEGER_BITS:,} bits.")


def checked(value: T) -> T:
    """Return a value that the template has just made, or raise if it is past the limits."""
    if isinstance(value, SEQUENCES) and len(value) > _LARGE:
        (check_text if isinstance(value, TEXTS) else check_items)(len(value))
        if ACTIVITY.scopes:
            ACTIVITY.scopes[-1].check()
            ACTIVITY.count(value)
    return value


def printed_size(value: object) -> int:
    """Return the least length of a value as text, or raise if that is past the limit.

    A small list can hold one large value many times, and printing it cannot be interrupted, so it is measured first.
    """
    size = _measure(value, {})
    check_text(size)
    return size


def _measure(value: Any, known: dict[int, tuple[int, object]]) -> int:
    if isinstance(value, TEXTS):
        return len(value)
    if not isinstance(value, _CONTAINERS):
        return value.bit_length() // 4 if isinstance(value, int) else 1
    if id(value) not in known:
        known[id(value)] = (0, value)
        size = 0
        for member in _members(value):
            size += 2 + (len(member) if type(member) is str else _measure(member, known))
        known[id(value)] = (size, value)
    return known[id(value)][0]


def _members(container: Any) -> Iterable[Any]:
    if isinstance(container, Namespace):
        container = container._Namespace__attrs
    return (*container, *container.values()) if isinstance(container, dict) else container


def to_text(value: object) -> str:
    """Return `str(value)`, within the limit."""
    if type(value) is not int and isinstance(value, _CONTAINERS):
        printed_size(value)
    return str(value)


class Counted:
    """An iterator that may have no end: it stops at the deadline, and at the limit on items."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items = iter(items)
        self._check = current_scope().check
        self._count = 0

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        self._check()
        item = checked(next(self._items))
        self._count += len(item) if type(item) is tuple and item else 1
        check_items(self._count)
        return item


def uncounted(items: Iterable[Any]) -> Iterable[Any]:
    """Return the same items for a consumer that keeps none of them and watches the deadline itself."""
    return items._items if type(items) is Counted else items
