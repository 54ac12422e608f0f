"""A project's own versions of the macros inside dbt's materializations. Each is either called or refused by name."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from rpc_server.context.namespace import BUILT_IN
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.context.node import NodeContext
    from rpc_server.manifest.nodes import Macro
    from rpc_server.materializations.lifecycles.job import Job


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


CREATE_TABLE = _names("create_table_as get_create_table_as_sql")
CREATE_VIEW = _names("create_view_as get_create_view_as_sql")
INCREMENTAL_SQL = _names(
    "get_incremental_default_sql get_incremental_append_sql get_incremental_merge_sql get_incremental_microbatch_sql "
    "get_incremental_delete_insert_sql get_incremental_insert_overwrite_sql get_incremental_replace_where_sql "
    "get_merge_sql get_delete_insert_merge_sql get_insert_into_sql"
)
_STEPS = _names(
    "refresh_materialized_view run_hooks create_indexes "
    "get_create_index_sql apply_grants persist_docs optimize drop_relation"
)

_RELATIONS = _names("make_intermediate_relation make_backup_relation rename_relation get_drop_sql drop_table drop_view")
_GRANTS = _names("get_grant_sql get_revoke_sql get_show_grant_sql get_dcl_statement_list call_dcl_statements")
_DOCS = _names("alter_relation_comment alter_column_comment")
_CONTRACTS = _names(
    "get_assert_columns_equivalent assert_columns_equivalent get_table_columns_and_constraints get_select_subquery"
)
_PYTHON = _names("py_write_table py_script_postfix py_script_comment resolve_model_name")
# What dbt would call for each materialization, and the built-in lifecycles have no place for.
_UNUSED = {
    "table": _RELATIONS,
    "view": _RELATIONS,
    "materialized_view": _RELATIONS | _names("get_create_materialized_view_as_sql get_alter_materialized_view_as_sql"),
    "incremental": _RELATIONS
    | _names(
        "make_temp_relation process_schema_changes check_for_schema_changes sync_column_schemas alter_column_type "
        "diff_column_data_types alter_relation_add_remove_columns get_merge_update_columns get_merge_unique_key_match"
    ),
    "seed": _names("create_csv_table reset_csv_table load_csv_rows truncate_relation"),
    "snapshot": _names(
        "make_temp_relation build_snapshot_table build_snapshot_staging_table snapshot_staging_table "
        "snapshot_merge_sql post_snapshot create_columns snapshot_check_all_get_existing_columns"
    ),
}
_WATCHED = frozenset(_STEPS).union(
    CREATE_TABLE, CREATE_VIEW, INCREMENTAL_SQL, _GRANTS, _DOCS, _CONTRACTS, _PYTHON, *_UNUSED.values()
)


def overridden_macros(context: NodeContext) -> dict[str, Macro]:
    """The watched names that would reach a macro of the project's, be it directly or through dispatch."""
    config, macros = context.project_config, context.environment.macros
    found, watched = {}, _WATCHED | context.adapter.statements.refused_overrides
    for package in macros.search_path(context.resolver.package):
        found.update({name: package[name] for name in package.keys() & watched})
    variants = _variants(context.adapter.dispatch_prefixes, watched)
    for package_name in config.dispatch.get(BUILT_IN) or [config.root.name]:
        if package_name == BUILT_IN:
            break
        package = macros.packages.get(package_name, {})
        found.update({variants[name]: package[name] for name in package.keys() & variants.keys()})
    return found


def refuse_unused(job: Job, materialization: str) -> None:
    if not job.overridden:
        return
    model = job.statements.model
    applies = (
        (_UNUSED.get(materialization, _RELATIONS) | job.statements.refused_overrides, True),
        (_GRANTS, job.config.get("grants") and "apply_grants" not in job.overridden),
        (_DOCS, (model.persists("relation") or model.persists("columns")) and "persist_docs" not in job.overridden),
        (_CONTRACTS, model.has_contract),
        (_PYTHON, model.language == "python"),
    )
    for names, used in applies:
        for name in sorted(names.intersection(job.overridden)) if used else ():
            macro = job.overridden[name]
            raise CompilationError(
                f"The macro '{macro.name}' overrides a part of dbt's {materialization} materialization that is not a "
                f"macro here, so it would have no effect. Remove it, or define the materialization in the project.",
                file=macro.original_file_path,
                line=macro.line,
            )


@cache
def _variants(prefixes: tuple[str, ...], watched: frozenset[str]) -> dict[str, str]:
    return {f"{prefix}__{name}": name for prefix in prefixes for name in watched}
