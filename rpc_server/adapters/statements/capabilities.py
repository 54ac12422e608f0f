"""The facts about an engine that the shared lifecycles go by."""

from collections.abc import Mapping
from typing import ClassVar


class Capabilities:
    """What an engine can build, and how. Its subclass of `Statements` sets those that differ."""

    # Whether a swap moves the old relation to a backup. If not, it drops it, inside the transaction.
    swaps_by_backup: ClassVar[bool] = True
    # Whether constraints are part of `create table`. If not, `add_constraints` adds them.
    inline_constraints: ClassVar[bool] = True
    # The types of constraint that the engine lacks. They are left out, with a warning.
    missing_constraints: ClassVar[tuple[str, ...]] = ()
    # Whether an incremental model's new table is declared, constrained and configured before it is loaded.
    declares_before_loading: ClassVar[bool] = False
    # Whether a seed's table is emptied and filled again, since replacing it could drop what depends on it.
    refills_seeds: ClassVar[bool] = False
    # Whether `create or replace` is one atomic step that keeps what is attached to a relation, such as its history
    # and masks. It is then used wherever `can_replace` allows, and by the macros create_table_as and create_view_as.
    replaces_atomically: ClassVar[bool] = False
    # Whether `clone` copies a table without its data. If not, a clone is a view of the original.
    clones_tables: ClassVar[bool] = False
    # The user-defined functions that can be built: each a `type` and a language, such as ("scalar", "sql").
    function_kinds: ClassVar[tuple[tuple[str, str], ...]] = ()
    # Whether `sql_header` is sent with each statement that holds the model's query, since nothing outlasts one.
    header_in_each_statement: ClassVar[bool] = False
    # Whether a view may take the place of a table without a full refresh.
    views_replace_tables: ClassVar[bool] = True
    has_grants: ClassVar[bool] = True
    # Whether a relation that replaces another may come with the old one's grants.
    inherits_grants: ClassVar[bool] = True
    # Whether dbt's adapter has a macro `optimize`. Elsewhere, a project's macro of that name is its own affair.
    has_optimize: ClassVar[bool] = False
    languages: ClassVar[tuple[str, ...]] = ("sql",)
    materializations: ClassVar[tuple[str, ...]] = ("table", "view", "incremental", "seed", "snapshot")
    # Each is a method that takes an `Increment`, with `_` in place of `+`.
    strategies: ClassVar[tuple[str, ...]] = ("append", "merge", "delete+insert", "microbatch")
    default_strategy: ClassVar[str] = "delete+insert"
    # Configs that dbt's adapter for this engine acts on, and that are not built here.
    refused_configs: ClassVar[tuple[str, ...]] = ()
    # Macros inside that adapter's own materializations, which a project could override to no effect here.
    refused_overrides: ClassVar[frozenset[str]] = frozenset()
    # Configs that dbt's adapter passes over too, with a warning.
    idle_configs: ClassVar[tuple[str, ...]] = ()
    # A macro that dbt's adapter calls before each node to set its session up, and that a project may override.
    session_macro: ClassVar[str | None] = None
    staging_suffix: ClassVar[str] = "__dbt_tmp"
    seed_types: ClassVar[Mapping[str, str]] = {
        "integer": "integer",
        "bigint": "bigint",
        "float": "float8",
        "boolean": "boolean",
        "date": "date",
        "timestamp": "timestamp without time zone",
        "text": "text",
    }
    # The type of whole numbers that `bigint` cannot hold. `{}` stands for their digits.
    wide_integer_type: ClassVar[str] = "decimal({},0)"
    max_decimal_digits: ClassVar[int] = 38
    # `{now}` stands for the macro current_timestamp.
    snapshot_time: ClassVar[str] = "{now}::timestamp"
    # What values are cast to for a snapshot's row id.
    hash_text_type: ClassVar[str] = "varchar"
    # The values of a snapshot's `dbt_is_deleted`, for a live row and for a deleted one.
    deleted_flags: ClassVar[tuple[str, str]] = ("'False'", "'True'")
