"""The queries of a snapshot. They give the same rows and ids as dbt's, so either tool continues the other's history."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.column import SNAPSHOT_META_COLUMNS
from rpc_server.adapters.statements.model import ColumnDefinition, JoinSide, as_list
from rpc_server.adapters.statements.strategies import DEST, SOURCE, all_of
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation
    from rpc_server.adapters.statements.base import Statements

# The names under which a strategy's `row_changed` sees the current version and the new row.
OLD, NEW = "snapshotted_data", "source_data"
_CLOSED = "closed_versions"

Strategy = Mapping[str, Any]


class Snapshot:
    """Makes one snapshot's queries. `now` and `hash_of` come from macros, which a project may override."""

    def __init__(self, statements: Statements, now: str, hash_of: Callable[[list[str]], str]) -> None:
        self._statements = statements
        self._config = statements.config
        self._now = now
        self._live, self._deleted = statements.deleted_flags
        self._hash = hash_of
        renamed = self._config.get("snapshot_meta_column_names") or {}
        self.column_names = {name: renamed.get(name) or name for name in SNAPSHOT_META_COLUMNS}
        self.scd_id, self.updated_at, self.valid_from, self.valid_to, self.is_deleted = self.column_names.values()
        self._current = self._config.get("dbt_valid_to_current")

    # Strategies, in the form that dbt's strategy macros return.

    def timestamp_strategy(self, old: str, new: str) -> Strategy:
        if not (updated_at := self._config.get("updated_at")):
            raise CompilationError("A snapshot with the timestamp strategy needs the config `updated_at`.")
        began, at = f"{old}.{self.valid_from}", f"{new}.{updated_at}"
        if self.hard_deletes() == "ignore":
            return self._strategy(updated_at, f"({began} < {at})")
        # The version of a restored row begins later than the row's own time, which `dbt_updated_at` keeps.
        return self._strategy(updated_at, f"({began} < {at} or ({old}.{self.updated_at} < {at} and {at} < {began}))")

    def check_strategy(self, old: str, new: str, checked: Sequence[str]) -> Strategy:
        """Return the strategy that compares columns.

        `checked` holds quoted names. With none, as when a checked column is new, every row counts as changed.
        """
        differs = " or ".join(f"({old}.{name} is distinct from {new}.{name})" for name in checked) or "true"
        return self._strategy(self._config.get("updated_at") or self._now, f"({differs})")

    def _strategy(self, updated_at: str, row_changed: str) -> Strategy:
        if not (key := self._config.get("unique_key")):
            raise CompilationError("A snapshot needs the config `unique_key`.")
        hard_deletes = self.hard_deletes()
        return {
            "unique_key": key,
            "updated_at": updated_at,
            "row_changed": row_changed,
            "scd_id": self._hash([*as_list(key), updated_at]),
            "hard_deletes": hard_deletes,
            "invalidate_hard_deletes": hard_deletes == "invalidate",
        }

    def hard_deletes(self) -> str:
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

    def check_table(self, table: object, history: Sequence[ColumnDefinition], strategy: Strategy) -> None:
        """Raise unless the table has the columns that a snapshot with these configs keeps."""
        stored = {name.lower() for name, _ in history}
        if missing := [name for name in self.meta_columns(strategy) if name.strip('"`').lower() not in stored]:
            raise CompilationError(
                f"{table} is not a snapshot table with these configs: it lacks the columns {', '.join(missing)}. "
                "Add or rename them, or correct `snapshot_meta_column_names` and `hard_deletes`."
            )

    def is_open(self, table: str) -> str:
        """Return a condition that is true of the current versions."""
        unset = f"{table}.{self.valid_to} is null"
        return f"({table}.{self.valid_to} = {self._current} or {unset})" if self._current else unset

    def first_rows(self, strategy: Strategy, sql: str) -> str:
        meta = self._opening(strategy["scd_id"], strategy["updated_at"], strategy["updated_at"])
        return f"select *, {self._named(strategy, meta)}\nfrom (\n{sql}\n) as snapshot_query"

    def changes(
        self, strategy: Strategy, sql: str, table: object, columns: Sequence[str], history: Sequence[ColumnDefinition]
    ) -> str:
        """Return a query with a row for each version to add ('insert') or to close ('update', 'delete').

        `columns` are those of the query `sql`, and `history` holds those of `table`.
        """
        unique_key, own_macro = strategy["unique_key"], self._statements.model.own_macro
        keys = key_columns(unique_key)
        key_fields = own_macro("unique_key_fields", unique_key) or ", ".join(f"{k} as {n}" for n, k in keys.items())
        deletes, is_open = _deletes(strategy), self.is_open("history")
        was_deleted = "false"
        if deletes == "new_record":
            was_deleted = f"coalesce({OLD}.{self.is_deleted} = {self._deleted}, false)"
        changed = f"{strategy['row_changed']} or {was_deleted}"
        same_key = self._same_key(strategy, list(keys), OLD)
        ctes = {
            "snapshot_query": f"\n{sql}\n",
            OLD: f"select *, {key_fields}, {self._rank(strategy)} as dbt_rank from {table} as history where {is_open}",
            NEW: f"select *, {key_fields}, {strategy['updated_at']} as dbt_version_time, "
            f"{strategy['scd_id']} as dbt_version_id from snapshot_query",
        }

        dialect = self._statements.adapter.dialect
        fold = dialect.column_key
        stored = {fold(name) for name, _ in history}

        def is_absent(side: str) -> str:
            all_null = " and ".join(f"{side}.{name} is null" for name in keys)
            return f"({own_macro('unique_key_is_null', unique_key, side) or all_null})"

        def select(change: str, side: str, meta: Sequence[str], source: str) -> str:
            # A column that the table has yet to gain is null, as is all of NEW where OLD is asked for.
            values = ", ".join(f"{side if fold(name) in stored else NEW}.{dialect.quote(name)}" for name in columns)
            return f"select '{change}' as dbt_change_type, {values}, {self._named(strategy, meta)}\nfrom {source}"

        updated_at, scd_id = f"{NEW}.dbt_version_time", f"{NEW}.dbt_version_id"
        begins, ends, earlier, deletions = updated_at, updated_at, "", []
        if deletes != "ignore":
            # Deletions are dated by the clock, and a row may come back with the time that it had before.
            # Its version then begins by the clock too, with an id of its own.
            time_type = next(type_ for name, type_ in history if name.lower() == self.valid_from.strip('"`').lower())
            now, began = f"cast({self._now} as {time_type})", f"{OLD}.{self.valid_from}"
            ctes[_CLOSED] = (
                f"select {', '.join(keys)}, max({self.valid_to}) as dbt_last_end, count(*) as dbt_versions\n"
                f"from (select {self.valid_to}, {key_fields} from {table} as history where not ({is_open})) as closed "
                f"group by {', '.join(keys)}"
            )
            earlier = f"\nleft join {_CLOSED} on {self._same_key(strategy, list(keys), _CLOSED)}"
            floor = f"coalesce({began}, {_CLOSED}.dbt_last_end)"
            own_id = self._hash([scd_id, self._now, f"{_CLOSED}.dbt_versions"])
            scd_id = f"case when {updated_at} <= {floor} then {own_id} else {scd_id} end"
            begins, ends = (
                f"case when {updated_at} <= {since} then greatest({now}, {since}) else {updated_at} end"
                for since in (floor, began)
            )
            deleted_at = f"greatest({now}, {began})"
            gone = f"{OLD} left join {NEW} on {same_key}\nwhere {is_absent(NEW)} and not ({was_deleted})"
            deletions.append(select("delete", NEW, self._closing(deleted_at), gone))
            if deletes == "new_record":
                record_id = self._hash([f"{OLD}.{self.scd_id}", self._now])
                record = [record_id, deleted_at, deleted_at, f"{OLD}.{self.valid_to}", self._deleted]
                deletions.append(select("insert", OLD, record, f"{gone} and {OLD}.dbt_rank = 1"))
        new_or_changed = f"{is_absent(OLD)} or ({OLD}.dbt_rank = 1 and ({changed}))"
        parts = [
            select(
                "insert",
                NEW,
                self._opening(scd_id, updated_at, begins),
                f"{NEW} left join {OLD} on {same_key}{earlier}\nwhere {new_or_changed}",
            ),
            select("update", NEW, self._closing(ends), f"{NEW} join {OLD} on {same_key}\nwhere {changed}"),
            *(deletions if strategy.get("sees_all_rows", True) else ()),
        ]
        definitions = ",\n".join(f"{name} as ({query})" for name, query in ctes.items())
        return f"with {definitions}\n" + "\nunion all\n".join(parts)

    def _same_key(self, strategy: Strategy, names: Sequence[str], stored: str) -> str:
        if own := self._statements.model.own_macro("unique_key_join_on", strategy["unique_key"], stored, NEW):
            return str(own)
        if not isinstance(strategy["unique_key"], list):
            return f"{stored}.{names[0]} = {NEW}.{names[0]}"
        return all_of(self._statements.keys_match(names, JoinSide(stored, stored), JoinSide(NEW, NEW)))

    def _rank(self, strategy: Strategy) -> str:
        """Return an expression that is 1 for the open version which a new row continues.

        dbt opens another version on each run for a composite key with a null in it, so such a key may have many.
        """
        if len(keys := as_list(strategy["unique_key"])) == 1:
            return "1"
        order = f"{self.valid_from} desc"
        if _deletes(strategy) == "new_record":
            order = f"case when {self.is_deleted} = {self._deleted} then 1 else 0 end, {order}"
        has_null, has_value = (" or ".join(f"({key}) is {test}" for key in keys) for test in ("null", "not null"))
        rank = f"row_number() over (partition by {', '.join(keys)} order by {order})"
        return f"case when ({has_null}) and ({has_value}) then {rank} else 1 end"

    def _opening(self, scd_id: str, updated_at: str, at: str) -> list[str]:
        # nullif gives a null of the same type as the version's time.
        return [scd_id, updated_at, at, f"coalesce(nullif({at}, {at}), {self._current or 'null'})", self._live]

    def _closing(self, at: str) -> list[str]:
        return [f"{OLD}.{self.scd_id}", at, at, at, self._live]

    def _named(self, strategy: Strategy, values: Sequence[str]) -> str:
        return ", ".join(f"{v} as {name}" for v, name in zip(values, self.meta_columns(strategy), strict=False))


def snapshot_merge(
    statements: Statements,
    target: Relation,
    changes: Relation,
    columns: Sequence[str],
    scd_id: str,
    valid_to: str,
    is_open: str,
) -> list[str]:
    """Close the versions that `changes` ends, and add the ones that it starts.

    Its `dbt_change_type` is 'insert', 'update' or 'delete'. `is_open` is true of DEST's current versions.
    """
    if not statements.adapter.supports_transactions:  # It takes one statement, then, to change all or nothing.
        return [
            f"merge into {target} as {DEST}\nusing {changes} as {SOURCE}\non {SOURCE}.{scd_id} = {DEST}.{scd_id}\n"
            f"when matched and {is_open} and {SOURCE}.dbt_change_type <> 'insert' "
            f"then update set {valid_to} = {SOURCE}.{valid_to}\n"
            f"when not matched and {SOURCE}.dbt_change_type = 'insert' then {statements.merge_insert(columns)}"
        ]
    return [
        f"update {target} as {DEST} set {valid_to} = {SOURCE}.{valid_to}\nfrom {changes} as {SOURCE}\n"
        f"where {SOURCE}.{scd_id} = {DEST}.{scd_id} and {SOURCE}.dbt_change_type <> 'insert' and {is_open}",
        statements.insert_select(target, statements.names(columns), f"{changes} where dbt_change_type = 'insert'"),
    ]


def key_columns(unique_key: Any) -> dict[str, str]:
    """Return the parts of a key, by the names that dbt gives them in the query of changes."""
    if not isinstance(unique_key, list):
        return {"dbt_unique_key": unique_key}
    return {f"dbt_unique_key_{number}": key for number, key in enumerate(unique_key, 1)}


def _deletes(strategy: Strategy) -> str:
    return strategy.get("hard_deletes") or ("invalidate" if strategy.get("invalidate_hard_deletes") else "ignore")
