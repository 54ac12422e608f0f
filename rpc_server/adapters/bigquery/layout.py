"""What a model's configs add to a `create` statement: partitioning, clustering and options."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from rpc_server.adapters.bigquery.dialect import literal
from rpc_server.adapters.bigquery.partitioning import Partitioning
from rpc_server.adapters.statements import Model, as_list
from rpc_server.errors import CompilationError

#: When a temporary table goes by itself, should a crash leave it.
TEMPORARY_HOURS = 12

_REFRESH_DEFAULTS = {"enable_refresh": "true", "refresh_interval_minutes": "30"}

#: Options by name, each as SQL.
Options = dict[str, str]


class BigQueryLayout:
    """One model's partitioning, clustering and options."""

    def __init__(self, model: Model) -> None:
        self._model, self._config = model, model.config
        self.partitioning = Partitioning.parse(model.config.get("partition_by"))
        self.cluster_by: list[str] = as_list(model.config.get("cluster_by"))

    @property
    def requires_filter(self) -> bool:
        return bool(self.partitioning) and str(self._config.get("require_partition_filter")).lower() == "true"

    @property
    def labels(self) -> dict[str, str]:
        from_meta = self._pairs("meta") if self._config.get("labels_from_meta") else {}
        return from_meta | self._pairs("labels")

    def is_that_of(self, table: Any) -> bool:
        """Whether the client's `Table` has this partitioning and clustering, which a replacement cannot change."""
        is_partitioned = table.time_partitioning or table.range_partitioning
        same = self.partitioning.is_that_of(table) if self.partitioning else not is_partitioned
        wanted = [name.strip("` ").lower() for listed in self.cluster_by for name in listed.split(",")]
        return same and [name.lower() for name in table.clustering_fields or ()] == wanted

    def clauses(self) -> list[str]:
        partition = [self.partitioning.clause()] if self.partitioning else []
        return [*partition, f"cluster by {', '.join(self.cluster_by)}"] if self.cluster_by else partition

    def view_options(self) -> Options:
        hours, tags = self._config.get("hours_to_expiration"), self._pairs("resource_tags")
        options = {
            "expiration_timestamp": hours is not None and _from_now(hours),
            "description": self._model.comment and literal(self._model.comment),
            "labels": self.labels and _array(self.labels),
            "tags": tags and _array(tags),
        }
        return {name: value for name, value in options.items() if isinstance(value, str) and value}

    def table_options(self) -> Options:
        partitions = ["partition_expiration_days", "require_partition_filter"] if self.partitioning else []
        return self.view_options() | self._encryption() | self._given(*partitions, "enable_change_history")

    def temporary_options(self) -> Options:
        return self.view_options() | self._encryption() | {"expiration_timestamp": _from_now(TEMPORARY_HOURS)}

    def materialized_view_options(self) -> Options:
        refresh = ("enable_refresh", "refresh_interval_minutes", "max_staleness", "allow_non_incremental_definition")
        return self.view_options() | self._encryption() | self._given(*refresh)

    def changed_options(self, view: Any, staleness: str | None) -> Options:
        """Return those that the client's `Table` of a materialized view lacks.

        `staleness` is the value of `max_staleness` as text, which only the warehouse can work out.
        """
        wanted = _REFRESH_DEFAULTS | self.materialized_view_options()
        interval = view.mview_refresh_interval or timedelta(
            minutes=float(_REFRESH_DEFAULTS["refresh_interval_minutes"])
        )
        same = {
            "enable_refresh": (view.mview_enable_refresh is not False) == (wanted["enable_refresh"].lower() == "true"),
            "refresh_interval_minutes": interval == timedelta(minutes=float(wanted["refresh_interval_minutes"])),
            "max_staleness": view.max_staleness == staleness,
            "description": self._model.comment in ("", view.description),
            "labels": self.labels in ({}, view.labels),
            "expiration_timestamp": "expiration_timestamp" not in wanted or bool(view.expires),
        }
        return {name: wanted.get(name, "null") for name, is_same in same.items() if not is_same}

    def _encryption(self) -> Options:
        return {"kms_key_name": literal(key)} if (key := self._config.get("kms_key_name")) else {}

    def _given(self, *names: str) -> Options:
        return {name: str(self._config[name]) for name in names if self._config.get(name) is not None}

    def _pairs(self, key: str) -> dict[str, str]:
        if not isinstance(values := self._config.get(key) or {}, Mapping):
            raise CompilationError(f"`{key}` must be a dictionary of names and values.")
        return {str(name): str(value) for name, value in values.items()}


def options_clause(options: Options) -> str:
    return f"options({', '.join(f'{name}={value}' for name, value in options.items())})"


def _from_now(hours: object) -> str:
    return f"timestamp_add(current_timestamp(), interval {hours} hour)"


def _array(pairs: Mapping[str, str]) -> str:
    return "[" + ", ".join(f"({literal(name)}, {literal(value)})" for name, value in pairs.items()) + "]"
