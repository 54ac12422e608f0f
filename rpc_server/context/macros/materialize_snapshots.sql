{# The steps of a snapshot. A project adds a strategy by defining a macro `snapshot_<name>_strategy`. #}

{% macro snapshot_get_time() %}
  {{ return(adapter.dispatch('snapshot_get_time', 'dbt')()) }}
{% endmacro %}
{% macro default__snapshot_get_time() %}
  {{ return(snapshot_statements.time(current_timestamp())) }}
{% endmacro %}

{% macro snapshot_hash_arguments(args) %}
  {{ return(adapter.dispatch('snapshot_hash_arguments', 'dbt')(args)) }}
{% endmacro %}
{% macro default__snapshot_hash_arguments(args) %}
  {{ return(snapshot_statements.hash(args)) }}
{% endmacro %}

{% macro snapshot_string_as_time(timestamp) %}
  {{ return(adapter.dispatch('snapshot_string_as_time', 'dbt')(timestamp)) }}
{% endmacro %}
{% macro default__snapshot_string_as_time(timestamp) %}
  {{ return("'" ~ timestamp ~ "'::timestamp") }}
{% endmacro %}

{% macro get_true_sql() %}
  {{ return('TRUE') }}
{% endmacro %}

{% macro get_snapshot_table_column_names() %}
  {{ return(snapshot_statements.column_names()) }}
{% endmacro %}

{% macro strategy_dispatch(name) %}
  {{ return(snapshot_statements.strategy_macro(name)) }}
{% endmacro %}

{% macro snapshot_timestamp_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
  {{ return(snapshot_statements.timestamp_strategy(snapshotted_rel, current_rel)) }}
{% endmacro %}

{% macro snapshot_check_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
  {% set has_new, checked = snapshot_check_all_get_existing_columns(node, target_exists, config.get('check_cols')) %}
  {{ return(snapshot_statements.check_strategy(snapshotted_rel, current_rel, has_new, checked)) }}
{% endmacro %}

{% macro snapshot_check_all_get_existing_columns(node, target_exists, check_cols_config) %}
  {{ return(snapshot_statements.checked_columns(target_exists, check_cols_config)) }}
{% endmacro %}

{% macro snapshot_check_column_exists(column_name, existing_columns) %}
  {{ return(adapter.dispatch('snapshot_check_column_exists', 'dbt')(column_name, existing_columns)) }}
{% endmacro %}
{% macro default__snapshot_check_column_exists(column_name, existing_columns) %}
  {{ return(column_name in existing_columns) }}
{% endmacro %}

{% macro build_snapshot_table(strategy, sql) %}
  {{ return(adapter.dispatch('build_snapshot_table', 'dbt')(strategy, sql)) }}
{% endmacro %}
{% macro default__build_snapshot_table(strategy, sql) %}
  {{ return(snapshot_statements.first_rows(strategy, sql)) }}
{% endmacro %}

{% macro snapshot_staging_table(strategy, source_sql, target_relation) %}
  {{ return(adapter.dispatch('snapshot_staging_table', 'dbt')(strategy, source_sql, target_relation)) }}
{% endmacro %}
{% macro default__snapshot_staging_table(strategy, source_sql, target_relation) %}
  {{ return(snapshot_statements.changes(strategy, source_sql, target_relation)) }}
{% endmacro %}

{% macro build_snapshot_staging_table(strategy, sql, target_relation) %}
  {% set changes = make_temp_relation(target_relation) %}
  {% do run_statements([create_table_as(true, changes, snapshot_staging_table(strategy, sql, target_relation))]) %}
  {{ return(changes) }}
{% endmacro %}

{% macro snapshot_merge_sql(target, source, insert_cols) %}
  {{ return(adapter.dispatch('snapshot_merge_sql', 'dbt')(target, source, insert_cols)) }}
{% endmacro %}
{% macro default__snapshot_merge_sql(target, source, insert_cols) %}
  {{ return(snapshot_statements.merge(target, source, insert_cols)) }}
{% endmacro %}

{% macro create_columns(relation, columns) %}
  {{ return(adapter.dispatch('create_columns', 'dbt')(relation, columns)) }}
{% endmacro %}
{% macro default__create_columns(relation, columns) %}
  {{ return(run_statements(statements.add_and_remove_columns(relation, columns, none))) }}
{% endmacro %}

{% macro post_snapshot(staging_relation) %}
  {{ return(adapter.dispatch('post_snapshot', 'dbt')(staging_relation)) }}
{% endmacro %}
{% macro default__post_snapshot(staging_relation) %}
  {{ return(run_statements(statements.discard(staging_relation))) }}
{% endmacro %}

{# dbt warns here if `updated_at` and the clock differ in type. Our queries cast the clock to the table's type. #}
{% macro check_time_data_types(sql) %}
  {{ return('') }}
{% endmacro %}

{% macro get_dbt_valid_to_current(strategy, columns) %}
  coalesce(nullif({{ strategy.updated_at }}, {{ strategy.updated_at }}), {{ config.get('dbt_valid_to_current') or 'null' }})
  as {{ columns.dbt_valid_to }}
{% endmacro %}

{% macro unique_key_fields(unique_key) %}
  {% for name, key in snapshot_statements.key_columns(unique_key).items() %}
    {{- key }} as {{ name }}{{ ', ' if not loop.last }}
  {%- endfor %}
{% endmacro %}

{% macro unique_key_join_on(unique_key, identifier, from_identifier) %}
  {{ return(snapshot_statements.same_key(unique_key, identifier, from_identifier)) }}
{% endmacro %}

{% macro unique_key_is_null(unique_key, identifier) %}
  ({% for name in snapshot_statements.key_columns(unique_key) %}
    {{- identifier }}.{{ name }} is null{{ ' and ' if not loop.last }}
  {%- endfor %})
{% endmacro %}

{% macro unique_key_is_not_null(unique_key, identifier) %}
  not {{ dbt.unique_key_is_null(unique_key, identifier) }}
{% endmacro %}
