"""What Databricks sends at each step of the shared lifecycles."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, cast

from rpc_server.adapters.databricks import changes, constraints, merges, self_refreshing
from rpc_server.adapters.databricks.dialect import is_same_query, trimmed
from rpc_server.adapters.databricks.layout import REPLACEABLE_FORMATS, TableLayout, is_on
from rpc_server.adapters.databricks.relation import DatabricksRelation
from rpc_server.adapters.databricks.structs import new_fields
from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements import (
    ColumnChange,
    Increment,
    PythonProgram,
    Reconfiguration,
    Replace,
    Statements,
    ViewChange,
    as_list,
)
from rpc_server.adapters.statements.columns import fields_of
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters import Relation, Session
    from rpc_server.adapters.databricks.session import DatabricksSession

_SKIP_OPTIMIZE_VARS = ("DATABRICKS_SKIP_OPTIMIZE", "databricks_skip_optimize")
_OVERWRITE_MODE = "set spark.sql.sources.partitionOverwriteMode = {}"


class DatabricksStatements(Statements):
    """Builds with `create or replace` wherever it can, since that keeps a table's history and masks."""

    inline_constraints = False
    declares_before_loading = True
    replaces_atomically = True
    has_optimize = True
    languages = ("sql", "python")
    materializations = (*Statements.materializations, "materialized_view", "streaming_table")
    clones_tables = True
    strategies = ("merge", "append", "insert_overwrite", "replace_where", "microbatch", "delete+insert")
    default_strategy = "merge"
    refused_configs = ("catalog_name",)
    refused_overrides = frozenset(
        {"file_format_clause", "options_clause", "location_clause", "comment_clause", "tblproperties_clause"}
        | {"partition_cols", "clustered_cols", "liquid_clustered_cols", "get_optimize_sql", "persist_constraints"}
        | {"apply_tags", "apply_tblproperties", "get_insert_overwrite_sql", "get_replace_where_sql"}
    )
    staging_suffix = "__dbt_stg"
    seed_types: ClassVar[Mapping[str, str]] = {
        **Statements.seed_types,
        "integer": "bigint",
        "float": "double",
        "timestamp": "timestamp",
        "text": "string",
    }
    snapshot_time = "{now}"
    hash_text_type = "string"
    deleted_flags = ("false", "true")

    #: Set for a build. A macro's statements have none, and use the syntax of a SQL warehouse.
    _session: DatabricksSession | None = None
    #: Whether a statement of this build refreshes the relation as it redefines it.
    _is_refreshed = False

    @cached_property
    def layout(self) -> TableLayout:
        return TableLayout(self.model)

    def prepare(self, session: Session) -> None:
        super().prepare(session)
        layout = self.layout
        if self.model.materialized != "view":
            layout.check()
        if layout.masked_columns:
            raise CompilationError(f"`column_mask` is not supported, and '{layout.masked_columns[0]}' has one.")
        governed = {"databricks_tags": layout.tags or layout.column_tags, "row_filter": layout.row_filter}
        for name in filter(governed.get, governed) if _own(self.model.relation).is_hive_metastore() else ():
            raise CompilationError(f"`{name}` needs Unity Catalog, and this is in the Hive metastore.")
        if layout.row_filter and self.model.materialized == "view":
            raise CompilationError("A view cannot have a `row_filter`. Put the condition in its query.")
        if self.model.materialized == "snapshot":
            self._require_format("A snapshot", merges.FORMATS["merge"])
        session.configure(self.config)
        self._session = _connected(session)

    def _supports(self, feature: str) -> bool:
        return self._session is None or self._session.supports(feature)

    def _require_format(self, what: str, formats: Sequence[str]) -> None:
        if self.layout.file_format not in formats:
            raise CompilationError(f"{what} needs the `file_format` delta, and not {self.layout.file_format}.")

    # Relations

    def intermediate(self, target: Relation) -> Relation:
        # A Python job has a session of its own, so it cannot hand over a temporary view.
        name = self.suffixed(target, "__dbt_tmp")
        if self.model.language == "python":
            return name.incorporate(type="table")
        return DatabricksRelation.create(identifier=name.identifier, type="view", temporary=True)

    def can_replace(self, existing: Relation, target: Relation) -> bool:
        if not target.is_table:
            return existing.type == target.type
        return existing.is_table and existing.can_be_replaced and self.layout.file_format in REPLACEABLE_FORMATS

    def can_set_aside(self, existing: Relation) -> bool:
        # Under another name, an external table would still hold its location.
        return existing.can_be_renamed and not (_own(existing).is_external_table and self.layout.location)

    def replace_mode(self, existing: Relation | None, target: Relation) -> Replace:
        # `create or replace` keeps a table's masks, row filter, grants and history, and a swap keeps none.
        replaceable = existing is not None and self.can_replace(existing, target)
        if existing and not (replaceable and existing.is_table):
            self._refuse_to_unprotect(existing, target)
        if not target.is_table:
            return super().replace_mode(existing, target)
        swappable = not replaceable and (existing is None or existing.can_be_renamed)
        if swappable and not self.layout.location and (existing or self.model.materialized == "incremental"):
            return Replace.SWAP
        # Constraints can be added only once the rows are in, so those are tried on a copy first.
        in_place = (replaceable or existing is None) and not constraints.enforced(self.model, target)
        return Replace.IN_PLACE if in_place else Replace.COPY

    def _refuse_to_unprotect(self, existing: Relation, target: Relation) -> None:
        if existing.is_view or _own(existing).is_hive_metastore() or self._session is None:
            return
        metadata = self._session.metadata
        has_own_filter = self.layout.row_filter and not target.is_table  # It is part of the `create`.
        if metadata.has_masks(existing) or (not has_own_filter and metadata.row_filter(existing)):
            raise CompilationError(
                f"{existing} has a row filter or a column mask. This build cannot replace it in place, and a new "
                "relation would show what they hide. Drop it yourself, then build again and restore them."
            )

    def drop(self, relation: Relation) -> str:
        kind = self.kind(relation) if relation.is_view or relation.is_materialized_view else "table"
        return f"drop {kind} if exists {relation}"

    def discard(self, intermediate: Relation) -> list[str]:
        # A temporary view goes with its connection, which is closed after the build.
        return [] if intermediate.is_view else super().discard(intermediate)

    def rename(self, relation: Relation, to: Relation) -> str:
        # A bare new name would be taken to be in the session's schema.
        return f"alter {self.kind(relation)} {relation} rename to {to}"

    # Tables and views

    def create_table_as(self, relation: Relation, sql: str, *, temporary: bool = False, replace: bool = False) -> str:
        if temporary:
            return f"create or replace temporary view {relation} as\n{trimmed(sql)}"
        return "\n".join([self._create_table(relation), *self._clauses(relation), "as", trimmed(sql)])

    def create_table(self, relation: Relation, definitions: Sequence[str], *, replace: bool = False) -> str:
        return "\n".join([f"{self._create_table(relation)} ({', '.join(definitions)})", *self._clauses(relation)])

    def _create_table(self, relation: Relation) -> str:
        replaceable = self._is_way_station(relation) or self.layout.file_format in REPLACEABLE_FORMATS
        return f"{self._create(replaceable)} table {relation}"

    def _clauses(self, relation: Relation) -> list[str]:
        if self._is_way_station(relation):
            return ["using delta", *(self.layout.properties_clause() if self.layout.file_format == "delta" else ())]
        # A staging table may be copied, and a filter on it would leave out the rows that the builder may not see.
        is_target = str(relation) == str(self.model.relation)
        return [*self.layout.clauses(), *(self.layout.row_filter_clause() if is_target else ())]

    def _is_way_station(self, relation: Relation) -> bool:
        """Return whether the relation stages an external table.

        Two tables cannot share a location, so what is staged for an external table is a plain managed one.
        """
        return bool(self.layout.location) and str(relation) != str(self.model.relation)

    def insert_select(self, relation: Relation, columns: str, source: str) -> str:
        return f"insert into {relation} by name\nselect {columns} from {source}"

    def create_view_as(self, relation: Relation, sql: str, *, replace: bool = False) -> str:
        comment = [f"comment {self.literal(self.layout.comment)}"] if self.layout.comment else []
        clauses = [*comment, *self.layout.properties_clause()]
        return "\n".join([f"create or replace view {relation}", *clauses, f"as {_bracketed(sql)}"])

    def view_change(self, session: Session, view: Relation, sql: str) -> ViewChange:
        if _own(view).is_hive_metastore():
            raise CompilationError(
                "A view in the Hive metastore cannot be updated by `alter`. Unset `update_via_alter`."
            )
        if self.model.persists("relation"):
            details, _ = _connected(session).metadata.details(view)
            if details.get("Comment", "") != self.layout.comment:
                return ViewChange.REPLACE
        return ViewChange.ALTER if self.alter_view(session, view, sql) else ViewChange.NONE

    def alter_view(self, session: Session, view: Relation, sql: str) -> list[str]:
        metadata = _connected(session).metadata
        same = is_same_query(metadata.view_definition(view), sql)
        query = [] if same else [f"alter view {view} as {_bracketed(sql)}"]
        return query + changes.outstanding(self.layout, metadata, view, cluster=False)

    def run_python(self, session: Session, program: PythonProgram, relation: Relation, *, temporary: bool) -> None:
        from rpc_server.adapters.databricks import jobs, notebook

        layout = None if temporary or self._is_way_station(relation) else self.layout
        try:
            jobs.run(_connected(session), self.model, notebook.source(program, relation, layout, self.config))
        finally:
            self.adapter.listings.forget()

    def clone(self, source: Relation, target: Relation) -> list[str]:
        location = f" location {self.literal(self.layout.location)}" if self.layout.location else ""
        return [f"create or replace table {target} shallow clone {source}{location}"]

    def can_clone_over(self, existing: Relation) -> bool:
        # Unity Catalog does not turn a table of another type into a clone.
        return existing.is_table and (_own(existing).is_shallow_clone or _own(existing).is_hive_metastore())

    # Materialized views and streaming tables

    def create_self_refreshing(self, relation: Relation, sql: str, *, replace: bool = False) -> list[str]:
        verb = "create or replace" if relation.is_materialized_view else "create"
        create = self_refreshing.definition(verb, relation, self.layout, sql)
        if not replace or self._session is None:
            return [create]
        if relation.is_materialized_view and not self._difference(self._session, relation, sql).repartitions:
            return [create]
        with if_readable(self._session):
            self.check_query(self._session, sql)
        return [self.drop(relation), create]

    def check_query(self, session: Session, sql: str) -> None:
        super().check_query(session, self_refreshing.as_batch(sql))

    def reconfiguration(self, session: Session, existing: Relation, sql: str) -> Reconfiguration:
        differs = self._difference(session, existing, sql)
        applies = (self.config.get("on_configuration_change") or "apply") == "apply"
        if differs.repartitions and applies and not existing.is_materialized_view:
            raise CompilationError(
                f"Another `partition_by` needs a full refresh of {existing}, which drops its rows and reads its "
                "sources from the start."
            )
        if differs.repartitions or (differs.redefines and existing.is_materialized_view):
            return Reconfiguration(rebuilds=True)
        if not differs.redefines:
            return Reconfiguration([*differs.schedule, *differs.governance])
        if applies:
            self._refuse_to_unprotect(existing, existing)
            self._is_refreshed = True
        redefine = self_refreshing.definition("create or refresh", existing, self.layout, sql)
        return Reconfiguration([redefine, *differs.governance])

    def _difference(self, session: Session, relation: Relation, sql: str) -> self_refreshing.Difference:
        return self_refreshing.Difference(relation, self.layout, _connected(session).metadata, sql)

    def refresh(self, relation: Relation) -> list[str]:
        return [] if self._is_refreshed or self.layout.schedule.keeps_fresh else super().refresh(relation)

    # Constraints and columns

    def add_constraints(self, relation: Relation) -> list[str]:
        return constraints.enforced(self.model, relation) if self.layout.file_format == "delta" else []

    def add_keys(self, relation: Relation) -> list[str]:
        if self.layout.file_format == "delta":
            return constraints.keys(self.model, relation)
        if constraints.enforced(self.model, relation):
            self.model.warn(
                f"Constraints need a Delta table, so those of this {self.layout.file_format} one are not applied."
            )
        return []

    def with_new_fields(self, stored: str, new: str) -> str:
        # `alter_columns` adds the fields one by one, so it needs no type that holds both.
        return new if new_fields("", stored, new) else stored

    def alter_columns(self, session: Session, table: Relation, change: ColumnChange) -> list[str]:
        return changes.alter_columns(table, change, dict(fields_of(session, table)) if change.retype else {})

    # Incremental strategies

    def check_strategy(self, strategy: str) -> None:
        super().check_strategy(strategy)
        if strategy in merges.FORMATS:
            self._require_format(f"The incremental strategy {strategy}", merges.FORMATS[strategy])
        if strategy == "delete+insert" and not self.config.get("unique_key"):
            raise CompilationError("The incremental strategy delete+insert needs a `unique_key`.")
        merges.by_source_action(self.config)

    def merge(self, new: Increment) -> list[str]:
        return [merges.merge(new, self.config)]

    def append(self, new: Increment) -> list[str]:
        return [merges.append(new)]

    def delete_insert(self, new: Increment) -> list[str]:
        replace = merges.replace_on if self._supports("replace_on") else merges.replace_by_merge
        return [replace(new, new.unique_key, new.predicates)]

    def insert_overwrite(self, new: Increment) -> list[str]:
        keys = self.layout.partition_by or self.layout.cluster_by
        on_cluster = self._session is not None and self._session.on_cluster
        if not keys or not (on_cluster or self.model.flags.get("use_replace_on_for_insert_overwrite", True)):
            return [merges.overwrite(new)]
        if self._supports("replace_on"):
            return [merges.replace_on(new, keys)]
        if self.layout.partition_by:
            return [_OVERWRITE_MODE.format("DYNAMIC"), merges.overwrite(new), _OVERWRITE_MODE.format("STATIC")]
        return [merges.replace_by_merge(new, keys)]

    def replace_where(self, new: Increment) -> list[str]:
        return [merges.replace_where(new, new.predicates)] if new.predicates else self.append(new)

    def microbatch(self, new: Increment) -> list[str]:
        assert new.batch is not None
        moment = f"cast({self.config['event_time']} as timestamp)"
        window = f"{moment} >= '{new.batch[0]}' and {moment} < '{new.batch[1]}'"
        return [merges.replace_where(new, [*new.predicates, window], only=window)]

    # After the rows are in place

    def apply_metadata(self, relation: Relation) -> list[str]:
        # Properties are part of every `create`, but a Python job sends none.
        properties = self.layout.properties if self.model.language == "python" else {}
        return [
            *changes.set_pairs(relation, "tblproperties", properties),
            *changes.set_pairs(relation, "tags", self.layout.tags),
            *changes.set_column_tags(relation, self.layout.column_tags),
            *changes.set_row_filter(relation, self.layout.row_filter if relation.is_table else None),
        ]

    def config_changes(self, session: Session, relation: Relation) -> list[str]:
        if str(self.config.get("incremental_apply_config_changes")).lower() == "false":
            return []
        layout, metadata = self.layout, _connected(session).metadata
        if layout.auto_cluster and metadata.is_shallow_clone(relation):
            self.model.warn("`auto_liquid_cluster` is not applied, since the table is a shallow clone.")
            return changes.outstanding(layout, metadata, relation, cluster=False)
        return changes.outstanding(layout, metadata, relation)

    def optimize(self, relation: Relation) -> list[str]:
        layout, zorder = self.layout, as_list(self.config.get("zorder"))
        switches = [self.config.get("skip_optimize"), *(self.model.var(name, False) for name in _SKIP_OPTIMIZE_VARS)]
        if layout.file_format != "delta" or not (zorder or layout.clustering) or any(map(is_on, switches)):
            return []
        if not layout.clustering:
            return [f"optimize {relation} zorder by ({', '.join(zorder)})"]
        if zorder:
            self.model.warn("`zorder` is ignored, since the table has liquid clustering.")
        return [f"optimize {relation}"]

    def comment_on_relation(self, relation: Relation, text: str) -> list[str]:
        # Any kind but a table has its comment from its `create`.
        return super().comment_on_relation(relation, text) if relation.is_table else []

    def comment_on_columns(self, relation: Relation, texts: Mapping[str, str]) -> list[str]:
        if (relation.is_table or relation.is_view) and self._supports("comment_on_column"):
            return super().comment_on_columns(relation, texts)
        if relation.is_view:
            self.model.warn("Comments on the columns of a view need runtime 16.1, and are not applied.")
            return []
        alter, quote = f"alter {self.kind(relation)} {relation} alter column", self.adapter.quote
        return [f"{alter} {quote(name)} comment {self.literal(text)}" for name, text in texts.items()]

    def current_grants(self, session: Session, relation: Relation) -> Iterable[tuple[str, str]]:
        return _connected(session).metadata.grants(relation)

    def grant(self, relation: Relation, privilege: str, grantees: Sequence[str]) -> list[str]:
        return [f"grant {privilege} on {relation} to {self.adapter.quote(each)}" for each in grantees]

    def revoke(self, relation: Relation, privilege: str, grantees: Sequence[str]) -> list[str]:
        return [f"revoke {privilege} on {relation} from {self.adapter.quote(each)}" for each in grantees]


def _bracketed(sql: str) -> str:
    return f"(\n{trimmed(sql)}\n)"


def _own(relation: Relation | None) -> DatabricksRelation:
    return cast(DatabricksRelation, relation)


def _connected(session: Session) -> DatabricksSession:
    """Return the session, typed as Databricks'.

    A dry run's session is of another class, and passes on what it lacks.
    """
    return cast("DatabricksSession", session)
