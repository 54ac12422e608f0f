"""Incremental strategies. Each writes with one statement, so a failure leaves the table as it was."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from rpc_server.adapters.databricks.layout import is_on
from rpc_server.adapters.databricks.relation import DatabricksRelation, fold
from rpc_server.adapters.statements import Increment, as_list
from rpc_server.adapters.statements.strategies import DEST, SOURCE, all_of
from rpc_server.errors import CompilationError

#: The file formats that each strategy needs, where it needs any.
FORMATS = {
    "merge": ("delta", "hudi", "iceberg"),
    **dict.fromkeys(("replace_where", "microbatch", "delete+insert"), ("delta", "iceberg")),
}

_quote = DatabricksRelation.quoted


def merge(new: Increment, config: Mapping[str, Any]) -> str:
    """Return the `merge`, with the aliases, conditions and steps that the config asks for."""
    source, dest = config.get("source_alias") or SOURCE, config.get("target_alias") or DEST
    keys = [f"{source}.{key} <=> {dest}.{key}" for key in map(_quote, new.unique_key)] or ["false"]
    evolves = is_on(config.get("merge_with_schema_evolution"))
    whole_rows = evolves or (config.get("on_schema_change") or "ignore") == "ignore"
    lines = [
        f"merge {'with schema evolution ' if evolves else ''}into {new.target} as {dest}",
        f"using {new.source} as {source}",
        f"on {' and '.join([*(f'({each})' for each in new.predicates), *keys])}",
    ]
    if not is_on(config.get("skip_matched_step")):
        updated = _updated(new, config) or ([] if whole_rows else new.source_columns)
        assignments = ", ".join(f"{name} = {source}.{name}" for name in map(_quote, updated)) or "*"
        lines.append(_when("matched", config.get("matched_condition"), f"update set {assignments}"))
    if not is_on(config.get("skip_not_matched_step") or config.get("skip_non_matched_step")):
        inserted = "*" if whole_rows else _values(new.source_columns, source)
        lines.append(_when("not matched", config.get("not_matched_condition"), f"insert {inserted}"))
    if action := by_source_action(config):
        lines.append(_when("not matched by source", config.get("not_matched_by_source_condition"), action))
    return "\n".join(lines)


def by_source_action(config: Mapping[str, Any]) -> str:
    action = (config.get("not_matched_by_source_action") or "").strip()
    if action and action.lower() != "delete" and not action.lower().startswith("update"):
        raise CompilationError(f"`not_matched_by_source_action` is `delete` or `update set ...`, not `{action}`.")
    return action


def append(new: Increment) -> str:
    given = set(map(fold, new.source_columns))
    if given == set(map(fold, new.target_columns)):
        return f"insert into {new.target} by name\nselect * from {new.source}"
    shared = ", ".join(_quote(name) for name in new.target_columns if fold(name) in given)
    return f"insert into {new.target} ({shared})\nselect {shared} from {new.source}"


def overwrite(new: Increment) -> str:
    return f"insert overwrite table {new.target}\n{_rows(new)}"


def replace_where(new: Increment, conditions: Sequence[str], *, only: str | None = None) -> str:
    """Return what replaces the rows that meet `conditions`.

    The warehouse refuses a new row that is outside `conditions`. `only` keeps such rows out.
    """
    return f"insert into {new.target}\nreplace where {all_of(conditions)}\n{_rows(new, [only] if only else [])}"


def replace_on(new: Increment, keys: Sequence[str], conditions: Sequence[str] = ()) -> str:
    """Replace every row that shares its keys with a new one. `conditions` choose among the new rows."""
    return f"insert into table {new.target} as t\nreplace on ({_same(keys)})\n({_rows(new, conditions)}) as s"


def replace_by_merge(new: Increment, keys: Sequence[str], conditions: Sequence[str] = ()) -> str:
    """Return `replace_on` as a merge, for runtimes without it.

    A delete and then an insert would lose rows if the second failed.
    """
    rows, names = f"({_rows(new, conditions)}) as s", new.target_columns
    is_key = set(map(fold, keys))
    only_keys = ", ".join(name if fold(name) in is_key else f"null as {name}" for name in map(_quote, names))
    return (
        f"merge into {new.target} as t\n"
        f"using (select *, false as dbt_removes from {rows}\n"
        f"union all select distinct {only_keys}, true from {rows}) as s\n"
        f"on s.dbt_removes and {_same(keys)}\n"
        "when matched then delete\n"
        f"when not matched and not s.dbt_removes then insert {_values(names, 's')}"
    )


def _same(keys: Sequence[str]) -> str:
    return " and ".join(f"t.{key} <=> s.{key}" for key in keys)


def _rows(new: Increment, conditions: Sequence[str] = ()) -> str:
    """Return a query of the new rows in the order of the table's columns, for the statements that match columns by
    position.
    """
    given = set(map(fold, new.source_columns))
    listed = (_quote(name) if fold(name) in given else f"null as {_quote(name)}" for name in new.target_columns)
    return f"select {', '.join(listed)} from {new.source}" + (f" where {all_of(conditions)}" if conditions else "")


def _updated(new: Increment, config: Mapping[str, Any]) -> Sequence[str]:
    if excluded := set(map(fold, as_list(config.get("merge_exclude_columns")))):
        if not (kept := [name for name in new.columns if fold(name) not in excluded]):
            raise CompilationError("`merge_exclude_columns` leaves no column to update. Set `skip_matched_step`.")
        return kept
    return as_list(config.get("merge_update_columns"))


def _values(columns: Sequence[str], source: str) -> str:
    names = list(map(_quote, columns))
    return f"({', '.join(names)}) values ({', '.join(f'{source}.{name}' for name in names)})"


def _when(case: str, condition: str | None, action: str) -> str:
    return f"when {case}{f' and ({condition})' if condition else ''} then {action}"
