"""What the built-in macros of materializations call. They use the same statements as the built-in lifecycles."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements import (
    ColumnChange,
    ColumnDefinition,
    FunctionOverload,
    Increment,
    Model,
    Replace,
    Statements,
    as_list,
    upkeep,
)
from rpc_server.adapters.statements.columns import SchemaChange, check_contract, fields_of
from rpc_server.context.overrides import overridden_steps
from rpc_server.context.tables import AgateTable
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters import Column, Relation
    from rpc_server.context.node import NodeContext

_LOOKUP = re.compile(r"\s*(?:ref|source)\s*\(")


def statements_for(context: NodeContext, relation: Relation | None = None) -> Statements:
    """Return the adapter's statements, following the configs of the context's node."""
    if (node := context.node) is None:
        return context.adapter.statements

    def resolved(constraints: Iterable[Mapping[str, Any]] | None) -> list[Mapping[str, Any]]:
        return [
            {**each, "to": _target_of(context, each["to"])} if _LOOKUP.match(each.get("to") or "") else each
            for each in constraints or ()
        ]

    columns, constraints = node.columns, list[Mapping[str, Any]](node.constraints)
    if (node.config.get("contract") or {}).get("enforced"):
        columns = {name: {**each, "constraints": resolved(each.get("constraints"))} for name, each in columns.items()}
        constraints = resolved(constraints)
    overridden = overridden_steps(context)
    model = Model(
        relation or context.environment.relation(node),
        node.config,
        node.language,
        node.description,
        columns,
        constraints,
        context.project_config.flags,
        lambda name, default: context.resolve("var")(name, default),
        lambda message: context.invocation.log(logging.WARNING, f"{node.name}: {message}"),
        overridden,
        lambda name, *args: context.call_macro(name, *args) if name in overridden else None,
    )
    return context.adapter.statements.of(model)


def _target_of(context: NodeContext, call: str) -> str:
    """Return the name that a `ref` or `source` call gives, without the filter that `--empty` would add."""
    return context.render(f"{{% set to = {call} %}}{{{{ to if to is string else to.render() }}}}")


class TemplateStatements:
    """The name `statements` in templates. Each method gives SQL, and the macros send it."""

    def __init__(self, context: NodeContext) -> None:
        self._context = context

    @property
    def _statements(self) -> Statements:
        return statements_for(self._context)

    @property
    def _connected(self) -> bool:
        return self._context.execute and self._context.session is not None

    def suffixed(self, relation: Relation, suffix: str) -> Relation:
        return self._statements.suffixed(relation, suffix)

    def temporary(self, relation: Relation, suffix: str) -> Relation:
        name = self.suffixed(relation, suffix).identifier
        return self._statements.intermediate(relation).incorporate(path={"identifier": name})

    def create_table_as(self, temporary: bool, relation: Relation, sql: str) -> str:
        statements = statements_for(self._context, None if temporary else relation)
        self._verify_contract(sql)
        if temporary:
            name = relation.include(database=False, schema=False)
            return self._script([statements.create_table_as(name, sql, temporary=True)])
        return self._script(statements.create_model_table(relation, sql, replace=statements.replaces_atomically))

    def create_view_as(self, relation: Relation, sql: str) -> str:
        statements = self._statements
        self._verify_contract(sql)
        return self._script([statements.create_view_as(relation, sql, replace=statements.replaces_atomically)])

    def clones_tables(self) -> bool:
        return self._statements.clones_tables

    def clone(self, source: Relation, target: Relation) -> str:
        return ";\n".join(self._statements.clone(source, target))

    def create(self, relation: Relation, sql: str, replace: bool = False) -> str:
        """Return what makes a relation of any type, with its indexes if it is a materialized view."""
        statements = statements_for(self._context, relation)
        if relation.is_table:
            return self._script(statements.create_model_table(relation, sql, replace=replace))
        if relation.is_view:
            return self._script([statements.create_view_as(relation, sql, replace=replace)])
        created = statements.create_self_refreshing(relation, sql, replace=replace)
        return self._script([*created, *statements.create_indexes(relation)])

    def create_function(self, function: Relation, model: Mapping[str, Any]) -> str:
        signature = FunctionOverload(model["arguments"], model["returns"]["data_type"], model["compiled_code"])
        return self._script(self._statements.create_function(function, [signature]))

    def replaces_in_place(self, existing: Relation, target: Relation) -> bool:
        statements = self._statements
        return statements.replace_mode(existing, target) is Replace.IN_PLACE and statements.can_replace(
            existing, target
        )

    def refresh(self, relation: Relation) -> str:
        return ";\n".join(self._statements.refresh(relation))

    def reconfiguration(self, existing: Relation, sql: str) -> dict[str, Any] | None:
        changes, rebuilds = self._statements.reconfiguration(self._context.session, existing, sql)
        return {"requires_full_refresh": rebuilds, "statements": list(changes)} if changes or rebuilds else None

    def discard(self, intermediate: Relation) -> list[str]:
        return self._statements.discard(intermediate)

    # Contracts

    def _verify_contract(self, sql: str) -> None:
        if self._statements.model.has_contract:
            self._context.call_macro("get_assert_columns_equivalent", sql)

    def contract_definitions(self) -> list[str]:
        return self._statements.contract_definitions()

    def contract_names(self) -> str:
        statements = self._statements
        return ", ".join(map(statements.column_name, statements.model.columns.values()))

    def render_raw_columns_constraints(self, raw_columns: Any) -> list[str]:
        return self.contract_definitions()[: len(self._statements.model.columns)]

    def render_raw_model_constraints(self, raw_constraints: Any) -> list[str]:
        return self.contract_definitions()[len(self._statements.model.columns) :]

    def check_contract(self, sql: str) -> str:
        if (statements := self._statements).model.has_contract and self._connected:
            with if_readable(self._context.session):
                check_contract(statements, self._context.session, sql)
        return ""

    def _script(self, statements: Sequence[str]) -> str:
        header = (self._statements.config.get("sql_header") or "").strip()
        if self._statements.header_in_each_statement:
            header = ""
        return ";\n".join([header.removesuffix(";"), *statements] if header else statements)

    # Incremental models

    def strategy(
        self, name: str, target: Relation, source: Relation, key: Any, columns: Sequence[Column], predicates: Any
    ) -> str:
        statements = self._statements
        names = [column.name for column in columns]
        batch = (self._context.resolve("model") or {}).get("batch") if name == "microbatch" else None
        window = (batch["event_time_start"], batch["event_time_end"]) if batch else None
        new = Increment(target, source, names, names, as_list(key), as_list(predicates), window, names)
        return ";\n".join(statements.apply_strategy(name, new))

    def updated(self, only: Any, excluded: Any, columns: Sequence[Column]) -> list[str]:
        config = {"merge_update_columns": only, "merge_exclude_columns": excluded}
        statements = self._context.adapter.statements.of(Model(config=config))
        statements.check_strategy("merge")
        table, names = self._context.resolve("this"), [column.name for column in columns]
        return statements.updated(Increment(table, table, names, names))

    def default_strategy(self) -> str:
        return self._statements.default_strategy

    def columns(self, relation: Relation) -> list[Column]:
        """Return the columns with their exact types, which the catalog's standard view does not always give."""
        described = self._context.adapter.Column.from_description
        return [described(*field) for field in fields_of(self._context.session, _whole(relation))]

    def missing_from(self, columns: Sequence[Column], others: Sequence[Column]) -> list[Column]:
        key = self._context.adapter.dialect.column_key
        names = {key(column.name) for column in others}
        return [column for column in columns if key(column.name) not in names]

    def new_types(self, new: Sequence[Column], stored: Sequence[Column]) -> list[dict[str, str]]:
        change = SchemaChange(self._statements, _definitions(stored), _definitions(new))
        return [{"column_name": name, "new_type": type_} for name, type_ in (*change.widened, *change.retyped)]

    def refuse_schema_change(self, source: Relation, target: Relation) -> None:
        session = self._context.session
        SchemaChange(self._statements, fields_of(session, target), fields_of(session, source)).refuse()

    def retype(self, table: Relation, name: str, type_: str) -> list[str]:
        if not self._connected:
            return []
        change = ColumnChange(retype=[ColumnDefinition(name, type_)])
        return self._statements.alter_columns(self._context.session, _whole(table), change)

    def add_and_remove_columns(self, table: Relation, add: Sequence[Column], remove: Sequence[Column]) -> list[str]:
        if not self._connected:
            return []
        change = ColumnChange(_definitions(add), _definitions(remove))
        return self._statements.alter_columns(self._context.session, _whole(table), change)

    # Seeds

    def create_seed_table(self, relation: Relation, table: AgateTable) -> str:
        statements, adapter = self._statements, self._context.builtin("adapter")
        declared, quoted = statements.config.get("column_types") or {}, statements.config.get("quote_columns")
        definitions = [
            f"{adapter.quote_seed_column(name, quoted)} {declared.get(name) or adapter.convert_type(table, index)}"
            for index, name in enumerate(table.column_names)
        ]
        return statements.create_table(relation, definitions)

    def load_rows(self, relation: Relation, table: AgateTable) -> str:
        dialect, quoted = self._context.adapter.dialect, self._statements.config.get("quote_columns") is not False
        names = [dialect.stored(name, quoted) for name in table.column_names]
        rows = ([None if value is None else str(value) for value in row] for row in table.rows)
        return f"-- load {self._context.session.load_rows(relation, names, rows)} rows into {relation}"

    def with_values(self, sql: str, values: Sequence[Any]) -> str:
        """Return `sql` with a constant in place of each `%s`, or else of each `?`, that is outside quotes."""
        dialect = self._context.adapter.dialect
        code = dialect.code_only(sql.replace("?", "\x01"))
        marks = list(re.finditer("%s" if "%s" in code else "\x01", code))
        if len(marks) != len(values):
            raise CompilationError(f"The query has {len(marks)} places for values, and {len(values)} `bindings`.")
        pieces, position = [], 0
        for mark, value in zip(marks, values, strict=True):
            is_plain = isinstance(value, int | float | Decimal) and math.isfinite(value)
            constant = "null" if value is None else f"({value})" if is_plain else dialect.literal(str(value))
            pieces += [sql[position : mark.start()], constant]
            position = mark.end()
        return "".join(pieces) + sql[position:]

    # After the rows are in place

    def create_index(self, relation: Relation, index: Mapping[str, Any]) -> str:
        statements = self._context.adapter.statements.of(Model(_whole(relation), {"indexes": [index]}))
        return ";\n".join(statements.create_indexes(_whole(relation)))

    def inherits_grants(self) -> bool:
        return self._statements.inherits_grants

    def grant_differences(self, relation: Relation, grants: Any, revoke: bool) -> tuple[upkeep.Grants, upkeep.Grants]:
        revoke = bool(revoke) and self._connected
        return upkeep.grant_differences(
            self._statements, self._context.session, _whole(relation), grants, revoke=revoke
        )

    def grant(self, relation: Relation, privilege: str, grantees: Sequence[str]) -> str:
        return ";\n".join(self._statements.grant(_whole(relation), privilege, grantees))

    def revoke(self, relation: Relation, privilege: str, grantees: Sequence[str]) -> str:
        return ";\n".join(self._statements.revoke(_whole(relation), privilege, grantees))

    def show_grants(self, relation: Relation) -> str:
        return self._statements.show_grants(_whole(relation))

    def documented(self, relation: Relation, columns: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
        return upkeep.documented_columns(self._statements, relation, columns, names)

    def comment_on_relation(self, relation: Relation, text: str) -> str:
        return ";\n".join(self._statements.comment_on_relation(_whole(relation), text))

    def comment_on_columns(self, relation: Relation, columns: Mapping[str, Any]) -> str:
        texts = {name: column.get("description") or "" for name, column in columns.items()}
        return ";\n".join(self._statements.comment_on_columns(_whole(relation), texts)) if texts else ""

    def optimize(self, relation: Relation) -> list[str]:
        return self._statements.optimize(_whole(relation))


def _whole(relation: Relation) -> Relation:
    """Return the relation itself. Under --empty or --sample, what `ref` gives is written as a subquery."""
    return relation.incorporate(limit=None, event_time_filter=None)


def _definitions(columns: Sequence[Column] | None) -> list[ColumnDefinition]:
    return [ColumnDefinition(column.name, column.data_type) for column in columns or ()]
