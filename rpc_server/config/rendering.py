"""Jinja in configuration files, which sees only `var`, `env_var`, `target` and the stateless names."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime
from types import SimpleNamespace
from typing import Any

from rpc_server.cancellation import Scope
from rpc_server.config.document import ConfigFile, KeyPath
from rpc_server.errors import CompilationError, Error
from rpc_server.redaction import SECRET_PREFIX, Secrets
from rpc_server.templating import BASE_NAMES, MISSING, Context, Engine, has_jinja

# For one value. A load has no caller to give it a deadline, and a runaway loop would block every later reload.
RENDER_SECONDS = 10


class MissingVariable(CompilationError):
    """Raised when an environment variable is not set. The message holds only its name, so it is safe to show."""


def read_variable(environ: Mapping[str, str], name: str, default: Any = None) -> Any:
    if name in environ:
        return environ[name]
    if default is None:
        raise MissingVariable(f"Env var required but not provided: '{name}'")
    return default


def read_public_variable(environ: Mapping[str, str], secrets: Secrets, name: str, default: Any = None) -> Any:
    """Return a variable, as `env_var` does everywhere but in profiles.yml and packages.yml."""
    if secrets.hides(str(name)):
        raise CompilationError(
            f"The environment variable '{name}' holds a credential. Secret env vars ({SECRET_PREFIX}_*), and those "
            "that a profile reads a credential from, are allowed only in profiles.yml or packages.yml."
        )
    return read_variable(environ, name, default)


class ConfigRenderer:
    """Renders the values of one kind of file. It records the vars and environment variables that were asked for."""

    def __init__(
        self,
        engine: Engine,
        cli_vars: Mapping[str, Any],
        env_var: Callable[[str, Any], Any],
        target: Mapping[str, Any] | None = None,
    ) -> None:
        self.reads: dict[str, list[str]] = {"var": [], "env_var": []}
        self._engine = engine
        self._read_variable = env_var
        self._names: dict[str, Any] = {
            "var": _Var(cli_vars, self),
            "env_var": lambda var, default=None: self._env_var(var, default),
            "log": _log,
            "print": _log,
            "flags": SimpleNamespace(WHICH="rpc", FULL_REFRESH=False, STORE_FAILURES=False, EMPTY=False),
            "run_started_at": datetime.now(UTC),
            "target": MISSING if target is None else dict(target),
        }

    def value(self, value: Any, *, native: bool = True) -> Any:
        if not isinstance(value, str):
            return value.isoformat() if isinstance(value, date) else value
        if not has_jinja(value):
            return value.removesuffix("\n") if native else value
        render = self._engine.render_native if native else self._engine.render
        return render(value, Context(self._resolve, Scope(RENDER_SECONDS)))

    def tree(self, document: ConfigFile, value: Any, *path: Any, late: Callable[[KeyPath], bool] | None = None) -> Any:
        """Return a rendered copy of `value`, which stands at `path`.

        What `late` accepts is left for dbt's later passes.
        """

        def render(leaf: Any, at: KeyPath) -> Any:
            try:
                return leaf if late and late(at) else self.value(leaf)
            except Error as error:
                raise document.error(f"Could not render {leaf}: {error.message}", *at) from None

        return map_leaves(value, render, path)

    def _resolve(self, name: str) -> Any:
        return self._names[name] if name in self._names else BASE_NAMES.get(name, MISSING)

    def _env_var(self, name: str, default: Any) -> Any:
        self.reads["env_var"].append(str(name))
        return self._read_variable(name, default)


def map_leaves(value: Any, function: Callable[[Any, KeyPath], Any], path: KeyPath = ()) -> Any:
    if isinstance(value, dict):
        return {key: map_leaves(item, function, (*path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [map_leaves(item, function, (*path, index)) for index, item in enumerate(value)]
    return function(value, path)


class _Var:
    """`var` in a configuration file. As in dbt, it sees the command line's vars but not the project's own."""

    def __init__(self, values: Mapping[str, Any], renderer: ConfigRenderer) -> None:
        self._values = values
        self._renderer = renderer

    def has_var(self, var_name: str) -> bool:
        self._renderer.reads["var"].append(str(var_name))
        return var_name in self._values

    def __call__(self, var_name: str, default: Any = MISSING) -> Any:
        if self.has_var(var_name):
            value = self._values[var_name]
            return self._renderer.value(value, native=False) if isinstance(value, str) else value
        if default is MISSING:
            raise CompilationError(f"Required var '{var_name}' not found. Here, only --vars or a default can give it.")
        return default


def _log(msg: object, info: bool = False) -> str:
    logging.getLogger(__name__).log(logging.INFO if info else logging.DEBUG, "%s", msg)
    return ""
