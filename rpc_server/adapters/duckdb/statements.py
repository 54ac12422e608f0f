"""Where DuckDB's statements differ from the common ones."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from rpc_server.adapters.duckdb.relation import catalog_condition
from rpc_server.adapters.effects import NAME
from rpc_server.adapters.statements import (
    ColumnChange,
    FunctionOverload,
    Increment,
    PythonProgram,
    Replace,
    Statements,
    as_list,
)
from rpc_server.adapters.statements.model import Index
from rpc_server.adapters.statements.strategies import DEST, SOURCE, all_of
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.duckdb.session import DuckDBSession
    from rpc_server.adapters.relation import Relation
    from rpc_server.adapters.session import Session

# As DuckDB prints it in a table's definition.
_FOREIGN_KEY = re.compile(r", FOREIGN KEY \([^)]*\) REFERENCES [^(]+\([^)]*\)")
_REMOVES_ROWS = re.compile(r"\b(?:delete|truncate|update|merge|drop|alter)\b")
_FILLS_TABLE = re.compile(
    r"\b(?:insert\s+(?:or\s+\w+\s+)?into|copy(?=[^;]*\bfrom\s*\?)|create\s+(?:or\s+replace\s+)?table(?!\s+if\b))"
    rf"\s+(?P<name>{NAME})"
)


class DuckDBStatements(Statements):
    """Builds inside one transaction, with no backup table."""

    # A table with an index cannot be renamed.
    swaps_by_backup = False
    has_grants = False
    materializations = (*Statements.materializations, "external")
    languages = ("sql", "python")
    function_kinds = (("scalar", "sql"),)
    refused_configs = ("merge_clauses", "merge_returning_columns")
    idle_configs = ("partitioned_by", "partition_by", "sorted_by", "sort_by", "table_properties")

    def replace_mode(self, existing: Relation | None, target: Relation) -> Replace:
        # A model may read its own old rows, so the old relation goes only once the query has run.
        if existing is None or target.is_view or self.model.materialized == "seed":
            return Replace.IN_PLACE
        if self.model.has_contract:
            # A renamed table's foreign keys keep its old name, after which their tables can never be dropped.
            return Replace.COPY if "foreign_key" in self._constraint_types() else Replace.SWAP
        return Replace.IN_PLACE if existing.is_table else Replace.SWAP

    def _constraint_types(self) -> set[str]:
        of_columns = [each for column in self.model.columns.values() for each in column.get("constraints") or ()]
        return {constraint["type"] for constraint in (*self.model.constraints, *of_columns)}

    def contract_definitions(self) -> list[str]:
        # DuckDB takes a database's name in a foreign key for a schema's.
        database = self.model.relation.include(schema=False, identifier=False) if self.model.relation else ""
        return [text.replace(f"references {database}.", "references ") for text in super().contract_definitions()]

    def goes_ahead_of_build(self, session: Session, sql: str) -> bool:
        # What changes rows waits for the build, unless it only adds them to another database. A transaction can write
        # to just one database, and fails where another has created the same macro or table.
        dialect = self.adapter.dialect
        if dialect.is_plain_query(sql):
            return True
        own, code = self.model.relation, dialect.code_only(sql)
        if (own and _mentions(sql, str(own.identifier))) or _REMOVES_ROWS.search(code):
            return False
        if not (filled := _FILLS_TABLE.search(code)):
            return True
        *qualifiers, _ = (part.strip(' "').lower() for part in sql[slice(*filled.span("name"))].split("."))
        home = str(own.database if own else self.adapter.database).lower()
        database = (
            qualifiers[0]
            if qualifiers and cast("DuckDBSession", session).has_database(qualifiers[0])
            else self.adapter.database
        )
        return str(database).lower() != home

    def release(self, session: Session, relation: Relation) -> list[str]:
        # A table that foreign keys point at cannot go, nor can the keys be dropped. So their tables are made again
        # without them, with the same rows, which is what PostgreSQL's `cascade` comes to.
        if not (relation.is_table and self.model.has_contract):
            return []
        return self._without_foreign_keys(session, relation, {str(relation.identifier)})

    def _without_foreign_keys(self, session: Session, parent: Relation, done: set[str]) -> list[str]:
        children = session.execute(
            "select distinct table_name, t.sql from duckdb_constraints() join duckdb_tables() as t "
            "using (database_name, schema_name, table_name) where constraint_type = 'FOREIGN KEY' "
            f"and {self._is(parent, 'referenced_table')}"
        )
        statements = []
        for name, definition in children.rows:
            if name not in done:
                done.add(name)
                child = parent.incorporate(path={"identifier": name}, quote_policy={"identifier": True})
                rows, columns = self.intermediate(child), re.sub(r'^(?:"[^"]*"|[^(])*', "", definition)
                statements += [
                    *self._without_foreign_keys(session, child, done),
                    self.create_table_as(rows, f"from {child}", temporary=True),
                    self.drop(child),
                    f"create table {child} {_FOREIGN_KEY.sub('', columns)}",
                    f"insert into {child} from {rows}",
                    self.drop(rows),
                    *(sql for _, sql in self._indexes(session, child)),
                ]
        return statements

    def alter_columns(self, session: Session, table: Relation, change: ColumnChange) -> list[str]:
        # Indexes stand in the way of dropping or changing a column, so they are made again afterwards.
        _, drop, retype = change
        indexes = self._indexes(session, table) if drop or retype else []
        kept = [each for each in indexes if not any(_mentions(each[1].partition("(")[2], name) for name, _ in drop)]
        return [
            *(f"drop index {table.without_identifier()}.{self.adapter.quote(name)}" for name, _ in indexes),
            *super().alter_columns(session, table, change),
            *(self._index_again(name, sql) for name, sql in kept),
        ]

    def _index_again(self, name: str, sql: str) -> str:
        """Return what makes a dropped index again.

        DuckDB 1.x keeps a dropped index's name taken until the commit, so there it gains or loses a last `_`.
        """
        import duckdb

        if not duckdb.__version__.startswith("1."):
            return sql
        other = self.adapter.quote(name.removesuffix("_") if name.endswith("_") else f"{name}_")
        return f"{sql.partition(' INDEX ')[0]} INDEX {other} ON {sql.partition(' ON ')[2]}"

    def with_new_fields(self, stored: str, new: str) -> str:
        if "STRUCT(" not in stored:
            return stored
        import duckdb

        old = duckdb.sqltype(stored)
        return stored if (merged := _with_new_fields(old, duckdb.sqltype(new))) == old else str(merged)

    def unchecked_views(self, session: Session, table: Relation) -> list[Relation]:
        # DuckDB does not record what a view reads, so this looks for the table's name in the views' SQL.
        name = str(table.identifier)
        found = session.execute(
            "select database_name, schema_name, view_name, sql from duckdb_views() "
            f"where not internal and not temporary and contains(lower(sql), {self.literal(name.lower())})"
        )
        return [self.adapter.Relation.create(*row[:3], type="view") for row in found.rows if _mentions(row[3], name)]

    def create_indexes(self, relation: Relation) -> list[str]:
        statements = []
        for index in dict.fromkeys(Index.all_of(self.config)):
            name = self.adapter.quote(f"{relation.identifier}_{zlib.crc32(repr(index).encode()):08x}")
            kind = "unique index" if index.unique else "index"
            statements.append(f"create {kind} {name} on {relation} ({', '.join(index.columns)})")
        return statements

    def _indexes(self, session: Session, table: Relation) -> list[Any]:
        return session.execute(f"select index_name, sql from duckdb_indexes() where {self._is(table)}").rows

    def _is(self, relation: Relation, column: str = "table_name") -> str:
        return catalog_condition(relation.database or None, relation.schema or None, relation.identifier, column)

    def check_strategy(self, strategy: str) -> None:
        super().check_strategy(strategy)
        if strategy == "microbatch" and self.config.get("unique_key"):
            raise CompilationError("On DuckDB a microbatch replaces its whole period. Remove `unique_key`.")

    def delete_matching(self, new: Increment) -> str:
        # Predicates call the table by its own name, or by either of the aliases that dbt's adapters give it.
        text = " ".join(new.predicates)
        alias = next((name for name in ("DBT_INCREMENTAL_TARGET", DEST) if _mentions(text, name)), None)
        table = alias or new.target.include(database=False, schema=False)
        matched = self.has_new_key(new, table)
        return f"delete from {new.target}{f' as {alias}' if alias else ''}\nwhere {all_of([matched, *new.predicates])}"

    def merge(self, new: Increment) -> list[str]:
        # Columns are matched by name, so the new rows may lack some of the table's.
        available = {name.lower() for name in new.source_columns}
        key = as_list(self.config.get("merge_on_using_columns")) or new.unique_key
        return super().merge(replace(new, columns=[c for c in new.columns if c.lower() in available], unique_key=key))

    def merge_conditions(self) -> tuple[list[str], list[str]]:
        return as_list(self.config.get("merge_update_condition")), as_list(self.config.get("merge_insert_condition"))

    def assignments(self, new: Increment) -> list[str]:
        expressions = self.config.get("merge_update_set_expressions") or {}
        copied = [f"{c} = {SOURCE}.{c}" for c in self.updated(new) if c.strip('"') not in expressions]
        return [*(f"{column} = {expression}" for column, expression in expressions.items()), *copied]

    def create_function(self, function: Relation, overloads: Sequence[FunctionOverload]) -> list[str]:
        # A function is a macro, which has all of its overloads in one statement. Only files in the format of DuckDB 1.4
        # or later keep the types of arguments, so those are stated only where the number of arguments does not tell the
        # overloads apart.
        counts = [
            count
            for arguments, _, _ in overloads
            for count in range(sum(each.get("default_value") is None for each in arguments), len(arguments) + 1)
        ]
        is_typed = len(set(counts)) < len(counts)
        bodies = []
        for arguments, returns, body in overloads:
            listed = ", ".join(
                (f"{each['name']} {each['data_type']}" if is_typed else each["name"])
                + ("" if each.get("default_value") is None else f" := {each['default_value']}")
                for each in arguments
            )
            bodies.append(f"({listed}) as cast((\n{body}\n) as {returns})")
        return [f"create or replace macro {function}{', '.join(bodies)}"]

    def has_function(self, session: Session, function: Relation) -> bool:
        return bool(session.execute(f"from duckdb_functions() where {self._is(function, 'function_name')}").rows)

    def run_python(self, session: Session, program: PythonProgram, relation: Relation, *, temporary: bool) -> None:
        from rpc_server.adapters.duckdb.python import run_model

        def create(source: str) -> str:
            return self.create_table_as(relation, f"select * from {source}", temporary=temporary, replace=True)

        run_model(session, program, create)


def _with_new_fields(stored: Any, new: Any) -> Any:
    import duckdb

    if stored.id != new.id or stored.id not in ("struct", "list", "map"):
        return stored
    given = {name.lower(): (name, type_) for name, type_ in new.children}
    children = {
        name: _with_new_fields(type_, given.pop(name.lower(), (name, type_))[1]) for name, type_ in stored.children
    }
    if stored.id == "struct":
        return duckdb.struct_type(children | dict(given.values()))
    return (duckdb.list_type if stored.id == "list" else duckdb.map_type)(*children.values())


def _mentions(sql: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql, re.IGNORECASE) is not None
