"""The names that dbt gives every template and that depend on no project."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NoReturn

from rpc_server import DBT_VERSION
from rpc_server.errors import CompilationError
from rpc_server.templating.context import STRAY_RETURN, Return
from rpc_server.templating.limits import ACTIVITY, checked, printed_size
from rpc_server.templating.modules import Modules


def _return(data: Any) -> NoReturn:
    if len(ACTIVITY.scopes) == ACTIVITY.template_depth:
        raise CompilationError(STRAY_RETURN)
    raise Return(data)


def fromjson(string: str, default: Any = None) -> Any:
    try:
        return json.loads(string)
    except ValueError:
        return default


def tojson(value: Any, default: Any = None, sort_keys: bool = False) -> Any:
    printed_size(value)
    try:
        return checked(json.dumps(value, sort_keys=sort_keys))
    except ValueError:
        return default


def fromyaml(value: str, default: Any = None) -> Any:
    from rpc_server.yamlio import load_yaml

    try:
        return load_yaml(value, None) if isinstance(value, str) else default
    except CompilationError:
        return default


def toyaml(value: Any, default: Any = None, sort_keys: bool = False) -> Any:
    import yaml

    printed_size(value)
    try:
        return checked(yaml.safe_dump(value, sort_keys=sort_keys))
    except (ValueError, yaml.YAMLError):
        return default


def _set(value: Iterable[Any], default: Any = None) -> Any:
    try:
        return set(value)
    except TypeError:
        return default


def _zip(*args: Iterable[Any], default: Any = None) -> Any:
    try:
        return zip(*args, strict=False)
    except TypeError:
        return default


def zip_strict(*args: Iterable[Any]) -> Iterable[Any]:
    """Return `zip`, which is strict about its arguments' types, as dbt's is, and not about their lengths."""
    return zip(*args, strict=False)


def local_md5(value: str) -> str:
    import hashlib

    return hashlib.md5(value.encode(), usedforsecurity=False).hexdigest()


def diff_of_two_dicts(dict_a: Mapping[str, list[str]], dict_b: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Return what each list of `dict_a` has that its namesake in `dict_b` lacks, letter case aside."""
    known = {key.casefold(): {item.casefold() for item in items} for key, items in dict_b.items()}
    difference = {}
    for key, items in dict_a.items():
        if (others := known.get(key.casefold())) is None:
            difference[key] = items
        elif extra := [item for item in items if item.casefold() not in others]:
            difference[key] = extra
    return difference


BASE_NAMES: Mapping[str, Any] = MappingProxyType(
    {
        "return": _return,
        "fromjson": fromjson,
        "tojson": tojson,
        "fromyaml": fromyaml,
        "toyaml": toyaml,
        "set": _set,
        "set_strict": lambda value: set(value),
        "zip": _zip,
        "zip_strict": zip_strict,
        "modules": Modules(),
        "local_md5": local_md5,
        "diff_of_two_dicts": diff_of_two_dicts,
        "dbt_version": DBT_VERSION,
    }
)
