"""The `var` and `config` names of templates."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from rpc_server.adapters.column import SNAPSHOT_META_COLUMNS
from rpc_server.context.isolation import copied
from rpc_server.context.node import NodeContext
from rpc_server.errors import CompilationError, suggest
from rpc_server.templating import MISSING

Validator = Callable[[Any], object] | None

# The other way to write each of these configs, and the way that it is stored.
HOOK_SPELLINGS = {"pre_hook": "pre-hook", "post_hook": "post-hook"}


def var_key(name: str) -> str:
    """Return the key under which a context's `reads` notes this var."""
    return f"var {name}"


def missing_var(name: str, known: Mapping[str, Any]) -> CompilationError:
    return CompilationError(
        f"Required var '{name}' not found in config.{suggest(str(name), map(str, known))}"
        " Set it in dbt_project.yml or in `vars`, or give it a default."
    )


class Var:
    """The `var` of templates."""

    def __init__(self, context: NodeContext, values: Mapping[str, Any]) -> None:
        self._context = context
        self._values = values
        self._copies: dict[str, Any] = {}

    def has_var(self, var_name: str) -> bool:
        self._context.reads.add(var_key(var_name))
        return var_name in self._values

    def __call__(self, var_name: str, default: Any = MISSING) -> Any:
        if not self.has_var(var_name):
            if default is not MISSING:
                return default
            if self._context.resolver.requires_vars:
                raise missing_var(var_name, self._values)
            return None
        value = self._values[var_name]
        if isinstance(value, str):
            return self._context.render(value)
        if var_name not in self._copies:
            self._copies[var_name] = copied(value)
        return self._copies[var_name]


def template_value(config: Mapping[str, Any], key: str) -> Any:
    """Return a private copy of a config's value.

    Configs are kept as JSON, but a microbatch model's start is a datetime.
    """
    if key == "begin" and config.get("incremental_strategy") == "microbatch":
        with suppress(TypeError, ValueError):
            return datetime.fromisoformat(config[key])
    return copied(config[key])


class _OfModel:
    def __init__(self, model: Callable[[], dict[str, Any]]) -> None:
        self._model = model

    @property
    def model(self) -> dict[str, Any]:
        return self._model()


class RecordingConfig(_OfModel):
    """`config` while parsing: calls are kept, and every read is an empty string."""

    def __init__(self, record: Callable[[dict[str, Any]], None], model: Callable[[], dict[str, Any]]) -> None:
        super().__init__(model)
        self._record = record

    def __call__(self, /, *args: Any, **kwargs: Any) -> str:
        if len(args) + bool(kwargs) != 1 or not isinstance(options := args[0] if args else kwargs, dict):
            raise CompilationError("config() takes either keyword arguments or one dictionary.")
        self._record(options)
        return ""

    def set(self, name: str, value: Any) -> str:
        return self({name: value})

    def get(self, name: str, default: Any = None, validator: Validator = None) -> str:
        return ""

    require = meta_get = meta_require = get

    def persist_relation_docs(self) -> bool:
        return False

    persist_column_docs = persist_relation_docs


class Config(_OfModel):
    """`config` while compiling: reads give the node's merged config, and calls do nothing."""

    def __init__(self, load: Callable[[], Mapping[str, Any]], model: Callable[[], dict[str, Any]] = dict) -> None:
        super().__init__(model)
        self._load = load
        self._copies: dict[str, Any] = {}

    def __call__(self, /, *args: Any, **kwargs: Any) -> str:
        # A request is parsed on demand, and a config that dbt would refuse must show then.
        self._load()
        return ""

    def set(self, name: str, value: Any) -> str:
        return self()

    def get(self, name: str, default: Any = None, validator: Validator = None) -> Any:
        """Return a private copy of a config's value, or the default."""
        values = self._load()
        key = HOOK_SPELLINGS.get(name, name)
        if name == "snapshot_table_column_names" and "snapshot_meta_column_names" in values:
            # A property of dbt's config object, which copies of its snapshot macros read.
            renamed = values["snapshot_meta_column_names"] or {}
            return {column: renamed.get(column) or column for column in SNAPSHOT_META_COLUMNS}
        if key in values and key not in self._copies:
            self._copies[key] = template_value(values, key)
        return _checked(name, self._copies.get(key, default), validator if default is not None else None)

    def require(self, name: str, validator: Validator = None) -> Any:
        return self.get(name, MISSING, validator)

    def meta_get(self, name: str, default: Any = None, validator: Validator = None) -> Any:
        return _checked(name, self.get("meta", {}).get(name, default), validator if default is not None else None)

    def meta_require(self, name: str, validator: Validator = None) -> Any:
        return self.meta_get(name, MISSING, validator)

    def persist_relation_docs(self) -> bool:
        return self.get("persist_docs", {}).get("relation", False)

    def persist_column_docs(self) -> bool:
        return self.get("persist_docs", {}).get("columns", False)


def _checked(name: str, value: Any, validator: Validator) -> Any:
    if value is MISSING:
        raise CompilationError(f"The config '{name}' is required, and this node does not set it.")
    if callable(validator):
        validator(value)
    return value
