"""The configs that dbt knows: which resource types have each, its default, and what it may hold."""

from __future__ import annotations

from collections.abc import Mapping
from types import NoneType
from typing import Any, NamedTuple

Config = dict[str, Any]

HOOKS = ("pre-hook", "post-hook")
NO_THRESHOLD = {"count": None, "period": None}
NO_FRESHNESS: Config = {"warn_after": NO_THRESHOLD, "error_after": NO_THRESHOLD, "filter": None}
SNAPSHOT_COLUMNS = dict.fromkeys(("dbt_valid_to", "dbt_valid_from", "dbt_scd_id", "dbt_updated_at", "dbt_is_deleted"))

# A later layer adds to these lists and dictionaries. It replaces any other config.
APPENDED = frozenset({"tags", "packages", *HOOKS})
UPDATED = frozenset({"meta", "quoting", "column_types", "docs", "contract", "latest_version_pointer"})

_COMMON: Config = {
    "enabled": True,
    "alias": None,
    "schema": None,
    "database": None,
    "tags": [],
    "meta": {},
    "group": None,
    "static_analysis": None,
}
_BUILT: Config = {
    **_COMMON,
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
_MODEL: Config = {
    **_BUILT,
    "access": "protected",
    "freshness": None,
    "on_error": None,
    "latest_version_pointer": {"enabled": None, "alias": None},
}
_SEED: Config = {**_BUILT, "materialized": "seed", "delimiter": ",", "quote_columns": None}
_SNAPSHOT: Config = {
    **_BUILT,
    "materialized": "snapshot",
    "strategy": None,
    "target_schema": None,
    "target_database": None,
    "updated_at": None,
    "check_cols": None,
    "snapshot_meta_column_names": SNAPSHOT_COLUMNS,
    "dbt_valid_to_current": None,
}
_FUNCTION: Config = {
    **_BUILT,
    "materialized": "function",
    "type": "scalar",
    "volatility": None,
    "runtime_version": None,
    "entry_point": None,
    "snowflake": {"quote_args": True},
}
_TEST: Config = {
    **_COMMON,
    "schema": "dbt_test__audit",
    "materialized": "test",
    "severity": "ERROR",
    "store_failures": None,
    "store_failures_as": None,
    "sql_header": None,
    "where": None,
    "limit": None,
    "fail_calc": "count(*)",
    "warn_if": "!= 0",
    "error_if": "!= 0",
}
_SOURCE: Config = {
    "enabled": True,
    "event_time": None,
    "freshness": NO_FRESHNESS,
    "loaded_at_field": None,
    "loaded_at_query": None,
    "meta": {},
    "tags": [],
    "static_analysis": None,
}
_SEMANTIC: Config = {"enabled": True, "group": None, "meta": {}}
_SAVED_QUERY: Config = {**_SEMANTIC, "export_as": None, "schema": None, "cache": {"enabled": False}}


class Kind(NamedTuple):
    """A resource type's section in dbt_project.yml, and its default configs."""

    # Of dbt_project.yml. Analyses, hooks and groups do read `models`.
    section: str
    defaults: Config


KINDS: Mapping[str, Kind] = {
    "model": Kind("models", _MODEL),
    "analysis": Kind("models", _BUILT),
    "operation": Kind("models", _BUILT),
    "rpc": Kind("models", _BUILT),
    "seed": Kind("seeds", _SEED),
    "snapshot": Kind("snapshots", _SNAPSHOT),
    "function": Kind("functions", _FUNCTION),
    "test": Kind("data_tests", _TEST),
    "unit_test": Kind("unit_tests", {"tags": [], "meta": {}, "enabled": True, "static_analysis": None}),
    "source": Kind("sources", _SOURCE),
    "exposure": Kind("exposures", {"enabled": True, "tags": [], "meta": {}}),
    "group": Kind("models", {"meta": {}}),
    "metric": Kind("metrics", _SEMANTIC),
    "semantic_model": Kind("semantic-models", _SEMANTIC),
    "saved_query": Kind("saved-queries", _SAVED_QUERY),
}


class Allowed(NamedTuple):
    """The types that a config may hold, and the words for them in an error."""

    types: tuple[type, ...]
    in_words: str


_TEXT = Allowed((str,), "a string")
_OPTIONAL_TEXT = Allowed((str, NoneType), "a string")
_OPTIONAL_SWITCH = Allowed((bool, NoneType), "true or false")
_DICTIONARY = Allowed((dict,), "a dictionary")

ALLOWED: Mapping[str, Allowed] = {
    **dict.fromkeys(("materialized", "severity", "delimiter"), _TEXT),
    **dict.fromkeys(("alias", "schema", "database", "target_schema", "target_database"), _OPTIONAL_TEXT),
    **dict.fromkeys(("group", "incremental_strategy", "where"), _OPTIONAL_TEXT),
    **dict.fromkeys(("full_refresh", "store_failures", "quote_columns"), _OPTIONAL_SWITCH),
    **dict.fromkeys((*UPDATED, "grants", "persist_docs"), _DICTIONARY),
    "enabled": Allowed((bool,), "true or false"),
    "unique_key": Allowed((str, list, NoneType), "a column or a list of columns"),
    "latest_version_pointer": Allowed((dict,), "true, false or a dictionary"),
    "limit": Allowed((int, NoneType), "a whole number"),
    "snapshot_meta_column_names": Allowed((dict, NoneType), "a dictionary"),
}
