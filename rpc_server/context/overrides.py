"""Finds a project's own versions of the macros inside dbt's materializations.

The lifecycles are Python, and call such a macro only where the project has overridden it or a macro that it calls.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from rpc_server.context.namespace import BUILT_IN
from rpc_server.context.node import NodeContext
from rpc_server.context.nodes import Macro
from rpc_server.errors import CompilationError


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Each macro that a lifecycle calls in place of its own step, with the macros that its built-in version calls.
_STEPS: Mapping[str, frozenset[str]] = {
    step: _names(f"{step} {inner}")
    for step, inner in {
        "get_create_table_as_sql": "create_table_as",
        "get_create_view_as_sql": "create_view_as",
        "make_intermediate_relation": "",
        "make_backup_relation": "",
        "make_temp_relation": "",
        "rename_relation": "",
        "truncate_relation": "",
        "drop_relation": "get_drop_sql drop_table drop_view drop_materialized_view",
        "run_hooks": "",
        "create_indexes": "get_create_index_sql",
        "apply_grants": "get_grant_sql get_revoke_sql get_show_grant_sql get_dcl_statement_list call_dcl_statements "
        "support_multiple_grantees_per_dcl_statement",
        "get_show_grant_sql": "",
        "should_revoke": "copy_grants",
        "persist_docs": "alter_relation_comment alter_column_comment",
        "optimize": "",
        # Contracts
        "get_assert_columns_equivalent": "assert_columns_equivalent",
        "get_table_columns_and_constraints": "table_columns_and_constraints",
        "get_select_subquery": "get_column_names",
        # Incremental models
        "get_incremental_default_sql": "get_incremental_append_sql get_incremental_merge_sql get_merge_sql "
        "get_incremental_microbatch_sql get_incremental_delete_insert_sql get_delete_insert_merge_sql "
        "get_incremental_insert_overwrite_sql get_incremental_replace_where_sql get_insert_into_sql",
        "get_merge_update_columns": "",
        "get_merge_unique_key_match": "",
        "process_schema_changes": "check_for_schema_changes diff_columns diff_column_data_types sync_column_schemas "
        "alter_relation_add_remove_columns alter_column_type",
        "alter_column_type": "",
        # Seeds
        "load_csv_rows": "create_csv_table reset_csv_table",
        # Snapshots
        "build_snapshot_table": "",
        "build_snapshot_staging_table": "snapshot_staging_table",
        "snapshot_merge_sql": "",
        "create_columns": "",
        "post_snapshot": "",
        "unique_key_fields": "",
        "unique_key_join_on": "",
        "unique_key_is_null": "",
        # Materialized views and functions
        "get_create_materialized_view_as_sql": "",
        "get_alter_materialized_view_as_sql": "get_materialized_view_configuration_changes",
        "refresh_materialized_view": "",
        "get_replace_sql": "get_replace_materialized_view_sql get_create_intermediate_sql get_create_backup_sql "
        "get_rename_intermediate_sql get_drop_backup_sql",
        "scalar_function_sql": "",
    }.items()
}
# What dbt would call for a materialization or a language, and the built-in lifecycles have no place for.
_UNUSED = {
    "python": _names("py_write_table py_script_postfix py_script_comment resolve_model_name"),
    "snapshot": _names("get_dbt_valid_to_current"),
    "materialized_view": _names(
        "materialized_view_setup materialized_view_teardown materialized_view_get_build_sql "
        "materialized_view_execute_build_sql"
    ),
    "function": _names(
        "scalar_function_create_replace_signature_sql formatted_scalar_function_args_sql scalar_function_body_sql "
        "scalar_function_volatility_sql function_execute_build_sql"
    ),
}
_WATCHED = frozenset().union(*_STEPS.values(), *_UNUSED.values())


def overridden_steps(context: NodeContext) -> frozenset[str]:
    """Return the macros that lifecycles must call, because they lead to a macro of the project's."""
    own = _own_macros(context)
    return frozenset(step for step, names in _STEPS.items() if not names.isdisjoint(own)) if own else frozenset()


def refuse_unused(context: NodeContext, materialization: str, language: str) -> None:
    """Raise if the project overrides a macro that dbt would call here, and that has no place in our lifecycle."""
    if not (own := _own_macros(context)):
        return
    unused = context.adapter.statements.refused_overrides.union(
        *(_UNUSED.get(k, ()) for k in (materialization, language))
    )
    for name in sorted(unused.intersection(own)):
        macro = own[name]
        raise CompilationError(
            f"The macro '{macro.name}' overrides a part of dbt's {materialization} materialization that is not a "
            f"macro here, so it would have no effect. Remove it, or define the materialization in the project.",
            file=macro.original_file_path,
            line=macro.line,
        )


def _own_macros(context: NodeContext) -> dict[str, Macro]:
    """Return the watched names that would reach a macro of the project's, be it directly or through dispatch."""
    config, macros = context.project_config, context.environment.macros
    watched, variants = _spellings(context.adapter.dispatch_prefixes, context.adapter.statements.refused_overrides)
    found = {}
    for package in macros.search_path(context.resolver.package):
        found.update({name: package[name] for name in package.keys() & watched.keys()})
    for package_name in config.dispatch.get(BUILT_IN) or [config.root.name]:
        if package_name == BUILT_IN:
            break
        package = macros.packages.get(package_name, {})
        found.update({variants[name]: package[name] for name in package.keys() & variants.keys()})
    return found


@cache
def _spellings(prefixes: tuple[str, ...], refused: frozenset[str]) -> tuple[dict[str, None], dict[str, str]]:
    """Return the watched names, and the watched name for each form that dispatch looks for."""
    watched = dict.fromkeys(_WATCHED | refused)
    return watched, {f"{prefix}__{name}": name for prefix in prefixes for name in watched}
