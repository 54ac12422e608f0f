"""What the built-in macros of snapshots call. They use the same queries as the snapshot lifecycle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from rpc_server.adapters import Relation
from rpc_server.adapters.recording import if_readable
from rpc_server.adapters.statements.columns import fields_of
from rpc_server.adapters.statements.snapshots import Snapshot, Strategy, key_columns, snapshot_merge
from rpc_server.adapters.statements.strategies import DEST, all_of
from rpc_server.context.materializing import statements_for
from rpc_server.context.node import NodeContext
from rpc_server.errors import CompilationError


def snapshot_for(context: NodeContext) -> Snapshot:
    def hash_of(arguments: list[str]) -> str:
        return str(context.call_macro("snapshot_hash_arguments", arguments))

    return Snapshot(statements_for(context), str(context.call_macro("snapshot_get_time")), hash_of)


class TemplateSnapshots:
    """The name `snapshot_statements` in templates."""

    def __init__(self, context: NodeContext) -> None:
        self._context = context

    @property
    def _snapshot(self) -> Snapshot:
        return snapshot_for(self._context)

    def time(self, now: str) -> str:
        return self._context.adapter.statements.snapshot_time.format(now=now.strip())

    def hash(self, arguments: Sequence[str]) -> str:
        text = self._context.adapter.statements.hash_text_type
        return "md5(" + " || '|' || ".join(f"coalesce(cast({each} as {text}), '')" for each in arguments) + ")"

    def column_names(self) -> Mapping[str, str]:
        return self._snapshot.column_names

    def strategy_macro(self, strategy: object) -> Any:
        """Return the macro of a snapshot strategy.

        Strategies are macros, as in dbt, so that a project can add its own and build on ours.
        """
        package, dot, name = str(strategy).rpartition(".")
        wanted = f"{package}{dot}snapshot_{name}_strategy"
        if (macro := self._context.find_macro(wanted)) is None:
            raise CompilationError(
                f"The snapshot strategy '{strategy}' is not timestamp or check, "
                f"and the project has no macro '{wanted}'."
            )
        return self._context.bind(macro)

    def timestamp_strategy(self, old: str, new: str) -> Strategy:
        return self._snapshot.timestamp_strategy(old, new)

    def check_strategy(self, old: str, new: str, has_new_column: bool, checked: Sequence[str]) -> Strategy:
        return self._snapshot.check_strategy(old, new, [] if has_new_column else checked)

    def checked_columns(self, target_exists: bool, columns: Any) -> tuple[bool, list[str]]:
        """Return whether a checked column is new to the table, and the quoted names of those that it has."""
        context, dialect = self._context, self._context.adapter.dialect
        if columns != "all" and not (isinstance(columns, list) and columns):
            raise CompilationError("A snapshot with the check strategy needs `check_cols`: 'all', or a list.")
        checked: list[str] = []
        stored: set[str] = set()
        if target_exists:
            listed = "*" if columns == "all" else ", ".join(columns)
            query = f"select {listed} from (\n{context.resolve('compiled_code')}\n) as checked"
            with if_readable(context.session):
                checked = [field.name for field in fields_of(context.session, query)]
                stored = {dialect.column_key(name) for name, _ in fields_of(context.session, context.resolve("this"))}
        kept = [dialect.quote(name) for name in checked if dialect.column_key(name) in stored]
        return len(kept) < len(checked), kept

    def first_rows(self, strategy: Strategy, sql: str) -> str:
        return self._snapshot.first_rows(strategy, sql)

    def changes(self, strategy: Strategy, sql: str, table: Relation) -> str:
        session = self._context.session
        names = [field.name for field in fields_of(session, sql)]
        return self._snapshot.changes(strategy, sql, table, names, fields_of(session, table))

    def merge(self, table: Relation, changes: Relation, quoted_columns: Sequence[str]) -> str:
        snapshot, mark = self._snapshot, self._context.adapter.Relation.quote_character
        columns = [name.removeprefix(mark).removesuffix(mark).replace(mark * 2, mark) for name in quoted_columns]
        history = snapshot.scd_id, snapshot.valid_to, snapshot.is_open(DEST)
        return ";\n".join(snapshot_merge(statements_for(self._context), table, changes, columns, *history))

    def key_columns(self, unique_key: Any) -> Mapping[str, str]:
        return key_columns(unique_key)

    def same_key(self, unique_key: Any, left: str, right: str) -> str:
        """Return a condition that two rows share a key.

        The names may be aliases, so the engine's faster match, which reads the tables, is of no use.
        """
        names = key_columns(unique_key)
        comparison = "is not distinct from" if len(names) > 1 else "="
        matches = [f"{left}.{name} {comparison} {right}.{name}" for name in names]
        return all_of([*matches, " or ".join(f"{left}.{name} is not null" for name in names)])

    # Members of dbt's `adapter`.

    def get_hard_deletes_behavior(self, config: Any) -> str:
        return self._snapshot.hard_deletes()

    def valid_snapshot_target(self, relation: Relation, column_names: Any = None, strategy: Any = None) -> None:
        self._snapshot.check_table(relation, fields_of(self._context.session, relation), strategy or {})

    assert_valid_snapshot_target_given_strategy = valid_snapshot_target
