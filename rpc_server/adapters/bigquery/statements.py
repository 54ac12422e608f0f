"""What BigQuery is sent at each step of the shared lifecycles."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, cast

from rpc_server.adapters.bigquery import calls, contracts
from rpc_server.adapters.bigquery.dialect import BIGQUERY
from rpc_server.adapters.bigquery.layout import BigQueryLayout, Options, options_clause
from rpc_server.adapters.bigquery.relation import api_name
from rpc_server.adapters.statements import (
    ColumnChange,
    Increment,
    Model,
    Reconfiguration,
    Statements,
    as_list,
    constraints,
)
from rpc_server.adapters.statements.strategies import DEST, SOURCE
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters import Relation, Session
    from rpc_server.adapters.bigquery.session import BigQuerySession
    from rpc_server.adapters.core import AdapterCore

_KEYS = ("primary_key", "foreign_key")


class BigQueryStatements(Statements):
    """Builds with `create or replace` and `merge`, each of which is atomic."""

    replaces_atomically = True
    header_in_each_statement = True
    views_replace_tables = False
    clones_tables = True
    missing_constraints = ("check", "unique")
    materializations = (*Statements.materializations, "materialized_view")
    strategies = ("merge", "insert_overwrite", "microbatch")
    default_strategy = "merge"
    refused_configs = ("catalog_name", "catalog", "table_format", "reservation")
    refused_overrides = frozenset(
        {"bigquery_options", "bigquery_table_options", "bigquery_view_options", "bq_create_table_as"}
        | {"bq_insert_overwrite_sql", "bq_generate_incremental_build_sql", "get_insert_overwrite_merge_sql"}
    )
    staging_suffix = "__dbt_stg"
    seed_types: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("integer", "bigint"), "int64"),
        "float": "float64",
        "boolean": "bool",
        "date": "date",
        "timestamp": "datetime",
        "text": "string",
    }
    wide_integer_type = "bignumeric"
    snapshot_time = "{now}"

    #: Set for a build. A macro's statements have none.
    _session: BigQuerySession | None = None

    def __init__(self, adapter: AdapterCore, model: Model | None = None) -> None:
        model = model or Model()
        #: As the property file lists them, a struct's fields included.
        self._paths = list(model.columns.values())
        super().__init__(adapter, replace(model, columns=contracts.nested(self._paths)))

    @cached_property
    def layout(self) -> BigQueryLayout:
        return BigQueryLayout(self.model)

    def prepare(self, session: Session) -> None:
        super().prepare(session)
        for name in ("time_ingestion_partitioning", "copy_partitions"):
            if getattr(self.layout.partitioning, name, False):
                raise CompilationError(f"`{name}` in `partition_by` is not supported.")
        session.configure(self.config)
        self._session = cast("BigQuerySession", session)

    # Relations

    def intermediate(self, target: Relation) -> Relation:
        # A temporary table would end with its job, so this is a real one.
        return self.suffixed(target, "__dbt_tmp").incorporate(type="table")

    def can_replace(self, existing: Relation, target: Relation) -> bool:
        if existing.type != target.type or existing.is_view or self._session is None:
            return existing.type == target.type
        table = self._session.table(existing)
        return table is None or self.layout.is_that_of(table)

    def policies_lost(self, existing: Relation) -> list[str]:
        return self._session.row_policies(existing) if self._session and existing.is_table else []

    def can_clone_over(self, existing: Relation) -> bool:
        # The existing table may be partitioned otherwise than the original.
        return False

    def kind(self, relation: Relation) -> str:
        return "external table" if relation.type == relation.External else super().kind(relation)

    def rename(self, relation: Relation, to: Relation) -> str:
        return calls.statement(calls.rename, table=api_name(relation), to=api_name(to))

    # Tables and views

    def create_table_as(self, relation: Relation, sql: str, *, temporary: bool = False, replace: bool = False) -> str:
        return self._as(self._table(relation, (), temporary), sql)

    def create_table(self, relation: Relation, definitions: Sequence[str], *, replace: bool = False) -> str:
        return self._table(relation, definitions, False)

    def create_and_fill(
        self, relation: Relation, definitions: Sequence[str], columns: str, source: str, replace: bool
    ) -> list[str]:
        return [self._as(self._table(relation, definitions, False), f"select {columns} from {source}")]

    def create_view_as(self, relation: Relation, sql: str, *, replace: bool = False) -> str:
        return self._as(_lines(f"create or replace view {relation}", options=self.layout.view_options()), sql)

    def _table(self, relation: Relation, definitions: Sequence[str], temporary: bool) -> str:
        options = self.layout.temporary_options() if temporary else self.layout.table_options()
        if str(relation.identifier).endswith(self.staging_suffix):  # It may have to be read whole.
            options.pop("require_partition_filter", None)
        columns = f" ({', '.join(definitions)})" if definitions else ""
        return _lines(f"create or replace table {relation}{columns}", *self.layout.clauses(), options=options)

    def _as(self, create: str, sql: str) -> str:
        """Return `create ... as (sql)`.

        Variables and temporary functions last for one job, so they go before each statement that has the query.
        """
        parts = [str(self.config.get("sql_header") or "").strip(), f"{create}\nas (\n{sql}\n)"]
        if "_dbt_max_partition" in sql and (by := self.layout.partitioning):
            newest = f"select max({by.field}) from {self.model.relation} where {by.field} is not null"
            parts.insert(0, f"declare _dbt_max_partition {by.data_type} default ({newest});")
        return "\n".join(filter(None, parts))

    # Materialized views

    def create_self_refreshing(self, relation: Relation, sql: str, *, replace: bool = False) -> list[str]:
        create = f"{self._create(replace)} materialized view {relation}"
        return [_lines(create, *self.layout.clauses(), options=self.layout.materialized_view_options()) + f"\nas {sql}"]

    def reconfiguration(self, session: Session, existing: Relation, sql: str) -> Reconfiguration:
        view = cast("BigQuerySession", session).table(existing)
        if view is None or not self.layout.is_that_of(view) or _tokens(view.mview_query or sql) != _tokens(sql):
            return Reconfiguration(rebuilds=True)
        staleness = self.config.get("max_staleness")
        staleness = session.execute(f"select cast({staleness} as string)").rows[0][0] if staleness else None
        options = self.layout.changed_options(view, staleness)
        return Reconfiguration([self._set(existing, options)] if options else [])

    def refresh(self, relation: Relation) -> list[str]:
        return [f"call bq.refresh_materialized_view({self.literal(api_name(relation))})"]

    # Contracts and columns

    def contract_definitions(self) -> list[str]:
        required = self.model.required_columns

        def clauses(column: Mapping[str, Any]) -> str:
            own = [*(column.get("constraints") or ()), *([{"type": "not_null"}] if column["name"] in required else ())]
            return " ".join(dict.fromkeys(map(_enforcement, map(constraints.column_constraint, self.supported(own)))))

        typed = ({**each, "data_type": each.get("data_type") and self.data_type(each)} for each in self._paths)
        of_model = (each for each in self.supported(self.model.constraints) if each["type"] != "not_null")
        return [
            *(f"{self.column_name(each)} {each['data_type']}" for each in contracts.nested(typed, clauses).values()),
            *(constraints.table_constraint(each) + " not enforced" * (each["type"] in _KEYS) for each in of_model),
        ]

    def with_new_fields(self, stored: str, new: str) -> str:
        # `alter_columns` refuses a struct that has also lost fields, so it needs no type that holds both.
        return new if "STRUCT<" in stored and "STRUCT<" in new else stored

    def alter_columns(self, session: Session, table: Relation, change: ColumnChange) -> list[str]:
        # A table takes only a few changes in ten seconds, so each kind of change is one statement.
        add, drop, retype = change
        quote, statements = self.adapter.quote, []
        if structs := {name: type_ for name, type_ in retype if "STRUCT<" in type_}:
            statements.append(calls.statement(calls.add_fields, table=api_name(table), types=structs))
        if plain := [each for each in retype if each.name not in structs]:
            if policies := self.policies_lost(table):
                raise CompilationError(
                    f"Changing the type of '{plain[0].name}' replaces {table}, which would remove its row access "
                    f"policy '{policies[0]}'. Use a full refresh, with a post-hook that creates the policy again."
                )
            casts = ", ".join(f"cast({quote(name)} as {type_}) as {quote(name)}" for name, type_ in plain)
            every_row = "".join(f" where {each}" for each in self._partition_filter("stored"))
            statements.append(
                self.create_table_as(table, f"select * replace ({casts}) from {table} as stored{every_row}")
            )
        changes = (
            [f"add column if not exists {quote(name)} {type_}" for name, type_ in add],
            [f"drop column {quote(name)}" for name, _ in drop],
        )
        return statements + [f"alter table {table} {', '.join(each)}" for each in changes if each]

    # Incremental strategies

    def check_strategy(self, strategy: str) -> None:
        super().check_strategy(strategy)
        partitioning = self.layout.partitioning
        if strategy in ("insert_overwrite", "microbatch") and partitioning is None:
            raise CompilationError(f"The incremental strategy {strategy} needs `partition_by`.")
        if strategy == "microbatch" and partitioning and partitioning.granularity != self.config.get("batch_size"):
            raise CompilationError("The `granularity` of `partition_by` must be the model's `batch_size`.")

    def merge(self, new: Increment) -> list[str]:
        return super().merge(replace(new, predicates=[*new.predicates, *self._partition_filter(DEST)]))

    def insert_overwrite(self, new: Increment) -> list[str]:
        # The partitions go through variables, since only constants keep BigQuery from reading the others.
        by = self.layout.partitioning
        assert by is not None
        partition, declarations = by.render_wrapped(DEST), ""
        if listed := as_list(self.config.get("partitions")):
            replaced = f"{partition} in ({', '.join(map(str, listed))})"
            declarations = f"{self.config.get('sql_header') or ''}\n".lstrip()
        else:
            replaced = f"({partition} in unnest(dbt_partitions) or (dbt_nulls > 0 and {DEST}.{by.field} is null))"
            declarations = (
                f"declare dbt_partitions array<{by.data_type}> default (select array_agg(distinct "
                f"{by.render_wrapped()}) from {new.source} where {by.field} is not null);\n"
                f"declare dbt_nulls int64 default (select count(*) from {new.source} where {by.field} is null);\n"
            )
        return [
            f"{declarations}merge into {new.target} as {DEST}\nusing {new.source} as {SOURCE}\non false\n"
            f"when not matched by source and {replaced} then delete\n"
            f"when not matched then {self.merge_insert(new.columns)}"
        ]

    microbatch = insert_overwrite

    def _partition_filter(self, alias: str) -> list[str]:
        """Return a condition that keeps every row, for a table that refuses a query without one."""
        by = self.layout.partitioning
        column = by and f"{alias}.{by.field}"
        return [f"{column} is null or {column} is not null"] if self.layout.requires_filter else []

    # After the rows are in place

    def apply_metadata(self, relation: Relation) -> list[str]:
        if relation.is_view:
            return [self._authorize(relation, each) for each in as_list(self.config.get("grant_access_to"))]
        return [self._set(relation, {"require_partition_filter": "true"})] if self.layout.requires_filter else []

    def _authorize(self, view: Relation, target: object) -> str:
        if not isinstance(target, Mapping) or not {"project", "dataset"} <= target.keys():
            raise CompilationError("Each entry of `grant_access_to` needs a `project` and a `dataset`.")
        return calls.statement(calls.authorize, view=api_name(view), dataset=f"{target['project']}.{target['dataset']}")

    def _set(self, relation: Relation, options: Options) -> str:
        return f"alter {self.kind(relation)} {relation} set {options_clause(options)}"

    def comment_on_relation(self, relation: Relation, text: str) -> list[str]:
        # What is created anew at each build has its description from the `create`.
        is_new = self.model.materialized in ("table", "view", "materialized_view", "seed")
        return [] if is_new else [self._set(relation, {"description": self.literal(text)})]

    def comment_on_columns(self, relation: Relation, texts: Mapping[str, str]) -> list[str]:
        # Policy tags guard data, so those of a column that lists none stay.
        columns = {
            column["name"].lower(): {"description": column.get("description") or ""}
            | ({"policyTags": {"names": column["policy_tags"]}} if column.get("policy_tags") is not None else {})
            for column in self._paths
        }
        return [calls.statement(calls.describe_columns, table=api_name(relation), columns=columns)]

    def privilege(self, name: str) -> str:
        return name

    def current_grants(self, session: Session, relation: Relation) -> Iterable[tuple[str, str]]:
        return cast("BigQuerySession", session).grants(relation)

    def grant(self, relation: Relation, privilege: str, grantees: Sequence[str]) -> list[str]:
        return [f"grant {self._role_on(relation, privilege)} to {', '.join(map(self.literal, grantees))}"]

    def revoke(self, relation: Relation, privilege: str, grantees: Sequence[str]) -> list[str]:
        return [f"revoke {self._role_on(relation, privilege)} from {', '.join(map(self.literal, grantees))}"]

    def _role_on(self, relation: Relation, role: str) -> str:
        return f"{self.adapter.quote(role)} on {self.kind(relation)} {relation}"


def _lines(*clauses: str, options: Options) -> str:
    return "\n".join([*clauses, options_clause(options)] if options else clauses)


def _tokens(sql: str) -> str:
    """Return the text without comments and white space, but for that inside quotes."""
    return "".join(own for own, code in zip(sql, BIGQUERY.code_only(sql), strict=True) if not code.isspace())


def _enforcement(clause: str) -> str:
    """Return a key's clause with `not enforced`. Keys are only recorded, and must say so."""
    return f"{clause} not enforced" if clause.startswith(("primary key", "references")) else clause
