{# Schema changes and contracts. #}

{% macro incremental_validate_on_schema_change(on_schema_change, default='ignore') %}
  {{ return(on_schema_change if on_schema_change in ['ignore', 'fail', 'append_new_columns', 'sync_all_columns'] else default) }}
{% endmacro %}

{% macro process_schema_changes(on_schema_change, source_relation, target_relation) %}
  {{ return(adapter.dispatch('process_schema_changes', 'dbt')(on_schema_change, source_relation, target_relation)) }}
{% endmacro %}
{% macro default__process_schema_changes(on_schema_change, source_relation, target_relation) %}
  {% if on_schema_change == 'ignore' %}{{ return({}) }}{% endif %}
  {% set found = check_for_schema_changes(source_relation, target_relation) %}
  {% if found.schema_changed and on_schema_change == 'fail' %}
    {% do statements.refuse_schema_change(source_relation, target_relation) %}
  {% elif found.schema_changed %}
    {% do sync_column_schemas(on_schema_change, target_relation, found) %}
  {% endif %}
  {{ return(found.source_columns) }}
{% endmacro %}

{% macro check_for_schema_changes(source_relation, target_relation) %}
  {{ return(adapter.dispatch('check_for_schema_changes', 'dbt')(source_relation, target_relation)) }}
{% endmacro %}
{% macro default__check_for_schema_changes(source_relation, target_relation) %}
  {% set new, old = statements.columns(source_relation), statements.columns(target_relation) %}
  {% set added, removed, retyped = diff_columns(new, old), diff_columns(old, new), diff_column_data_types(new, old) %}
  {{ return({
    'schema_changed': true if added or removed or retyped else false, 'source_columns': new, 'target_columns': old,
    'source_not_in_target': added, 'target_not_in_source': removed, 'new_target_types': retyped
  }) }}
{% endmacro %}

{% macro diff_columns(source_columns, target_columns) %}
  {{ return(statements.missing_from(source_columns, target_columns)) }}
{% endmacro %}

{% macro diff_column_data_types(source_columns, target_columns) %}
  {{ return(adapter.dispatch('diff_column_data_types', 'dbt')(source_columns, target_columns)) }}
{% endmacro %}
{% macro default__diff_column_data_types(source_columns, target_columns) %}
  {{ return(statements.new_types(source_columns, target_columns)) }}
{% endmacro %}

{% macro sync_column_schemas(on_schema_change, target_relation, schema_changes_dict) %}
  {{ return(adapter.dispatch('sync_column_schemas', 'dbt')(on_schema_change, target_relation, schema_changes_dict)) }}
{% endmacro %}
{% macro default__sync_column_schemas(on_schema_change, target_relation, schema_changes_dict) %}
  {% set syncs = on_schema_change == 'sync_all_columns' %}
  {% set added = schema_changes_dict.source_not_in_target %}
  {% set removed = schema_changes_dict.target_not_in_source if syncs else none %}
  {% if added or removed %}{% do alter_relation_add_remove_columns(target_relation, added, removed) %}{% endif %}
  {% for each in schema_changes_dict.new_target_types if syncs %}
    {% do alter_column_type(target_relation, each.column_name, each.new_type) %}
  {% endfor %}
{% endmacro %}

{% macro alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) %}
  {{ return(adapter.dispatch('alter_relation_add_remove_columns', 'dbt')(relation, add_columns, remove_columns)) }}
{% endmacro %}
{% macro default__alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) %}
  {{ return(run_statements(statements.add_and_remove_columns(relation, add_columns, remove_columns))) }}
{% endmacro %}

{% macro get_assert_columns_equivalent(sql) %}
  {{ return(adapter.dispatch('get_assert_columns_equivalent', 'dbt')(sql)) }}
{% endmacro %}
{% macro default__get_assert_columns_equivalent(sql) %}
  {{ return(assert_columns_equivalent(sql)) }}
{% endmacro %}

{% macro assert_columns_equivalent(sql) %}
  {{ return(statements.check_contract(sql)) }}
{% endmacro %}

{% macro get_table_columns_and_constraints() %}
  {{ return(adapter.dispatch('get_table_columns_and_constraints', 'dbt')()) }}
{% endmacro %}
{% macro default__get_table_columns_and_constraints() %}
  {{ return(table_columns_and_constraints()) }}
{% endmacro %}

{% macro table_columns_and_constraints() %}
  {{ return('(' ~ statements.contract_definitions() | join(', ') ~ ')') }}
{% endmacro %}

{% macro get_select_subquery(sql) %}
  {{ return(adapter.dispatch('get_select_subquery', 'dbt')(sql)) }}
{% endmacro %}
{% macro default__get_select_subquery(sql) %}
  select {{ get_column_names() }} from (
  {{ sql }}
  ) as model_subq
{% endmacro %}

{% macro get_column_names() %}
  {{ return(adapter.dispatch('get_column_names', 'dbt')()) }}
{% endmacro %}
{% macro default__get_column_names() %}
  {{ return(statements.contract_names()) }}
{% endmacro %}
