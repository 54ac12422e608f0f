"""Private copies of the manifest's values, so that what a template changes is seen by no other request."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

_NESTED = frozenset({dict, list})


def copied(value: Any) -> Any:
    """Return a deep copy of nested dicts and lists."""
    if type(value) is dict:
        copy = value.copy()
        for key, item in value.items():
            if type(item) in _NESTED:
                copy[key] = copied(item) if item else item.copy()
        return copy
    if type(value) is list:
        return [copied(item) if type(item) in _NESTED else item for item in value]
    return value


def without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


class CopyOnRead(dict[Any, Any]):
    """A deep copy that is made level by level, as it is read. Copying all of `graph` would cost more than a request."""

    __slots__ = ("_shared",)

    def __init__(self, shared: dict[Any, Any]) -> None:
        super().__init__(shared)
        self._shared = shared

    def __getitem__(self, key: Any) -> Any:
        value = dict.__getitem__(self, key)
        if isinstance(value, (dict, list)) and value is self._shared.get(key):
            value = self[key] = CopyOnRead(value) if isinstance(value, dict) else copied(value)
        return value

    def __iter__(self) -> Iterator[Any]:
        # Overriding this makes `dict(x)`, `**x` and `update(x)` read through `__getitem__`.
        return super().__iter__()

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def setdefault(self, key: Any, default: Any = None) -> Any:
        super().setdefault(key, default)
        return self[key]

    def pop(self, key: Any, *default: Any) -> Any:
        self.get(key)
        return super().pop(key, *default)

    def popitem(self) -> tuple[Any, Any]:
        self._copy_level()
        return super().popitem()

    def values(self) -> Any:
        self._copy_level()
        return super().values()

    def items(self) -> Any:
        self._copy_level()
        return super().items()

    def copy(self) -> dict[Any, Any]:
        return dict(self.items())

    def _copy_level(self) -> None:
        if self._shared:
            for key in self:
                self[key]
            self._shared = {}
