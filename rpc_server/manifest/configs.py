"""A node's config: dbt's defaults, then the project file, the property file and the node's own calls."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

from jinja2 import Undefined

from rpc_server.config import Package, ProjectConfig
from rpc_server.context.settings import HOOK_SPELLINGS
from rpc_server.errors import CompilationError, Error
from rpc_server.manifest.config_keys import (
    ALLOWED,
    APPENDED,
    HOOKS,
    KINDS,
    NO_THRESHOLD,
    SNAPSHOT_COLUMNS,
    UPDATED,
    Config,
)

# Where every node has a config of its own, nothing is shared, and remembering them all would only cost memory.
_MAX_SHARED = 2_000


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def plain(value: Any) -> Any:
    """Return what a template passed to `config`, as data that manifest.json and the saved state can hold."""
    if value is None or type(value) in (str, bool, int, float):
        return value
    if isinstance(value, Undefined):
        return None
    if isinstance(value, Mapping) and not hasattr(value, "render"):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [plain(item) for item in value]
    if isinstance(value, date | time):
        return value.isoformat()
    # Joining gives a plain `str` even for a subclass, which `str()` may hand back as it is.
    return float(value) if isinstance(value, Decimal) else "".join(str(value))


def add_call(calls: Config, options: Mapping[str, Any]) -> None:
    """Fold one more `config(...)` into a node's earlier ones."""
    for spelling, value in options.items():
        key = HOOK_SPELLINGS.get(spelling, spelling)
        if key != spelling and key in options:
            raise CompilationError(f"config() was given both '{spelling}' and '{key}'.")
        value = plain(value)
        if key in calls and key in APPENDED:
            value = listed(calls[key]) + listed(value)
        elif key in (*UPDATED, "grants") and isinstance(calls.get(key), dict) and isinstance(value, dict):
            added = (name for name in value if key == "grants" and name.startswith("+") and name in calls[key])
            value = {**calls[key], **value, **{name: listed(calls[key][name]) + listed(value[name]) for name in added}}
        calls[key] = value


def deep_merge(earlier: Config, later: Config) -> Config:
    """Merge as dbt does: dictionaries at every depth, and lists with the later items first."""
    merged = dict(earlier)
    for key, value in later.items():
        if isinstance(value, dict) and isinstance(merged.get(key), dict):
            value = deep_merge(merged[key], value)
        elif isinstance(value, list) and merged.get(key) is not None:
            value = value + listed(merged[key])
        merged[key] = value
    return merged


class Configurer:
    """Merges configs for one project. Nodes with the same folder and no config of their own share one dictionary."""

    def __init__(self, project: ProjectConfig, unaliased: Callable[[Config], Config] = dict) -> None:
        """Start with no layer read. `unaliased` gives one layer's configs under dbt's own names."""
        self._project = project
        self._unaliased = unaliased
        self._layers: dict[int, Config] = {}
        self._shared: dict[tuple[Any, ...], tuple[Config, Config]] = {}

    def merge(
        self, kind: str, fqn: Sequence[str], patch: Config, call: Config, package: str | None = None
    ) -> tuple[Config, Config]:
        """Return the node's config and its unrendered config. Neither may be changed.

        `package` is the one whose project file counts as the node's own, if that is not the first part of `fqn`.
        """
        own = self._project.packages[package or fqn[0]]
        section, defaults = self._section(kind), KINDS[kind].defaults
        before, after = self._project_layers(own, "configs", section, fqn)
        key = (kind, repr(patch), repr(call), *map(id, before), None, *map(id, after))
        if (merged := self._shared.get(key)) is None:
            try:
                config = _combined(map(self._unaliased, (*before, patch, call, *after)), kind)
                if "materialized" in defaults and None in (*patch.values(), *call.values()):
                    # To dbt, `none` in a node's own config is a value not given: the project's, or the default, stays.
                    inherited = _combined(map(self._unaliased, (*before, *after)), kind)
                    config |= {name: inherited[name] for name in defaults if config[name] is None}
                _finish(config, kind)
            except CompilationError as error:
                raise self._placed(error, own, kind, fqn) from None
            unrendered = self.unrendered(kind, fqn, patch, call, package)
            if len(self._shared) > _MAX_SHARED:
                self._shared.clear()
            merged = self._shared[key] = config, unrendered
        return merged

    def unrendered(self, kind: str, fqn: Sequence[str], patch: Config, call: Config, package: str | None) -> Config:
        """Return the last value that any layer gives each config, with the project files' Jinja as it is written."""
        own = self._project.packages[package or fqn[0]]
        section = "models" if kind == "function" else self._section(kind)  # As in dbt, so that states compare.
        before, after = self._project_layers(own, "unrendered_configs", section, fqn)
        return {name: value for each in (*before, patch, call, *after) for name, value in each.items()}

    def _section(self, kind: str) -> str:
        corrected = kind == "analysis" and self._project.flags.get("require_corrected_analysis_fqns")
        return "analyses" if corrected else KINDS[kind].section

    def _placed(self, error: Error, own: Package, kind: str, fqn: Sequence[str]) -> Error:
        """Return the error at its line of a project file, if a value there gives the same by itself."""
        section = self._section(kind)
        for package in (own, self._project.root):
            for depth, layer in enumerate(self._walk(package.configs.get(section), fqn)):
                for key, value in layer.items():
                    try:
                        _finish(_combined([{key: value}], kind), kind)
                    except CompilationError as alone:
                        if alone.message == error.message:
                            return error.at(*package.place_of_config(section, fqn[:depth], key))
        return error

    def _project_layers(
        self, own: Package, tree: str, section: str, fqn: Sequence[str]
    ) -> tuple[list[Config], list[Config]]:
        """Return the layers of the node's own project file, and of the root's, which win for a package's node."""
        root = self._project.root
        before = self._walk(getattr(own, tree).get(section), fqn)
        return before, [] if own is root else self._walk(getattr(root, tree).get(section), fqn)

    def _walk(self, level: Any, fqn: Iterable[str]) -> list[Config]:
        layers = []
        for part in (*fqn, None):
            if not level or not isinstance(level, dict):
                break
            if (layer := self._layers.get(id(level))) is None:
                layer = self._layers[id(level)] = {
                    str(key).removeprefix("+").strip(): plain(value)
                    for key, value in level.items()
                    if str(key).startswith("+") or not isinstance(value, dict)
                }
            layers.append(layer)
            level = level.get(part)
        return layers


def _combined(layers: Iterable[Config], kind: str) -> Config:
    defaults = KINDS[kind].defaults
    config = dict(defaults)
    for layer in layers:
        _apply(config, layer, kind, defaults)
    return config


def _apply(config: Config, layer: Config, kind: str, defaults: Config) -> None:
    for spelling, value in layer.items():
        key = HOOK_SPELLINGS.get(spelling) or str(spelling).strip()
        if key not in defaults:
            config[key] = value
            continue
        if key == "latest_version_pointer" and isinstance(value, bool):
            value = {"enabled": value}
        if key in ALLOWED and not isinstance(value, ALLOWED[key].types):
            raise CompilationError(f"The config '{key}' must be {ALLOWED[key].in_words}, but is {value!r}.")
        if key in APPENDED and kind not in ("source", "exposure"):
            value = config[key] + listed(value)
        elif key in UPDATED and kind != "exposure":
            value = {**config[key], **value}
        elif key == "grants":
            value = _merge_grants(config[key], value)
        config[key] = value


def _merge_grants(earlier: Config, later: Config) -> Config:
    merged = dict(earlier)
    for key, grantees in later.items():
        if not isinstance(key, str):
            raise CompilationError(f"The keys of 'grants' must be privileges, such as select, but one is {key!r}.")
        privilege = key.lstrip("+")
        kept = merged.get(privilege, []) if key.startswith("+") else []
        merged[privilege] = kept + listed(grantees)
    return merged


def _finish(config: Config, kind: str) -> None:
    """Bring each value to its one stored form."""
    if not all(isinstance(tag, str) for tag in listed(config.get("tags", []))):
        raise CompilationError(f"The config 'tags' must be strings, but is {config['tags']!r}.")
    if isinstance(config.get("static_analysis"), bool):
        config["static_analysis"] = "on" if config["static_analysis"] else "off"
    if "pre-hook" in KINDS[kind].defaults:
        for key in HOOKS:
            config[key] = [_hook_of(hook) for hook in config[key]]
    if kind == "snapshot":
        config["snapshot_meta_column_names"] = {**SNAPSHOT_COLUMNS, **(config["snapshot_meta_column_names"] or {})}
    if kind == "model":
        config["freshness"] = _model_freshness(config["freshness"])
    if kind == "test":
        if config["store_failures_as"] is not None:
            config["store_failures"] = config["store_failures_as"] != "ephemeral"
        elif config["store_failures"] is not None:
            config["store_failures_as"] = "table" if config["store_failures"] else "ephemeral"


def _model_freshness(given: Any) -> Config | None:
    build_after = given.get("build_after") if isinstance(given, dict) else None
    if not build_after:
        return None
    if not isinstance(build_after, dict):
        raise CompilationError(f"The config 'build_after' must be a dictionary, but is {build_after!r}.")
    return {"build_after": {**NO_THRESHOLD, "updates_on": "any", **build_after}}


def _hook_of(hook: Any) -> Config:
    """Return a hook as a dictionary.

    A hook is SQL, a dictionary, or that dictionary as JSON, which is what `before_begin` and its kin give.
    """
    if isinstance(hook, str):
        try:
            decoded = json.loads(hook) if hook.lstrip().startswith("{") else None
        except ValueError:
            decoded = None
        hook = decoded or {"sql": hook}
    if not isinstance(hook, dict) or not isinstance(hook.get("sql"), str):
        raise CompilationError(f"A hook must be SQL, or a dictionary with `sql`, but one is {hook!r}.")
    return {"sql": hook["sql"], "transaction": hook.get("transaction", True), "index": hook.get("index")}
