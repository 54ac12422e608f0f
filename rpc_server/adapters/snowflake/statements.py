"""The statements that build models on Snowflake."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.snowflake.relation import SnowflakeRelation
from rpc_server.adapters.statements.base import Statements
from rpc_server.adapters.statements.model import (
    ColumnChange,
    FunctionOverload,
    Increment,
    JoinSide,
    Reconfiguration,
    Replace,
    as_list,
)
from rpc_server.adapters.statements.strategies import DEST, SOURCE, all_of
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation
    from rpc_server.adapters.session import Session

_ICEBERG_OPTIONS = (
    "max_data_extension_time_in_days",
    "data_retention_time_in_days",
    "change_tracking",
    "iceberg_version",
)
_VOLATILITY = {"deterministic": "immutable", "non-deterministic": "volatile"}
_LAG_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}


class SnowflakeStatements(Statements):
    """Builds with `create or replace`, since each DDL statement commits."""

    replaces_atomically = True
    clones_tables = True
    missing_constraints = ("check",)
    function_kinds = (("scalar", "sql"), ("scalar", "python"), ("aggregate", "python"))
    materializations = (*Statements.materializations, "dynamic_table")
    strategies = (*Statements.strategies, "insert_overwrite")
    default_strategy = "merge"
    refused_configs = ("catalog_name", "catalog")
    refused_overrides = frozenset({"resolve_incremental_tmp_relation", "insert_overwrite_get_sql"})
    session_macro = "set_query_tag"
    snapshot_time = "to_timestamp_ntz({now})"

    def prepare(self, session: Session) -> None:
        super().prepare(session)
        if str(self.config.get("table_format") or "default").lower() not in ("default", "iceberg"):
            raise CompilationError(f"`table_format` is 'default' or 'iceberg', not '{self.config['table_format']}'.")

    # Relations

    @property
    def _is_iceberg(self) -> bool:
        return str(self.config.get("table_format")).lower() == "iceberg"

    def _alter(self, relation: Relation) -> str:
        """Return the start of an `alter` of the model's own relation."""
        return f"alter {'iceberg table' if self._is_iceberg and relation.is_table else self.kind(relation)} {relation}"

    def can_replace(self, existing: Relation, target: Relation) -> bool:
        assert isinstance(existing, SnowflakeRelation)
        return existing.type == target.type and (target.is_view or existing.is_iceberg_format == self._is_iceberg)

    def replace_mode(self, existing: Relation | None, target: Relation) -> Replace:
        # An Iceberg table is not renamed into place.
        mode = super().replace_mode(existing, target)
        return Replace.COPY if mode is Replace.SWAP and target.is_table and self._is_iceberg else mode

    def rename(self, relation: Relation, to: Relation) -> str:
        # A new name without its schema would move the relation to the current one.
        return f"alter {'view' if relation.is_view else 'table'} {relation} rename to {to}"

    def intermediate(self, target: Relation) -> Relation:
        # A view spares a copy of the new rows. It will do where just one statement reads them.
        strategy = self.config.get("incremental_strategy") or "merge"
        read_twice = strategy in ("delete+insert", "microbatch") and self.config.get("unique_key")
        is_view = self.model.materialized == "incremental" and strategy in self.strategies and not read_twice
        kind = self.config.get("tmp_relation_type") or ("view" if is_view else "table")
        if kind not in ("view", "table", "transient") or (kind == "view" and read_twice):
            allowed = (
                "table or transient, with this strategy and a `unique_key`"
                if read_twice
                else "view, table or transient"
            )
            raise CompilationError(f"`tmp_relation_type` is {allowed}. It cannot be '{kind}'.")
        as_view = kind == "view" and self.model.materialized == "incremental"
        return self.suffixed(target, "__dbt_new").incorporate(type="view" if as_view else "table")

    # Tables and views

    def create_table_as(self, relation: Relation, sql: str, *, temporary: bool = False, replace: bool = False) -> str:
        if not temporary:
            return self._table(relation, (), sql, replace)
        kind = "transient" if self.config.get("tmp_relation_type") == "transient" else "temporary"
        return f"create or replace {kind} {self.kind(relation)} {relation} as (\n{sql}\n)"

    def create_table(self, relation: Relation, definitions: Sequence[str], *, replace: bool = False) -> str:
        return self._table(relation, definitions, None, replace)

    def create_and_fill(
        self, relation: Relation, definitions: Sequence[str], columns: str, source: str, replace: bool
    ) -> list[str]:
        return [self._table(relation, definitions, f"select {columns} from {source}", replace)]

    def _table(self, relation: Relation, definitions: Sequence[str], sql: str | None, replace: bool) -> str:
        """Return a `create table`. As in dbt, a table is transient unless it says otherwise, or is a seed's."""
        transient = self.model.materialized != "seed" and self.config.get("transient") is not False
        kind = "iceberg table" if self._is_iceberg else "transient table" if transient else "table"
        columns = " (\n  " + ",\n  ".join(definitions) + "\n)" if definitions else ""
        lines = [f"{self._create(replace)} {kind} {relation}{columns}", *self._iceberg(), *self._governance(replace)]
        if sql is not None:
            ordered = f"select * from (\n{sql}\n) order by {self._cluster_by}" if self._cluster_by else sql
            lines.append(f"as (\n{ordered}\n)")
        return "\n".join(lines)

    @property
    def _cluster_by(self) -> str:
        return ", ".join(as_list(self.config.get("cluster_by")))

    def _iceberg(self) -> list[str]:
        if not self._is_iceberg or (target := self.model.relation) is None:
            return []
        config = self.config
        folders = (config.get("base_location_root") or "_dbt", target.schema, target.identifier)
        texts = {
            "external_volume": config.get("external_volume"),
            "catalog": "SNOWFLAKE",
            "base_location": "/".join(filter(None, (*folders, config.get("base_location_subpath")))),
            "storage_serialization_policy": config.get("storage_serialization_policy"),
        }
        partitions = ", ".join(as_list(config.get("partition_by")))
        return [
            *(f"{name} = {self.literal(text)}" for name, text in texts.items() if text),
            *([f"partition by ({partitions})"] if partitions else ()),
            *(f"{name} = {config[name]}" for name in _ICEBERG_OPTIONS if config.get(name) is not None),
        ]

    def _governance(self, replace: bool) -> list[str]:
        config = self.config
        clauses = {
            "copy grants": replace and config.get("copy_grants"),
            "copy tags": replace
            and config.get("copy_tags")
            and self.model.materialized not in ("view", "dynamic_table"),
            f"with row access policy {config.get('row_access_policy')}": config.get("row_access_policy"),
            f"with tag ({config.get('table_tag')})": config.get("table_tag"),
        }
        return [clause for clause, wanted in clauses.items() if wanted]

    def create_view_as(self, relation: Relation, sql: str, *, replace: bool = False) -> str:
        start = f"{self._create(replace)} {'secure view' if self.config.get('secure') else 'view'} {relation}"
        return "\n".join([start, *self._governance(replace), f"as (\n{sql}\n)"])

    def clone(self, source: Relation, target: Relation) -> list[str]:
        kind = "table" if self.config.get("transient") is False else "transient table"
        copied = "".join(f" copy {what}" for what in ("grants", "tags") if self.config.get(f"copy_{what}"))
        return [f"create or replace {kind} {target} clone {source}{copied}"]

    def overwrite(self, table: Relation, source: Relation) -> list[str]:
        return [f"insert overwrite into {table}\nselect * from {source}"]

    def apply_metadata(self, relation: Relation) -> list[str]:
        if not relation.is_table or not self._cluster_by:
            return []
        resumed = [f"{self._alter(relation)} resume recluster"] if self.config.get("automatic_clustering") else []
        return [f"{self._alter(relation)} cluster by ({self._cluster_by})", *resumed]

    def alter_columns(self, session: Session, table: Relation, change: ColumnChange) -> list[str]:
        # Snowflake changes a type only to a wider one of its kind, and only if its collation is named again.
        add, drop, retype = change
        alter, quote = self._alter(table), self.adapter.quote
        collations = (
            {each.name: getattr(each, "collation", None) for each in session.get_columns(table)} if retype else {}
        )

        def spelled(name: str, type_: str) -> str:
            type_ = "string" if self._is_iceberg and type_.startswith("VARCHAR") else type_
            return f"{type_} collate '{collations[name]}'" if collations.get(name) else type_

        return [
            *(f"{alter} alter column {quote(name)} set data type {spelled(name, type_)}" for name, type_ in retype),
            *(f"{alter} add column {quote(name)} {spelled(name, type_)}" for name, type_ in add),
            *(f"{alter} drop column {quote(name)}" for name, _ in drop),
        ]

    # Incremental strategies

    def apply_strategy(self, strategy: str, new: Increment) -> list[str]:
        statements = super().apply_strategy(strategy, new)
        return statements if len(statements) == 1 else [";\n".join(["begin", *statements, "commit"])]

    def merge(self, new: Increment) -> list[str]:
        return super().merge(new) if new.unique_key else self.append(new)

    def delete_matching(self, new: Increment) -> str:
        # A join, since Snowflake runs few kinds of correlated subquery.
        if len(new.unique_key) == 1:
            return super().delete_matching(new)
        keys = self.keys_match(new.unique_key, JoinSide(new.source, SOURCE), JoinSide(new.target, DEST))
        matched = all_of([*keys, *new.predicates])
        return f"delete from {new.target} as {DEST}\nusing {new.source} as {SOURCE}\nwhere {matched}"

    def insert_overwrite(self, new: Increment) -> list[str]:
        # This replaces every row, since Snowflake has no partitions to replace.
        columns = ", ".join(as_list(self.config.get("overwrite_columns"))) or self.names(new.columns)
        return [f"insert overwrite into {new.target} ({columns})\nselect {columns} from {new.source}"]

    def microbatch(self, new: Increment) -> list[str]:
        delete, insert = super().microbatch(new)
        return [delete.replace(f"{new.target} where", f"{new.target} as DBT_INTERNAL_TARGET where", 1), insert]

    # Dynamic tables

    def _schedule(self) -> dict[str, str | None]:
        """Return the settings that `alter dynamic table ... set` can change, as `show dynamic tables` names them."""
        config, lag = self.config, self.config.get("target_lag")
        if not config.get("snowflake_warehouse"):
            raise CompilationError("A dynamic table needs the config `snowflake_warehouse`.")
        if str(config.get("scheduler") or "").upper() not in ("", "ENABLE" if lag else "DISABLE"):
            raise CompilationError("`scheduler` is ENABLE with a `target_lag`, and DISABLE without one.")
        return {
            "target_lag": lag,
            "warehouse": config.get("refresh_warehouse") or config["snowflake_warehouse"],
            "initialization_warehouse": config.get("snowflake_initialization_warehouse"),
            "scheduler": "ENABLE" if lag else "DISABLE",
        }

    def _assigned(self, settings: Mapping[str, str | None]) -> list[str]:
        return [
            f"{name} = {value if name.endswith('warehouse') else self.literal(value)}"
            for name, value in settings.items()
            if value
        ]

    def create_self_refreshing(self, relation: Relation, sql: str, *, replace: bool = False) -> list[str]:
        config = self.config
        by_default = self.model.flags.get("snowflake_default_transient_dynamic_tables")
        transient = by_default if config.get("transient") is None else config["transient"]
        kind = (
            "dynamic iceberg table" if self._is_iceberg else "transient dynamic table" if transient else "dynamic table"
        )
        lines = [f"{self._create(replace)} {kind} {relation}", *self._assigned(self._schedule()), *self._iceberg()]
        lines.append(f"refresh_mode = {str(config.get('refresh_mode') or 'auto').upper()}")
        lines.append(f"initialize = {str(config.get('initialize') or 'on_create').upper()}")
        lines += [f"cluster by ({self._cluster_by})"] if self._cluster_by else []
        lines += self._governance(replace)
        lines += [f"immutable where ({config['immutable_where']})"] if config.get("immutable_where") else []
        return ["\n".join([*lines, f"as (\n{sql}\n)"]), *self.refresh(relation)]

    def refresh(self, relation: Relation) -> list[str]:
        return [] if self.config.get("target_lag") else [f"alter dynamic table {relation} refresh"]

    def reconfiguration(self, session: Session, existing: Relation, sql: str) -> Reconfiguration:
        config, found = self.config, _shown(session, "dynamic tables", existing)
        mode, transient = str(config.get("refresh_mode") or "auto").upper(), config.get("transient")
        if mode not in ("AUTO", found.get("refresh_mode")) or not _holds(found.get("text") or "", sql):
            return Reconfiguration(rebuilds=True)
        if transient is not None and transient != (_shown(session, "tables", existing).get("kind") == "TRANSIENT"):
            return Reconfiguration(rebuilds=True)
        found.setdefault("scheduler", "ENABLE" if found.get("target_lag") else "DISABLE")
        differing = {name: value for name, value in self._schedule().items() if _key(value) != _key(found.get(name))}
        changes = [f"set {' '.join(assigned)}"] if (assigned := self._assigned(differing)) else []
        if differing.get("initialization_warehouse", "") is None:
            changes.append("unset initialization_warehouse")
        if _key(condition := config.get("immutable_where")) != _key(found.get("immutable_where")):
            changes.append(f"set immutable where ({condition})" if condition else "unset immutable where")
        if _key(self._cluster_by) != _key(found.get("cluster_by")):
            changes.append(f"cluster by ({self._cluster_by})" if self._cluster_by else "drop clustering key")
        return Reconfiguration([f"alter dynamic table {existing} {change}" for change in changes])

    # Functions, comments and grants

    def create_function(self, function: Relation, overloads: Sequence[FunctionOverload]) -> list[str]:
        config, statements = self.config, []
        kind = "aggregate function" if config.get("type") == "aggregate" else "function"
        options = [f"language {self.model.language}", _VOLATILITY.get(str(config.get("volatility")), "")]
        if self.model.language == "python":
            options.append(f"runtime_version = {self.literal(str(config.get('runtime_version')))}")
            options.append(f"handler = {self.literal(str(config.get('entry_point')))}")
            if packages := as_list(config.get("packages")):
                options.append(f"packages = ({', '.join(map(self.literal, packages))})")
        for overload in overloads:
            listed, returns, body = overload.argument_list(), overload.returns, overload.body
            start = f"create or replace {kind} {function} ({listed})\nreturns {returns}"
            statements.append("\n".join([start, *filter(None, options), f"as {self.literal(body)}"]))
        return statements

    def comment_on_relation(self, relation: Relation, text: str) -> list[str]:
        if self._is_iceberg:
            return [f"{self._alter(relation)} set comment = {self.literal(text)}"]
        return super().comment_on_relation(relation, text)

    def comment_on_columns(self, relation: Relation, texts: Mapping[str, str]) -> list[str]:
        comments = (f"column {self.adapter.quote(name)} comment {self.literal(text)}" for name, text in texts.items())
        return [f"{self._alter(relation)} alter {', '.join(comments)}"]

    def current_grants(self, session: Session, relation: Relation) -> Iterable[tuple[str, str]]:
        for row in session.execute(self.show_grants(relation)).records():
            if row["privilege"] != "OWNERSHIP" and row["granted_to"] not in ("SHARE", "DATABASE_ROLE"):
                yield row["privilege"], row["grantee_name"]

    def grant(self, relation: Relation, privilege: str, grantees: Sequence[str]) -> list[str]:
        return [f"grant {privilege} on {relation} to {each}" for each in grantees]

    def revoke(self, relation: Relation, privilege: str, grantees: Sequence[str]) -> list[str]:
        names = (each if each.startswith('"') else self.adapter.quote(each) for each in grantees)
        return [f"revoke {privilege} on {relation} from {name}" for name in names]


def _shown(session: Session, kind: str, relation: Relation) -> dict[str, Any]:
    """Return the relation's row of a `show`, whose pattern also matches other names."""
    assert isinstance(relation, SnowflakeRelation)
    name = str(relation.as_case_sensitive().identifier)
    pattern = session.adapter.literal(name)
    rows = session.execute(f"show {kind} like {pattern} in schema {relation.without_identifier()}").records()
    return next((row for row in rows if row["name"] == name), {})


def _holds(definition: str, sql: str) -> bool:
    """Return whether a dynamic table's `create` statement has this query, in the brackets that dbt puts it in too."""
    return f"({''.join(sql.split())})" in "".join(definition.split())


def _key(setting: object) -> object:
    """Return a setting without the differences of spelling between a config and what `show` gives back."""
    text = re.sub(r"^(?:linear|immutablewhere)?\((.*)\)$", r"\1", re.sub(r'[\s"]', "", str(setting or "")).lower())
    if spans := re.findall(r"(\d+)(second|minute|hour|day)", text) if text[:1].isdigit() else None:
        return sum(int(count) * _LAG_SECONDS[unit] for count, unit in spans)
    return "" if text == "none" else text
