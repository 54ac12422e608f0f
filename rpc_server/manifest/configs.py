"""A node's config: dbt's defaults, then the project file, the property file and the node's own calls."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

from rpc_server.config import Package, ProjectConfig
from rpc_server.errors import CompilationError
from rpc_server.templating import is_undefined

Config = dict[str, Any]

HOOKS = ("pre-hook", "post-hook")
NO_FRESHNESS = {"warn_after": {"count": None, "period": None}, "error_after": {"count": None, "period": None}}

_COMMON: Config = {"enabled": True, "alias": None, "schema": None, "database": None, "tags": [], "meta": {}}
_COMMON |= {"group": None, "static_analysis": None}
_BUILT: Config = _COMMON | {
    "materialized": "view",
    "incremental_strategy": None,
    "batch_size": None,
    "lookback": 1,
    "begin": None,
    "persist_docs": {},
    "post-hook": [],
    "pre-hook": [],
    "quoting": {},
    "column_types": {},
    "full_refresh": None,
    "unique_key": None,
    "on_schema_change": "ignore",
    "on_configuration_change": "apply",
    "grants": {},
    "packages": [],
    "docs": {"show": True, "node_color": None},
    "contract": {"enforced": False, "alias_types": True},
    "event_time": None,
    "concurrent_batches": None,
}
_SNAPSHOT_COLUMNS = dict.fromkeys(("dbt_valid_to", "dbt_valid_from", "dbt_scd_id", "dbt_updated_at", "dbt_is_deleted"))
_SNAPSHOT = dict.fromkeys(("strategy", "target_schema", "target_database", "updated_at", "check_cols"))
_SNAPSHOT |= {"snapshot_meta_column_names": _SNAPSHOT_COLUMNS, "dbt_valid_to_current": None}
_TEST: Config = {"schema": "dbt_test__audit", "materialized": "test", "severity": "ERROR", "store_failures": None}
_TEST |= {"store_failures_as": None, "where": None, "limit": None}
_TEST |= {"fail_calc": "count(*)", "warn_if": "!= 0", "error_if": "!= 0"}
_SOURCE: Config = {"enabled": True, "event_time": None, "freshness": {**NO_FRESHNESS, "filter": None}}
_SOURCE |= {"loaded_at_field": None, "loaded_at_query": None, "meta": {}, "tags": [], "static_analysis": None}
_SEMANTIC: Config = {"enabled": True, "group": None, "meta": {}}

# Each resource type's section of dbt_project.yml, and its defaults. Analyses, hooks and groups do read `models`.
_KINDS: Mapping[str, tuple[str, Config]] = {
    "model": ("models", _BUILT | {"access": "protected", "freshness": None}),
    "analysis": ("models", _BUILT),
    "operation": ("models", _BUILT),
    "rpc": ("models", _BUILT),
    "seed": ("seeds", _BUILT | {"materialized": "seed", "delimiter": ",", "quote_columns": None}),
    "snapshot": ("snapshots", _BUILT | {"materialized": "snapshot"} | _SNAPSHOT),
    "test": ("data_tests", _COMMON | _TEST),
    "unit_test": ("unit_tests", {"tags": [], "meta": {}, "enabled": True, "static_analysis": None}),
    "source": ("sources", _SOURCE),
    "exposure": ("exposures", {"enabled": True, "tags": [], "meta": {}}),
    "group": ("models", {"meta": {}}),
    "metric": ("metrics", _SEMANTIC),
    "semantic_model": ("semantic-models", _SEMANTIC),
    "saved_query": ("saved-queries", _SEMANTIC | {"export_as": None, "schema": None, "cache": {"enabled": False}}),
}

_APPENDED = frozenset({"tags", "packages", *HOOKS})
_UPDATED = frozenset({"meta", "quoting", "column_types", "docs", "contract"})
_SPELLINGS = {"pre_hook": "pre-hook", "post_hook": "post-hook"}

_TEXT = ((str, type(None)), "a string")
_SWITCH = ((bool, type(None)), "true or false")
_MAPPING = ((dict,), "a dictionary")
_TYPES: Mapping[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(("alias", "schema", "database", "group", "incremental_strategy", "where"), _TEXT),
    **dict.fromkeys(("full_refresh", "store_failures", "quote_columns"), _SWITCH),
    **dict.fromkeys((*_UPDATED, "grants", "persist_docs"), _MAPPING),
    **dict.fromkeys(("materialized", "severity", "delimiter"), ((str,), "a string")),
    "enabled": ((bool,), "true or false"),
    "unique_key": ((str, list, type(None)), "a column or a list of columns"),
    "limit": ((int, type(None)), "a whole number"),
}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def plain(value: Any) -> Any:
    """What a template passed to `config`, as data that manifest.json and the saved state can hold."""
    if value is None or type(value) in (str, bool, int, float):
        return value
    if is_undefined(value):
        return None
    if isinstance(value, Mapping) and not hasattr(value, "render"):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [plain(item) for item in value]
    if isinstance(value, date | time):
        return value.isoformat()
    return float(value) if isinstance(value, Decimal) else "".join(str(value))


def add_call(calls: Config, options: Mapping[str, Any]) -> None:
    """Fold one more `config(...)` into a node's earlier ones."""
    for spelling, value in options.items():
        key = _SPELLINGS.get(spelling, spelling)
        if key != spelling and key in options:
            raise CompilationError(f"config() was given both '{spelling}' and '{key}'.")
        value = plain(value)
        if key in calls and key in _APPENDED:
            value = listed(calls[key]) + listed(value)
        elif key in (*_UPDATED, "grants") and isinstance(calls.get(key), dict) and isinstance(value, dict):
            added = (name for name in value if key == "grants" and name.startswith("+") and name in calls[key])
            value = {**calls[key], **value, **{name: listed(calls[key][name]) + listed(value[name]) for name in added}}
        calls[key] = value


class Configurer:
    """Merges configs for one project. Nodes with the same folder and no config of their own share one dictionary."""

    def __init__(self, project: ProjectConfig) -> None:
        self._project = project
        self._layers: dict[int, Config] = {}
        self._shared: dict[tuple[Any, ...], tuple[Config, Config]] = {}

    def merge(
        self, kind: str, fqn: Sequence[str], patch: Config, call: Config, package: str | None = None
    ) -> tuple[Config, Config]:
        """The node's config and its unrendered config. Neither may be changed.

        `package` is the one whose project file counts as the node's own, if that is not the first part of `fqn`.
        """
        own = self._project.packages[package or fqn[0]]
        section, defaults = _KINDS[kind]
        before, after = self._project_layers(own, "configs", section, fqn)
        key = (kind, repr(patch), repr(call), *map(id, before), None, *map(id, after))
        if (merged := self._shared.get(key)) is None:
            config = _combined((*before, patch, call, *after), kind)
            if "materialized" in defaults and None in (*patch.values(), *call.values()):
                # To dbt, `none` in a node's own config is a value not given: the project's, or the default, stays.
                inherited = _combined((*before, *after), kind)
                config |= {name: inherited[name] for name in defaults if config[name] is None}
            _finish(config, kind)
            raw_before, raw_after = self._project_layers(own, "unrendered_configs", section, fqn)
            unrendered = {
                name: value for each in (*raw_before, patch, call, *raw_after) for name, value in each.items()
            }
            if len(self._shared) > _MAX_SHARED:
                self._shared.clear()
            merged = self._shared[key] = config, unrendered
        return merged

    def _project_layers(
        self, own: Package, tree: str, section: str, fqn: Sequence[str]
    ) -> tuple[list[Config], list[Config]]:
        """What the node's own project file sets, and what the root's does: for a package's node, that wins over all."""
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


# Requests add to the shared configs for as long as the project stays loaded.
_MAX_SHARED = 2_000


def _combined(layers: Iterable[Config], kind: str) -> Config:
    defaults = _KINDS[kind][1]
    config = dict(defaults)
    for layer in layers:
        _apply(config, layer, kind, defaults)
    return config


def _apply(config: Config, layer: Config, kind: str, defaults: Config) -> None:
    for spelling, value in layer.items():
        key = _SPELLINGS.get(spelling) or str(spelling).strip()
        if key not in defaults:
            config[key] = value
            continue
        if key in _TYPES and not isinstance(value, _TYPES[key][0]):
            raise CompilationError(f"The config '{key}' must be {_TYPES[key][1]}, but is {value!r}.")
        if key in _APPENDED and kind not in ("source", "exposure"):
            value = config[key] + listed(value)
        elif key in _UPDATED and kind != "exposure":
            value = {**config[key], **value}
        elif key == "grants":
            value = _merge_grants(config[key], value)
        config[key] = value


def _merge_grants(earlier: Config, later: Config) -> Config:
    merged = dict(earlier)
    for key, grantees in later.items():
        privilege = key.lstrip("+")
        merged[privilege] = (merged.get(privilege, []) if key != privilege else []) + listed(grantees)
    return merged


def _finish(config: Config, kind: str) -> None:
    """Bring each value to its one stored form."""
    if not all(isinstance(tag, str) for tag in listed(config.get("tags", []))):
        raise CompilationError(f"The config 'tags' must be strings, but is {config['tags']!r}.")
    if isinstance(config.get("static_analysis"), bool):
        config["static_analysis"] = "on" if config["static_analysis"] else "off"
    if "pre-hook" in _KINDS[kind][1]:
        for key in HOOKS:
            config[key] = [hook_of(hook) for hook in config[key]]
    if kind == "snapshot":
        config["snapshot_meta_column_names"] = {**_SNAPSHOT_COLUMNS, **(config["snapshot_meta_column_names"] or {})}
    if kind == "model":
        build_after = isinstance(config["freshness"], dict) and config["freshness"].get("build_after")
        filled = build_after and {"count": None, "period": None, "updates_on": "any", **build_after}
        config["freshness"] = {"build_after": filled} if filled else None
    if kind == "test":
        if config["store_failures_as"] is not None:
            config["store_failures"] = config["store_failures_as"] != "ephemeral"
        elif config["store_failures"] is not None:
            config["store_failures_as"] = "table" if config["store_failures"] else "ephemeral"


def hook_of(hook: Any) -> Config:
    """A hook is SQL, a dictionary, or that dictionary as JSON, which is what `before_begin` and its kin give."""
    if isinstance(hook, str):
        try:
            decoded = json.loads(hook) if hook.lstrip().startswith("{") else None
        except ValueError:
            decoded = None
        hook = decoded or {"sql": hook}
    if not isinstance(hook, dict) or not isinstance(hook.get("sql"), str):
        raise CompilationError(f"A hook must be SQL, or a dictionary with `sql`, but one is {hook!r}.")
    return {"sql": hook["sql"], "transaction": hook.get("transaction", True), "index": hook.get("index")}
