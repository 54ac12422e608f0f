"""The statements that lifecycles send. An engine's subclass states only where it differs.

No method here writes, but for `run_python`. Each gives SQL text, which the lifecycle sends or, in a dry run, records.
Those that take a session may read through it.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from rpc_server.adapters.recording import RecordingSession
from rpc_server.adapters.relation import kind_of
from rpc_server.adapters.statements import constraints
from rpc_server.adapters.statements.model import (
    ColumnChange,
    FunctionOverload,
    Model,
    PythonProgram,
    Reconfiguration,
    Replace,
    ViewChange,
)
from rpc_server.adapters.statements.strategies import Strategies
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation
    from rpc_server.adapters.session import Session


class Statements(Strategies):
    """The SQL of each step of a build, for one model. These defaults are standard SQL."""

    def of(self, model: Model) -> Self:
        """Return the same statements, following this model's configs."""
        return type(self)(self.adapter, model)

    def prepare(self, session: Session) -> None:
        """Refuse what cannot be built. It is called before a build's first statement."""
        for name in self.refused_configs:
            if self.config.get(name):
                raise CompilationError(f"The config `{name}` is not supported on {self.adapter.type}.")
        for name in filter(self.config.get, self.idle_configs):
            self.model.warn(f"The config `{name}` has no effect on {self.adapter.type}.")

    def literal(self, text: str) -> str:
        return self.adapter.literal(text)

    # Relations

    def suffixed(self, relation: Relation, suffix: str) -> Relation:
        """Return the relation with a suffix on its name.

        A name that must be cut short gains a hash, or two long names would share a staging table and a backup.
        """
        stem, limit = (relation.identifier or "").encode(), self.adapter.dialect.max_identifier_length
        if limit and len(stem) + len(suffix) > limit:
            suffix = f"_{zlib.crc32(stem):08x}{suffix}"
            stem = stem[: limit - len(suffix)]
        return relation.incorporate(path={"identifier": stem.decode(errors="ignore") + suffix})

    def intermediate(self, target: Relation) -> Relation:
        """Return the relation where new rows wait to be merged. It is made with `temporary=True`."""
        return self.suffixed(target, "__dbt_new").incorporate(path={"database": None, "schema": None}, type="table")

    def discard(self, intermediate: Relation) -> list[str]:
        return [self.drop(intermediate)]

    def can_replace(self, existing: Relation, target: Relation) -> bool:
        """Return whether `create or replace` can put `target` where `existing` is."""
        return existing.type == target.type

    def replace_mode(self, existing: Relation | None, target: Relation) -> Replace:
        in_place = existing is None or (self.replaces_atomically and self.can_replace(existing, target))
        return Replace.IN_PLACE if in_place else Replace.SWAP

    def kind(self, relation: Relation) -> str:
        return kind_of(relation)

    def drop(self, relation: Relation) -> str:
        return f"drop {self.kind(relation)} if exists {relation}"

    def policies_lost(self, existing: Relation) -> list[str]:
        """Return the names of the row access policies that replacing the table would remove."""
        return []

    def can_set_aside(self, existing: Relation) -> bool:
        """Return whether a new table can be made under the name of `existing` once that is renamed."""
        return existing.can_be_renamed

    def lock(self, relation: Relation) -> list[str]:
        """Return what makes other servers' builds of the relation wait until this transaction ends."""
        return []

    def goes_ahead_of_build(self, session: Session, sql: str) -> bool:
        """Whether a statement that the model sends while it compiles may commit before the build's transaction."""
        return False

    def release(self, session: Session, relation: Relation) -> list[str]:
        """Return what must happen before an existing relation can be dropped or replaced."""
        return []

    def drop_backup(self, backup: Relation, target: Relation) -> str:
        return self.drop(backup)

    def rename(self, relation: Relation, to: Relation) -> str:
        return f"alter {self.kind(relation)} {relation} rename to {to.include(database=False, schema=False)}"

    def overwrite(self, table: Relation, source: Relation) -> list[str]:
        """Return what replaces the table's rows with the source's in one step, or nothing if no statement can."""
        return []

    def truncate(self, relation: Relation) -> str:
        return f"truncate table {relation}"

    def analyze(self, table: Relation) -> list[str]:
        """Return what gathers the planner's statistics after a load, or nothing if the engine keeps them current."""
        return []

    # Tables and views

    def create_table_as(self, relation: Relation, sql: str, *, temporary: bool = False, replace: bool = False) -> str:
        return f"{self._create(replace)} {self.table_kind(temporary)} {relation} as (\n{sql}\n)"

    def create_table(self, relation: Relation, definitions: Sequence[str], *, replace: bool = False) -> str:
        return f"{self._create(replace)} {self.table_kind(False)} {relation} (\n  " + ",\n  ".join(definitions) + "\n)"

    def table_kind(self, temporary: bool) -> str:
        return "temporary table" if temporary else "table"

    def create_view_as(self, relation: Relation, sql: str, *, replace: bool = False) -> str:
        return f"{self._create(replace)} view {relation} as (\n{sql}\n)"

    def view_change(self, session: Session, view: Relation, sql: str) -> ViewChange:
        """Return what an existing view needs under `update_via_alter`."""
        return ViewChange.ALTER

    def alter_view(self, session: Session, view: Relation, sql: str) -> list[str]:
        return [self.create_view_as(view, sql, replace=True)]

    def clone(self, source: Relation, target: Relation) -> list[str]:
        """Return what makes or replaces `target` as a zero-copy clone. Asked only under `clones_tables`."""
        return [f"create or replace table {target} clone {source}"]

    def run_python(self, session: Session, program: PythonProgram, relation: Relation, *, temporary: bool) -> None:
        """Run a Python model, and create or replace `relation` from the data frame that it returns."""
        raise NotImplementedError

    def _create(self, replace: bool) -> str:
        return "create or replace" if replace else "create"

    def can_clone_over(self, existing: Relation) -> bool:
        """Return whether `clone` can replace this. If not, it is moved out of the way first."""
        return existing.is_table

    # Relations that refresh themselves. An engine lists its kinds in `materializations`.

    def create_self_refreshing(self, relation: Relation, sql: str, *, replace: bool = False) -> list[str]:
        return [f"{self._create(replace)} {self.kind(relation)} {relation} as (\n{sql}\n)"]

    def check_query(self, session: Session, sql: str) -> None:
        """Raise if the query is not valid, or fails on its data. It computes every value, and stores none.

        It is asked before a relation is dropped that nothing could bring back.
        """
        dialect, columns = self.adapter.dialect, session.describe(sql)
        if not isinstance(session, RecordingSession):
            lengths = (f"max(length({dialect.as_text.format(dialect.quote(each.name))}))" for each in columns)
            session.execute(f"select {', '.join(lengths)} from (\n{dialect.as_subquery(sql)}\n) as tried")

    def reconfiguration(self, session: Session, existing: Relation, sql: str) -> Reconfiguration:
        """Compare the existing relation with the model's configs and its query."""
        return Reconfiguration()

    def refresh(self, relation: Relation) -> list[str]:
        """Return what brings the rows up to date. That is nothing, where the warehouse keeps a schedule."""
        return [f"refresh {self.kind(relation)} {relation}"]

    # User-defined functions

    def create_function(self, function: Relation, overloads: Sequence[FunctionOverload]) -> list[str]:
        """Return what makes or replaces a function. Asked only for the kinds in `function_kinds`."""
        raise NotImplementedError

    def has_function(self, session: Session, function: Relation) -> bool:
        """Return whether the function is known to exist. Under `defer`, one that is not is taken from the state."""
        return False

    # Contracts

    def create_model_table(self, relation: Relation, sql: str, *, replace: bool = False) -> list[str]:
        """Return what creates a table from a query, with the columns of the model's contract if it has one."""
        if not self.model.has_contract:
            return [self.create_table_as(relation, sql, replace=replace)]
        columns, source = self.model.columns.values(), f"(\n{sql}\n) as model_subq"
        if own_query := self.model.own_macro("get_select_subquery", sql):
            source = f"(\n{own_query}\n) as model_subq"
        if self.inline_constraints:
            bracketed = self.model.own_macro("get_table_columns_and_constraints")
            definitions = [str(bracketed).strip()[1:-1]] if bracketed else self.contract_definitions()
            names = ", ".join(map(self.column_name, columns))
            return self.create_and_fill(relation, definitions, names, source, replace)
        typed = (f"cast({self.column_name(c)} as {self.data_type(c)}) as {self.column_name(c)}" for c in columns)
        return [self.create_table_as(relation, f"select {', '.join(typed)} from {source}", replace=replace)]

    def create_and_fill(
        self, relation: Relation, definitions: Sequence[str], columns: str, source: str, replace: bool
    ) -> list[str]:
        """Return what creates a table from `definitions`, with the rows that `insert_select` would give it."""
        create = self.create_table(relation, definitions, replace=replace)
        return [create, self.insert_select(relation, columns, source)]

    def contract_definitions(self) -> list[str]:
        """Return the columns and constraints of an enforced contract, for `create_table`."""
        required = self.model.required_columns
        definitions = []
        for column in self.model.columns.values():
            clauses = list(map(constraints.column_constraint, self.supported(column.get("constraints") or ())))
            if column["name"] in required and "not null" not in clauses:
                clauses.append("not null")
            definitions.append(" ".join([self.column_name(column), self.data_type(column), *clauses]))
        of_model = (each for each in self.supported(self.model.constraints) if each["type"] != "not_null")
        return [*definitions, *map(constraints.table_constraint, of_model)]

    def supported(self, declared: Iterable[Mapping[str, Any]]) -> Iterable[Mapping[str, Any]]:
        """Yield the constraints that the engine has, and warn of the others."""
        for each in declared:
            if each.get("type") not in self.missing_constraints:
                yield each
            elif each.get("warn_unsupported", True):
                self.model.warn(f"There are no {each['type']} constraints on {self.adapter.type}, so one is left out.")

    def column_name(self, column: Mapping[str, Any]) -> str:
        """Return a column of a property file, quoted only if it says so."""
        return self.adapter.quote(column["name"]) if column.get("quote") else column["name"]

    def data_type(self, column: Mapping[str, Any]) -> str:
        aliased = (self.config.get("contract") or {}).get("alias_types", True)
        return self.adapter.Column.translate_type(column["data_type"]) if aliased else column["data_type"]

    def add_constraints(self, relation: Relation) -> list[str]:
        """Return what adds the constraints that rows can break.

        A staging table gets them before it takes the target's place.
        """
        return []

    def add_keys(self, relation: Relation) -> list[str]:
        """Return what adds the constraints that a new table can get only once it has its own name."""
        return []

    # Changing columns

    def with_new_fields(self, stored: str, new: str) -> str:
        """Return the type `stored`, with the struct fields that only the type `new` has, at any depth."""
        return stored

    def has_views(self, session: Session, table: Relation) -> bool:
        """Return whether views read the table, on an engine where a change to its columns can break them."""
        return bool(self.unchecked_views(session, table))

    def unchecked_views(self, session: Session, table: Relation) -> list[Relation]:
        """Return the views that may read the table, on an engine that would let a transaction break them."""
        return []

    def alter_columns(self, session: Session, table: Relation, change: ColumnChange) -> list[str]:
        """Return what adds, drops and retypes a table's columns."""
        add, drop, retype = change
        quote = self.adapter.quote
        return [
            *(f"alter table {table} add column {quote(name)} {type_}" for name, type_ in add),
            *(f"alter table {table} drop column {quote(name)}" for name, _ in drop),
            *(
                f"alter table {table} alter column {quote(name)} type {type_} using cast({quote(name)} as {type_})"
                for name, type_ in retype
            ),
        ]

    # After the rows are in place

    def create_indexes(self, relation: Relation) -> list[str]:
        return []

    def apply_metadata(self, relation: Relation) -> list[str]:
        """Return what sets the tags and properties that the `create` of a new table or view does not hold."""
        return []

    def config_changes(self, session: Session, relation: Relation) -> list[str]:
        """Return what brings a relation that is kept in line with its configs."""
        return []

    def optimize(self, relation: Relation) -> list[str]:
        return []

    def comment_on_relation(self, relation: Relation, text: str) -> list[str]:
        return [f"comment on {self.kind(relation)} {relation} is {self.literal(text)}"]

    def comment_on_columns(self, relation: Relation, texts: Mapping[str, str]) -> list[str]:
        quote = self.adapter.quote
        return [f"comment on column {relation}.{quote(name)} is {self.literal(text)}" for name, text in texts.items()]

    def privilege(self, name: str) -> str:
        """Return the one spelling of a privilege."""
        return name.lower()

    def current_grants(self, session: Session, relation: Relation) -> Iterable[tuple[str, str]]:
        """Return each privilege that was granted on the relation, with its grantee."""
        raise NotImplementedError

    def show_grants(self, relation: Relation) -> str:
        """Return a query of the relation's grants, for a project's macros to run."""
        return f"show grants on {relation}"

    def grant(self, relation: Relation, privilege: str, grantees: Sequence[str]) -> list[str]:
        return [f"grant {privilege} on {relation} to {', '.join(grantees)}"]

    def revoke(self, relation: Relation, privilege: str, grantees: Sequence[str]) -> list[str]:
        return [f"revoke {privilege} on {relation} from {self.names(grantees)}"]
