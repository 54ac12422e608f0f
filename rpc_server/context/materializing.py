"""What the built-in macros of materializations call. They use the same statements as the built-in lifecycles."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements import ColumnDefinition, Increment, Model, Statements, as_list, upkeep
from rpc_server.adapters.statements.columns import SchemaChange, check_contract, fields_of
from rpc_server.adapters.statements.snapshots import Snapshot, Strategy
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters import Column, Relation
    from rpc_server.context.node import NodeContext

_LOOKUP = re.compile(r"\s*(?:ref|source)\s*\(")


def statements_for(context: NodeContext, relation: Relation | None = None) -> Statements:
    """The adapter's statements, following the configs of the context's node."""
    if (node := context.node) is None:
        return context.adapter.statements

    def resolved(constraints: Iterable[Mapping[str, Any]] | None) -> list[Mapping[str, Any]]:
        return [
            {**each, "to": _target_of(context, each["to"])} if _LOOKUP.match(each.get("to") or "") else each
            for each in constraints or ()
        ]

    columns, constraints = node.columns, node.props.get("constraints") or []
    if (node.config.get("contract") or {}).get("enforced"):
        columns = {name: {**each, "constraints": resolved(each.get("constraints"))} for name, each in columns.items()}
        constraints = resolved(constraints)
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
    )
    return context.adapter.statements.of(model)


def _target_of(context: NodeContext, call: str) -> str:
    """Without the filter that `--empty` would add."""
    return context.render(f"{{% set to = {call} %}}{{{{ to if to is string else to.render() }}}}")


def snapshot_for(context: NodeContext) -> Snapshot:
    def hash_of(arguments: list[str]) -> str:
        return str(context.call_macro("snapshot_hash_arguments", arguments))

    return Snapshot(statements_for(context), str(context.call_macro("snapshot_get_time")), hash_of)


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
        self.check_contract(sql)
        if temporary:
            name = relation.include(database=False, schema=False)
            return self._script([statements.create_table_as(name, sql, temporary=True)])
        return self._script(statements.create_model_table(relation, sql, replace=statements.replaces_atomically))

    def create_view_as(self, relation: Relation, sql: str) -> str:
        statements = self._statements
        self.check_contract(sql)
        return self._script([statements.create_view_as(relation, sql, replace=statements.replaces_atomically)])

    def clones_tables(self) -> bool:
        return self._statements.clones_tables

    def clone(self, source: Relation, target: Relation) -> str:
        return ";\n".join(self._statements.clone(source, target))

    def check_contract(self, sql: str) -> None:
        if (statements := self._statements).model.has_contract and self._connected:
            with if_readable(self._context.session):
                check_contract(statements, self._context.session, sql)

    def _script(self, statements: Sequence[str]) -> str:
        header = (self._statements.config.get("sql_header") or "").strip()
        return ";\n".join([header.removesuffix(";"), *statements] if header else statements)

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
        return self._statements.default_strategy()

    def schema_changes(self, policy: str, source: Relation, target: Relation) -> list[str]:
        session = self._context.session
        change = SchemaChange(self._statements, fields_of(session, target), fields_of(session, source))
        return change.apply(session, target, policy)

    def add_and_remove_columns(self, table: Relation, add: Sequence[Column], remove: Sequence[Column]) -> list[str]:
        added, removed = (
            [ColumnDefinition(column.name, column.data_type) for column in each or ()] for each in (add, remove)
        )
        return self._statements.alter_columns(self._context.session, table, added, removed, [])

    def create_index(self, relation: Relation, index: Mapping[str, Any]) -> str:
        statements = self._context.adapter.statements.of(Model(relation, {"indexes": [index]}))
        return ";\n".join(statements.create_indexes(relation))

    def inherits_grants(self) -> bool:
        return self._statements.inherits_grants

    def grants(self, relation: Relation, grants: Mapping[str, Any] | None, revoke: bool) -> list[str]:
        revoke = bool(revoke) and self._connected
        return upkeep.grant_changes(self._statements, self._context.session, relation, grants, revoke=revoke)

    def comments(self, relation: Relation, for_relation: bool, for_columns: bool) -> list[str]:
        statements = self._statements
        comments = upkeep.relation_comment(statements, relation) if for_relation else []
        if for_columns and statements.model.persists("columns") and statements.model.columns:
            names = [column.name for column in self._context.resolve("adapter").get_columns_in_relation(relation)]
            comments += upkeep.column_comments(statements, relation, names)
        return comments

    def optimize(self, relation: Relation) -> list[str]:
        return self._statements.optimize(relation)

    def snapshot_time(self, now: str) -> str:
        return self._statements.snapshot_time.format(now=now.strip())

    def snapshot_hash(self, arguments: Sequence[str]) -> str:
        text = self._statements.hash_text_type
        return "md5(" + " || '|' || ".join(f"coalesce(cast({each} as {text}), '')" for each in arguments) + ")"

    def snapshot_columns(self) -> Mapping[str, str]:
        return snapshot_for(self._context).column_names

    def timestamp_strategy(self, old: str, new: str) -> Strategy:
        return snapshot_for(self._context).timestamp_strategy(old, new)

    def check_strategy(self, old: str, new: str, target_exists: bool) -> Strategy:
        context, statements = self._context, self._statements
        columns = statements.config.get("check_cols")
        if columns != "all" and not (isinstance(columns, list) and columns):
            raise CompilationError("A snapshot with the check strategy needs `check_cols`: 'all', or a list.")
        checked: list[str] = []
        existing: list[str] = []
        if target_exists and statements.model.relation:
            listed = "*" if columns == "all" else ", ".join(columns)
            query = f"select {listed} from (\n{context.resolve('compiled_code')}\n) as checked"
            with if_readable(context.session):
                checked = [field.name for field in fields_of(context.session, query)]
                existing = [field.name for field in fields_of(context.session, statements.model.relation)]
        return snapshot_for(context).check_strategy(old, new, checked, existing)
