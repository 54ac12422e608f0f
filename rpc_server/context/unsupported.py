"""The names of dbt that templates cannot call here. They are defined, so that calling one says why it fails."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from rpc_server.errors import CompilationError

_INSIDE = "it is a step inside dbt's {}, which are Python here and not macros"
_REASONS = {
    "this server does not build user-defined functions": "function",
    "a server has no terminal to stop in": "debug",
    "use adapter.dispatch": "adapter_macro",
    "the `external` materialization is not built here": "external_location write_to_file render_write_options",
    _INSIDE.format("seeds"): "load_agate_table create_csv_table reset_csv_table load_csv_rows get_batch_size",
    "templates cannot send bound values": "get_binding_char",
    _INSIDE.format("Python models"): "submit_python_job py_write_table py_script_postfix resolve_model_name",
    _INSIDE.format("snapshots"): (
        "strategy_dispatch build_snapshot_table build_snapshot_staging_table snapshot_staging_table snapshot_merge_sql "
        "post_snapshot create_columns snapshot_check_all_get_existing_columns check_time_data_types "
        "get_dbt_valid_to_current unique_key_fields unique_key_join_on unique_key_is_null unique_key_is_not_null"
    ),
    _INSIDE.format("incremental models"): (
        "check_for_schema_changes sync_column_schemas diff_column_data_types get_insert_overwrite_merge_sql"
    ),
    _INSIDE.format("materializations"): (
        "create_or_replace_view handle_existing_table get_replace_sql "
        "get_replace_table_sql get_replace_view_sql get_create_backup_sql get_drop_backup_sql "
        "get_create_intermediate_sql get_rename_intermediate_sql get_show_indexes_sql get_drop_index_sql"
    ),
    _INSIDE.format("materialized views"): (
        "get_create_materialized_view_as_sql get_alter_materialized_view_as_sql get_replace_materialized_view_sql "
        "refresh_materialized_view get_materialized_view_configuration_changes"
    ),
    _INSIDE.format("unit tests"): "get_fixture_sql get_expected_sql get_unit_test_sql",
    "call apply_grants": "get_grant_sql get_revoke_sql get_show_grant_sql get_dcl_statement_list call_dcl_statements",
    "call persist_docs": "alter_relation_comment alter_column_comment",
    "call create_table_as, which enforces the contract": (
        "get_table_columns_and_constraints table_columns_and_constraints assert_columns_equivalent get_select_subquery"
    ),
    "the catalog is read without macros": "get_catalog get_catalog_relations get_relation_last_modified",
}


def _refusal(name: str, reason: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise CompilationError(f"{name}() is not supported: {reason}.")

    return refuse


UNSUPPORTED: Mapping[str, Callable[..., NoReturn]] = {
    name: _refusal(name, reason) for reason, names in _REASONS.items() for name in names.split()
}
