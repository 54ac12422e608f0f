{# Incremental and snapshot strategies. A project adds its own by defining a macro with a name of the same form. #}

{% macro get_quoted_csv(column_names) %}
  {% set quoted = [] %}
  {% for name in column_names %}{% do quoted.append(adapter.quote(name)) %}{% endfor %}
  {{ return(quoted | join(', ')) }}
{% endmacro %}

{% macro get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}
  {{ return(statements.updated(merge_update_columns, merge_exclude_columns, dest_columns)) }}
{% endmacro %}

{% macro get_insert_into_sql(target_relation, temp_relation, dest_columns) %}
  {{ return(statements.strategy('append', target_relation, temp_relation, none, dest_columns, none)) }}
{% endmacro %}

{% macro get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {{ return(adapter.dispatch('get_merge_sql', 'dbt')(target, source, unique_key, dest_columns, kwargs.get('predicates', incremental_predicates))) }}
{% endmacro %}
{% macro default__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {{ return(statements.strategy('merge', target, source, unique_key, dest_columns, incremental_predicates)) }}
{% endmacro %}

{% macro get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {{ return(adapter.dispatch('get_delete_insert_merge_sql', 'dbt')(target, source, unique_key, dest_columns, incremental_predicates)) }}
{% endmacro %}
{% macro default__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {{ return(statements.strategy('delete+insert', target, source, unique_key, dest_columns, incremental_predicates)) }}
{% endmacro %}

{% macro get_incremental_default_sql(arg_dict) %}
  {{ return(adapter.dispatch('get_incremental_default_sql', 'dbt')(arg_dict)) }}
{% endmacro %}
{% macro default__get_incremental_default_sql(arg_dict) %}
  {{ return(context['get_incremental_' ~ statements.default_strategy() | replace('+', '_') ~ '_sql'](arg_dict)) }}
{% endmacro %}

{% macro get_incremental_append_sql(arg_dict) %}
  {{ return(adapter.dispatch('get_incremental_append_sql', 'dbt')(arg_dict)) }}
{% endmacro %}
{% macro default__get_incremental_append_sql(arg_dict) %}
  {{ return(get_insert_into_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.dest_columns)) }}
{% endmacro %}

{% macro get_incremental_merge_sql(arg_dict) %}
  {{ return(adapter.dispatch('get_incremental_merge_sql', 'dbt')(arg_dict)) }}
{% endmacro %}
{% macro default__get_incremental_merge_sql(arg_dict) %}
  {{ return(get_merge_sql(
    arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key,
    arg_dict.dest_columns, arg_dict.incremental_predicates
  )) }}
{% endmacro %}

{% macro get_incremental_delete_insert_sql(arg_dict) %}
  {{ return(adapter.dispatch('get_incremental_delete_insert_sql', 'dbt')(arg_dict)) }}
{% endmacro %}
{% macro default__get_incremental_delete_insert_sql(arg_dict) %}
  {{ return(get_delete_insert_merge_sql(
    arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key,
    arg_dict.dest_columns, arg_dict.incremental_predicates
  )) }}
{% endmacro %}

{% macro get_incremental_microbatch_sql(arg_dict) %}
  {{ return(adapter.dispatch('get_incremental_microbatch_sql', 'dbt')(arg_dict)) }}
{% endmacro %}
{% macro default__get_incremental_microbatch_sql(arg_dict) %}
  {{ return(statements.strategy('microbatch',
    arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key,
    arg_dict.dest_columns, arg_dict.incremental_predicates
  )) }}
{% endmacro %}

{% macro get_incremental_insert_overwrite_sql(arg_dict) %}
  {{ return(adapter.dispatch('get_incremental_insert_overwrite_sql', 'dbt')(arg_dict)) }}
{% endmacro %}
{% macro default__get_incremental_insert_overwrite_sql(arg_dict) %}
  {{ return(statements.strategy('insert_overwrite',
    arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key,
    arg_dict.dest_columns, arg_dict.incremental_predicates
  )) }}
{% endmacro %}

{% macro get_incremental_replace_where_sql(arg_dict) %}
  {{ return(adapter.dispatch('get_incremental_replace_where_sql', 'dbt')(arg_dict)) }}
{% endmacro %}
{% macro default__get_incremental_replace_where_sql(arg_dict) %}
  {{ return(statements.strategy('replace_where',
    arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key,
    arg_dict.dest_columns, arg_dict.incremental_predicates
  )) }}
{% endmacro %}

{% macro incremental_validate_on_schema_change(on_schema_change, default='ignore') %}
  {{ return(on_schema_change if on_schema_change in ['ignore', 'fail', 'append_new_columns', 'sync_all_columns'] else default) }}
{% endmacro %}

{% macro process_schema_changes(on_schema_change, source_relation, target_relation) %}
  {{ return(adapter.dispatch('process_schema_changes', 'dbt')(on_schema_change, source_relation, target_relation)) }}
{% endmacro %}
{% macro default__process_schema_changes(on_schema_change, source_relation, target_relation) %}
  {% if on_schema_change == 'ignore' %}{{ return({}) }}{% endif %}
  {% do run_statements(statements.schema_changes(on_schema_change, source_relation, target_relation)) %}
  {{ return(adapter.get_columns_in_relation(source_relation)) }}
{% endmacro %}

{% macro alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) %}
  {{ return(adapter.dispatch('alter_relation_add_remove_columns', 'dbt')(relation, add_columns, remove_columns)) }}
{% endmacro %}
{% macro default__alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) %}
  {{ return(run_statements(statements.add_and_remove_columns(relation, add_columns, remove_columns))) }}
{% endmacro %}

{% macro snapshot_get_time() %}
  {{ return(adapter.dispatch('snapshot_get_time', 'dbt')()) }}
{% endmacro %}
{% macro default__snapshot_get_time() %}
  {{ return(statements.snapshot_time(current_timestamp())) }}
{% endmacro %}

{% macro snapshot_hash_arguments(args) %}
  {{ return(adapter.dispatch('snapshot_hash_arguments', 'dbt')(args)) }}
{% endmacro %}
{% macro default__snapshot_hash_arguments(args) %}
  {{ return(statements.snapshot_hash(args)) }}
{% endmacro %}

{% macro get_snapshot_table_column_names() %}
  {{ return(statements.snapshot_columns()) }}
{% endmacro %}

{% macro snapshot_timestamp_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
  {{ return(statements.timestamp_strategy(snapshotted_rel, current_rel)) }}
{% endmacro %}

{% macro snapshot_check_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
  {{ return(statements.check_strategy(snapshotted_rel, current_rel, target_exists)) }}
{% endmacro %}

{% macro snapshot_string_as_time(timestamp) %}
  {{ return(adapter.dispatch('snapshot_string_as_time', 'dbt')(timestamp)) }}
{% endmacro %}
{% macro default__snapshot_string_as_time(timestamp) %}{{ return("'" ~ timestamp ~ "'::timestamp") }}{% endmacro %}

{% macro get_true_sql() %}{{ return('TRUE') }}{% endmacro %}

{% macro diff_columns(source_columns, target_columns) %}
  {{ return(source_columns | rejectattr('name', 'in', target_columns | map(attribute='name') | list) | list) }}
{% endmacro %}
