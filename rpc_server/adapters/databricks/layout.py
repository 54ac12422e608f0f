"""How a model's configs say that its table is stored: format, place, clustering, properties and tags."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from typing import Any

from rpc_server.adapters.databricks.dialect import literal, pairs
from rpc_server.adapters.databricks.relation import RowFilter, fold
from rpc_server.adapters.databricks.schedule import Schedule
from rpc_server.adapters.statements import Model, as_list
from rpc_server.errors import CompilationError, suggest

FILE_FORMATS = ("delta", "parquet", "hudi", "iceberg", "csv", "json", "text", "orc", "avro", "hive", "jdbc", "libsvm")
#: The formats that allow `create or replace table`.
REPLACEABLE_FORMATS = ("delta", "iceberg")
_UNIFORM = {"delta.enableIcebergCompatV2": "true", "delta.universalFormat.enabledFormats": "iceberg"}


class TableLayout:
    """Names of columns are used as they are written, as in dbt, so they may be quoted or reach into a struct."""

    def __init__(self, model: Model) -> None:
        self.comment = model.comment
        self._model = model
        config = self._config = model.config
        self._wants_iceberg = config.get("table_format") == "iceberg" and model.materialized != "view"
        managed_iceberg = self._wants_iceberg and model.flags.get("use_managed_iceberg")
        self.file_format = "iceberg" if managed_iceberg else str(config.get("file_format") or "delta").lower()
        self.partition_by = as_list(config.get("partition_by"))
        self.cluster_by = as_list(config.get("liquid_clustered_by") or config.get("liquid_clustering"))
        self.auto_cluster = is_on(config.get("auto_liquid_cluster")) and not self.cluster_by
        self.bucket_by = as_list(config.get("clustered_by")) if config.get("buckets") else []
        self.tags = _texts(config, "databricks_tags")
        uniform = _UNIFORM if self._wants_iceberg and not managed_iceberg else {}
        self.properties = _texts(config, "tblproperties") | uniform

    @property
    def schedule(self) -> Schedule:
        return Schedule.of(self._config.get("schedule"))

    @property
    def row_filter(self) -> RowFilter | None:
        if not (config := self._config.get("row_filter")) or (relation := self._model.relation) is None:
            return None
        if not isinstance(config, Mapping) or not config.get("function") or not config.get("columns"):
            raise CompilationError("`row_filter` needs a `function` and its `columns`.")
        name = str(config["function"]).split(".")
        if len(name) not in (1, 3):
            raise CompilationError("The `function` of `row_filter` is a bare name, or catalog.schema.name.")
        whole = [relation.database, relation.schema, *name][-3:]
        return RowFilter(tuple(map(fold, whole)), tuple(map(fold, as_list(config["columns"]))))

    def check(self) -> None:
        """Refuse, before anything is touched, what the warehouse would refuse half-way."""
        if self.file_format not in FILE_FORMATS:
            raise CompilationError(
                f"'{self.file_format}' is no `file_format`.{suggest(self.file_format, FILE_FORMATS)}"
            )
        if self._config.get("table_format") not in (None, "default", "iceberg"):
            raise CompilationError("`table_format` is default or iceberg.")
        if self._wants_iceberg and self.file_format not in REPLACEABLE_FORMATS:
            raise CompilationError("With `table_format: iceberg`, `file_format` must be delta.")
        if self.partition_by and self.clustering:
            raise CompilationError("A table cannot have both `partition_by` and liquid clustering.")

    @property
    def clustering(self) -> str | None:
        return f"({', '.join(self.cluster_by)})" if self.cluster_by else "auto" if self.auto_cluster else None

    @property
    def location(self) -> str | None:
        root, relation = self._config.get("location_root"), self._model.relation
        if not root or relation is None:
            return None
        folders = [relation.database, relation.schema] if is_on(self._config.get("include_full_name_in_path")) else []
        return posixpath.join(root, *map(str, [*folders, relation.identifier]))

    @property
    def options(self) -> dict[str, str]:
        options = _texts(self._config, "options")
        key = ",".join(as_list(self._config.get("unique_key")))
        if self.file_format == "hudi" and key and options.setdefault("primaryKey", key) != key:
            raise CompilationError("`unique_key` and the option `primaryKey` must name the same columns.")
        return options

    @property
    def column_tags(self) -> dict[str, dict[str, str]]:
        tagged = {
            column["name"]: _texts(_with_config(column), "databricks_tags") for column in self._model.columns.values()
        }
        return {name: tags for name, tags in tagged.items() if tags}

    @property
    def masked_columns(self) -> list[str]:
        return [column["name"] for column in self._model.columns.values() if _with_config(column).get("column_mask")]

    def clauses(self) -> list[str]:
        """Return what follows the name in `create table`."""
        options = [f"options {pairs(self.options)}"] if self.options else []
        location = [f"location {literal(self.location)}"] if self.location else []
        return [f"using {self.file_format}", *options, *self.arrangement(), *location, *self.properties_clause()]

    def arrangement(self) -> list[str]:
        clauses = [
            self.partition_by and f"partitioned by ({', '.join(self.partition_by)})",
            self.clustering and f"cluster by {self.clustering}",
            self.bucket_by and f"clustered by ({', '.join(self.bucket_by)}) into {self._config['buckets']} buckets",
        ]
        return [clause for clause in clauses if isinstance(clause, str)]

    def row_filter_clause(self) -> list[str]:
        return [f"with row filter {self.row_filter}"] if self.row_filter else []

    def properties_clause(self) -> list[str]:
        return [f"tblproperties {pairs(self.properties)}"] if self.properties else []


def is_on(value: object) -> bool:
    """Return whether a switch is on. One that comes from a var is text."""
    return str(value).lower() == "true"


def _with_config(column: Mapping[str, Any]) -> Mapping[str, Any]:
    return {**column, **(column.get("config") or {})}


def _texts(config: Mapping[str, Any], key: str) -> dict[str, str]:
    values = config.get(key) or {}
    if not isinstance(values, Mapping):
        raise CompilationError(f"`{key}` must be a dictionary of names and values.")
    return {str(name): _text(value) for name, value in values.items()}


def _text(value: object) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
