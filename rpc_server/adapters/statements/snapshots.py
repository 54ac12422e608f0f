"""The queries of a snapshot. They give the same rows and ids as dbt's, so either tool continues the other's history."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.statements.model import as_list
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.statements.base import Statements

# The names under which a strategy's `row_changed` sees the current version and the new row.
OLD, NEW = "snapshotted_data", "source_data"
_META_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")

Strategy = Mapping[str, Any]


class Snapshot:
    """`now` and `hash_of` come from macros, which a project may override."""

    def __init__(self, statements: Statements, now: str, hash_of: Callable[[list[str]], str]) -> None:
        self._statements = statements
        self._config = statements.config
        self._now = now
        self._live, self._deleted = statements.deleted_flags
        self._hash = hash_of
        renamed = self._config.get("snapshot_meta_column_names") or {}
        self.column_names = {name: renamed.get(name) or name for name in _META_COLUMNS}
        self.scd_id, self.updated_at, self.valid_from, self.valid_to, self.is_deleted = self.column_names.values()
        self._current = self._config.get("dbt_valid_to_current")

    # Strategies, in the form that dbt's strategy macros return.

    def timestamp_strategy(self, old: str, new: str) -> Strategy:
        if not (updated_at := self._config.get("updated_at")):
            raise CompilationError("A snapshot with the timestamp strategy needs the config `updated_at`.")
        return self._strategy(updated_at, f"({old}.{self.valid_from} < {new}.{updated_at})")

    def check_strategy(self, old: str, new: str, checked: Sequence[str], existing: Sequence[str]) -> Strategy:
        """Every row counts as changed when a checked column is new."""
        fold = str if self._statements.adapter.dialect.case_sensitive_columns else str.lower
        differs = "true"
        if checked and set(map(fold, checked)) <= set(map(fold, existing)):
            names = map(self._statements.adapter.quote, checked)
            differs = " or ".join(f"({old}.{name} is distinct from {new}.{name})" for name in names)
        return self._strategy(self._config.get("updated_at") or self._now, f"({differs})")

    def _strategy(self, updated_at: str, row_changed: str) -> Strategy:
        if not (key := self._config.get("unique_key")):
            raise CompilationError("A snapshot needs the config `unique_key`.")
        hard_deletes = self._hard_deletes()
        return {
            "unique_key": key,
            "updated_at": updated_at,
            "row_changed": row_changed,
            "scd_id": self._hash([*as_list(key), updated_at]),
            "hard_deletes": hard_deletes,
            "invalidate_hard_deletes": hard_deletes == "invalidate",
        }

    def _hard_deletes(self) -> str:
        mode, invalidate = self._config.get("hard_deletes"), self._config.get("invalidate_hard_deletes")
        if mode is not None and invalidate is not None:
            raise CompilationError("Set either `hard_deletes` or `invalidate_hard_deletes`, not both.")
        if mode not in (None, "ignore", "invalidate", "new_record"):
            raise CompilationError(f"`hard_deletes` is ignore, invalidate or new_record, not '{mode}'.")
        return "invalidate" if invalidate else mode or "ignore"

    # Queries

    def meta_columns(self, strategy: Strategy) -> list[str]:
        names = list(self.column_names.values())
        return names if _deletes(strategy) == "new_record" else names[:-1]

    def is_open(self, table: str) -> str:
        """True of the versions that are current."""
        unset = f"{table}.{self.valid_to} is null"
        return f"({table}.{self.valid_to} = {self._current} or {unset})" if self._current else unset

    def first_rows(self, strategy: Strategy, sql: str) -> str:
        meta = self._opening(strategy["scd_id"], strategy["updated_at"])
        return f"select *, {self._named(strategy, meta)}\nfrom (\n{sql}\n) as snapshot_query"

    def changes(self, strategy: Strategy, sql: str, table: object, columns: Sequence[str]) -> str:
        """A row for each version to add ('insert') or to close ('update', 'delete'). `table` has all of `columns`."""
        keys = {f"dbt_unique_key_{n}": key for n, key in enumerate(as_list(strategy["unique_key"]), 1)}
        key_columns = ", ".join(f"{key} as {name}" for name, key in keys.items())
        equals = self._statements.equals if isinstance(strategy["unique_key"], list) else "{} = {}".format
        same_key = " and ".join(equals(f"{OLD}.{name}", f"{NEW}.{name}") for name in keys)
        records, at, now = _deletes(strategy) == "new_record", f"{NEW}.dbt_version_time", self._now
        was_deleted = f"coalesce({OLD}.{self.is_deleted} = {self._deleted}, false)" if records else "false"
        changed = f"{strategy['row_changed']} or {was_deleted}"
        gone = f"{OLD} left join {NEW} on {same_key}\nwhere {NEW}.dbt_unique_key_1 is null and not ({was_deleted})"

        def select(change: str, side: str, meta: Sequence[str], source: str) -> str:
            values = self._statements.names(columns, f"{side}.")
            return f"select '{change}' as dbt_change_type, {values}, {self._named(strategy, meta)}\nfrom {source}"

        parts = [
            select(
                "insert",
                NEW,
                self._opening(f"{NEW}.dbt_version_id", at),
                f"{NEW} left join {OLD} on {same_key}\nwhere {OLD}.dbt_unique_key_1 is null or {changed}",
            ),
            select("update", NEW, self._closing(at), f"{NEW} join {OLD} on {same_key}\nwhere {changed}"),
        ]
        if _deletes(strategy) != "ignore":
            parts.append(select("delete", NEW, self._closing(now), gone))
        if records:
            tombstone = [self._hash([f"{OLD}.{self.scd_id}", now]), now, now, f"{OLD}.{self.valid_to}", self._deleted]
            parts.append(select("insert", OLD, tombstone, gone))
        return (
            f"with snapshot_query as (\n{sql}\n),\n"
            f"{OLD} as (select *, {key_columns} from {table} as history where {self.is_open('history')}),\n"
            f"{NEW} as (select *, {key_columns}, {strategy['updated_at']} as dbt_version_time, "
            f"{strategy['scd_id']} as dbt_version_id from snapshot_query)\n" + "\nunion all\n".join(parts)
        )

    def _opening(self, scd_id: str, at: str) -> list[str]:
        # nullif gives a null of the same type as the version's time.
        return [scd_id, at, at, f"coalesce(nullif({at}, {at}), {self._current or 'null'})", self._live]

    def _closing(self, at: str) -> list[str]:
        return [f"{OLD}.{self.scd_id}", at, at, at, self._live]

    def _named(self, strategy: Strategy, values: Sequence[str]) -> str:
        return ", ".join(f"{v} as {name}" for v, name in zip(values, self.meta_columns(strategy), strict=False))


def _deletes(strategy: Strategy) -> str:
    return strategy.get("hard_deletes") or ("invalidate" if strategy.get("invalidate_hard_deletes") else "ignore")
