"""`modules` in templates: the parts of Python's library that dbt offers."""

from __future__ import annotations

import datetime
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rpc_server.templating.limits import Counted, check_items

_ITERTOOLS = (
    "accumulate chain combinations combinations_with_replacement compress count cycle islice permutations product "
    "repeat starmap tee zip_longest"
)
_PRESIZED = ("combinations", "combinations_with_replacement", "permutations", "product", "tee")


def _re() -> dict[str, Any]:
    from rpc_server.templating.regexes import EXPORTS

    return dict(EXPORTS)


class _Pytz(Mapping[str, Any]):
    """`modules.pytz`. Its tables are costly to load and could be changed, so each is copied when it is asked for."""

    def __init__(self) -> None:
        import pytz

        self._pytz: Any = pytz

    def __getitem__(self, name: str) -> Any:
        if name not in self._pytz.__all__:
            raise KeyError(name)
        value = getattr(self._pytz, name)
        if name == "FixedOffset":
            return lambda offset: value(offset, {})  # Its own table of offsets only ever grows.
        if isinstance(value, Mapping):
            return _CountryTable({key: item if isinstance(item, str) else list(item) for key, item in value.items()})
        return list(iter(value)) if isinstance(value, list) else set(iter(value)) if isinstance(value, set) else value

    def __iter__(self) -> Iterator[str]:
        return iter(self._pytz.__all__)

    def __len__(self) -> int:
        return len(self._pytz.__all__)


class _CountryTable(dict[str, Any]):
    """A table by country. As in pytz, the code may be in either case, and may be given by a call."""

    def __getitem__(self, code: str) -> Any:
        return super().__getitem__(code.upper())

    __call__ = __getitem__


def _counted(name: str) -> Callable[..., Any]:
    def function(*args: Any, **kwargs: Any) -> Any:
        if name in _PRESIZED:
            check_items(max([0, *(value for value in (*args, *kwargs.values()) if isinstance(value, int))]))
        items = getattr(itertools, name)(*args, **kwargs)
        return items if name == "tee" else Counted(items)

    return function


_MODULES: Mapping[str, Callable[[], Mapping[str, Any]]] = {
    "pytz": _Pytz,
    "datetime": lambda: {name: getattr(datetime, name) for name in ("date", "datetime", "time", "timedelta", "tzinfo")},
    "re": _re,
    "itertools": lambda: {name: _counted(name) for name in _ITERTOOLS.split()},
}


class Modules(Mapping[str, Mapping[str, Any]]):
    """Gives a new copy of a module's names each time, so that no change to one outlasts a rendering."""

    def __getitem__(self, name: str) -> Mapping[str, Any]:
        return _MODULES[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)
