"""The statements of the incremental strategies, which bring new rows into a table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rpc_server.adapters.statements.capabilities import Capabilities
from rpc_server.adapters.statements.model import Increment, JoinSide, Model, as_list
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.core import AdapterCore
    from rpc_server.adapters.relation import Relation
    from rpc_server.adapters.session import Session

# The names that dbt gives the two sides of a merge. Users' predicates refer to them.
SOURCE, DEST = "DBT_INTERNAL_SOURCE", "DBT_INTERNAL_DEST"


class Strategies(Capabilities):
    """The part of `Statements` that changes rows: each strategy, and how it matches keys."""

    def __init__(self, adapter: AdapterCore, model: Model | None = None) -> None:
        self.adapter = adapter
        self.model = model or Model()
        self.config = self.model.config

    def insert_select(self, relation: Relation, columns: str, source: str) -> str:
        """Copy the listed columns from `source`, which is a relation or a query in brackets with an alias."""
        return f"insert into {relation} ({columns})\nselect {columns} from {source}"

    def equals(self, left: str, right: str) -> str:
        """Return whether two keys match. A project flag of dbt's makes a null match a null."""
        nulls_match = self.model.flags.get("enable_truthy_nulls_equals_macro")
        return f"{left} {'is not distinct from' if nulls_match else '='} {right}"

    def keys_match(
        self, keys: Sequence[str], left: JoinSide, right: JoinSide, nullable: Sequence[str] | None = None
    ) -> list[str]:
        """Return the conditions on which two rows have the same key.

        A null in a composite key matches a null. As in dbt, a key that is null as a whole matches nothing.
        """
        if len(keys) == 1:
            return [self.equals(f"{left.alias}.{keys[0]}", f"{right.alias}.{keys[0]}")]
        nullable = keys if nullable is None else nullable
        conditions = [
            self.same_or_both_null(key, left, right) if key in nullable else f"{left.alias}.{key} = {right.alias}.{key}"
            for key in keys
        ]
        if set(keys) <= set(nullable):
            conditions.append(" or ".join(f"{left.alias}.{key} is not null" for key in keys))
        return conditions

    def same_or_both_null(self, column: str, left: JoinSide, right: JoinSide) -> str:
        """Return a null-safe comparison on which the engine can still join by hashing."""
        return f"{left.alias}.{column} is not distinct from {right.alias}.{column}"

    def nullable_keys(self, session: Session, new: Increment) -> Sequence[str] | None:
        """Return the parts of the key that are null in some new row, if the engine joins faster for knowing them."""
        return None

    def names(self, columns: Iterable[str], prefix: str = "") -> str:
        return ", ".join(prefix + self.adapter.quote(column) for column in columns)

    def check_strategy(self, strategy: str) -> None:
        """Refuse configs that the strategy cannot work with."""
        if self.config.get("merge_update_columns") and self.config.get("merge_exclude_columns"):
            raise CompilationError("Set either `merge_update_columns` or `merge_exclude_columns`, not both.")

    def apply_strategy(self, strategy: str, new: Increment) -> list[str]:
        if strategy not in self.strategies:
            raise CompilationError(f"The incremental strategy '{strategy}' is not supported on {self.adapter.type}.")
        return getattr(self, strategy.replace("+", "_"))(new)

    def append(self, new: Increment) -> list[str]:
        return [self.insert_select(new.target, self.names(new.columns), str(new.source))]

    def delete_insert(self, new: Increment) -> list[str]:
        return [self.delete_matching(new), *self.append(new)] if new.unique_key else self.append(new)

    def delete_matching(self, new: Increment) -> str:
        matched = self.has_new_key(new, DEST)
        return f"delete from {new.target} as {DEST}\nwhere {all_of([matched, *new.predicates])}"

    def has_new_key(self, new: Increment, alias: object) -> str:
        """Return a condition that is true of the target's rows whose key is among the new rows."""
        if len(new.unique_key) == 1:
            return f"({new.unique_key[0]}) in (select {new.unique_key[0]} from {new.source} as {SOURCE})"
        sides = JoinSide(new.source, SOURCE), JoinSide(new.target, alias)
        matched = all_of(self.keys_match(new.unique_key, *sides, new.nullable_keys))
        return f"exists (select 1 from {new.source} as {SOURCE} where {matched})"

    def merge(self, new: Increment) -> list[str]:
        """Return a `merge` that updates the rows with a matching key and inserts the rest."""
        sides = JoinSide(new.source, SOURCE), JoinSide(new.target, DEST)
        keys = self.keys_match(new.unique_key, *sides, new.nullable_keys) if new.unique_key else ["false"]
        if len(new.unique_key) == 1:
            columns = (f"{side.alias}.{new.unique_key[0]}" for side in sides)
            keys = as_list(self.model.own_macro("get_merge_unique_key_match", *columns)) or keys
        lines = [f"merge into {new.target} as {DEST}", f"using {new.source} as {SOURCE}"]
        lines.append(f"on {all_of([*new.predicates, *keys])}")
        to_update, to_insert = ("".join(f" and ({each})" for each in side) for side in self.merge_conditions())
        if new.unique_key and (assignments := self.assignments(new)):
            lines.append(f"when matched{to_update} then update set {', '.join(assignments)}")
        lines.append(f"when not matched{to_insert} then {self.merge_insert(new.columns)}")
        return ["\n".join(lines)]

    def merge_insert(self, columns: Sequence[str]) -> str:
        return f"insert ({self.names(columns)}) values ({self.names(columns, f'{SOURCE}.')})"

    def merge_conditions(self) -> tuple[list[str], list[str]]:
        """Return what else must be true for a merge to update a row, and to insert one."""
        return [], []

    def assignments(self, new: Increment) -> list[str]:
        return [f"{column} = {SOURCE}.{column}" for column in self.updated(new)]

    def updated(self, new: Increment) -> list[str]:
        """Return the columns that a merge updates, ready to put in SQL."""
        only, excluded = self.config.get("merge_update_columns"), self.config.get("merge_exclude_columns")
        columns = [self.adapter.Column(name, "") for name in new.columns]
        if (chosen := self.model.own_macro("get_merge_update_columns", only, excluded, columns)) is not None:
            return list(chosen)
        left_out = {name.lower() for name in as_list(excluded)}
        return as_list(only) or [self.adapter.quote(name) for name in new.columns if name.lower() not in left_out]

    def microbatch(self, new: Increment) -> list[str]:
        window = self.batch_window(new)
        insert = self.insert_select(new.target, self.names(new.columns), f"{new.source} where {window}")
        return [f"delete from {new.target} where {all_of([window, *new.predicates])}", insert]

    def batch_window(self, new: Increment) -> str:
        assert new.batch is not None
        column, (start, end) = self.config["event_time"], map(new.target.event_time_bound.format, new.batch)
        return f"{column} >= {start} and {column} < {end}"


def all_of(conditions: Iterable[str]) -> str:
    return " and ".join(f"({condition})" for condition in conditions)
