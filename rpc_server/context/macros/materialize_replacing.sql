{# The statements that replace one relation with another, and those of materialized views. #}

{% macro get_replace_sql(existing_relation, target_relation, sql) %}
  {{ return(adapter.dispatch('get_replace_sql', 'dbt')(existing_relation, target_relation, sql)) }}
{% endmacro %}
{% macro default__get_replace_sql(existing_relation, target_relation, sql) %}
  {% if statements.replaces_in_place(existing_relation, target_relation) %}
    {{ context['get_replace_' ~ target_relation.type ~ '_sql'](target_relation, sql) }}
  {% else %}
    {{ get_create_intermediate_sql(target_relation, sql) }};
    {{ get_create_backup_sql(existing_relation) }};
    {{ get_rename_intermediate_sql(target_relation) }};
    {{ get_drop_backup_sql(existing_relation) }}
  {% endif %}
{% endmacro %}

{% macro get_replace_table_sql(relation, sql) %}
  {{ return(adapter.dispatch('get_replace_table_sql', 'dbt')(relation, sql)) }}
{% endmacro %}
{% macro default__get_replace_table_sql(relation, sql) %}
  {{ return(statements.create(relation.incorporate(type='table'), sql, replace=true)) }}
{% endmacro %}

{% macro get_replace_view_sql(relation, sql) %}
  {{ return(adapter.dispatch('get_replace_view_sql', 'dbt')(relation, sql)) }}
{% endmacro %}
{% macro default__get_replace_view_sql(relation, sql) %}
  {{ return(statements.create(relation.incorporate(type='view'), sql, replace=true)) }}
{% endmacro %}

{% macro get_replace_materialized_view_sql(relation, sql) %}
  {{ return(adapter.dispatch('get_replace_materialized_view_sql', 'dbt')(relation, sql)) }}
{% endmacro %}
{% macro default__get_replace_materialized_view_sql(relation, sql) %}
  {{ return(statements.create(relation.incorporate(type='materialized_view'), sql, replace=true)) }}
{% endmacro %}

{% macro get_create_intermediate_sql(relation, sql) %}
  {{ return(adapter.dispatch('get_create_intermediate_sql', 'dbt')(relation, sql)) }}
{% endmacro %}
{% macro default__get_create_intermediate_sql(relation, sql) %}
  {% set staged = make_intermediate_relation(relation) %}
  {{ get_drop_sql(staged) }}; {{ get_create_sql(staged, sql) }}
{% endmacro %}

{% macro get_rename_intermediate_sql(relation) %}
  {{ return(adapter.dispatch('get_rename_intermediate_sql', 'dbt')(relation)) }}
{% endmacro %}
{% macro default__get_rename_intermediate_sql(relation) %}
  {{ return(get_rename_sql(make_intermediate_relation(relation), adapter.quote(relation.identifier))) }}
{% endmacro %}

{% macro get_create_backup_sql(relation) %}
  {{ return(adapter.dispatch('get_create_backup_sql', 'dbt')(relation)) }}
{% endmacro %}
{% macro default__get_create_backup_sql(relation) %}
  {% set backup = make_backup_relation(relation, relation.type) %}
  {{ get_drop_sql(backup) }}; {{ get_rename_sql(relation, adapter.quote(backup.identifier)) }}
{% endmacro %}

{% macro get_drop_backup_sql(relation) %}
  {{ return(adapter.dispatch('get_drop_backup_sql', 'dbt')(relation)) }}
{% endmacro %}
{% macro default__get_drop_backup_sql(relation) %}
  {{ return(get_drop_sql(make_backup_relation(relation, relation.type))) }}
{% endmacro %}

{% macro create_or_replace_view() %}
  {{ return(run_lifecycle('view')) }}
{% endmacro %}

{% macro handle_existing_table(full_refresh, old_relation) %}
  {{ return(adapter.dispatch('handle_existing_table', 'dbt')(full_refresh, old_relation)) }}
{% endmacro %}
{% macro default__handle_existing_table(full_refresh, old_relation) %}
  {{ return(adapter.drop_relation(old_relation) or '') }}
{% endmacro %}

{% macro get_create_materialized_view_as_sql(relation, sql) %}
  {{ return(adapter.dispatch('get_create_materialized_view_as_sql', 'dbt')(relation, sql)) }}
{% endmacro %}
{% macro default__get_create_materialized_view_as_sql(relation, sql) %}
  {{ return(statements.create(relation.incorporate(type='materialized_view'), sql)) }}
{% endmacro %}

{% macro refresh_materialized_view(relation) %}
  {{ return(adapter.dispatch('refresh_materialized_view', 'dbt')(relation)) }}
{% endmacro %}
{% macro default__refresh_materialized_view(relation) %}
  {{ return(statements.refresh(relation.incorporate(type='materialized_view'))) }}
{% endmacro %}

{% macro get_materialized_view_configuration_changes(existing_relation, new_config) %}
  {{ return(adapter.dispatch('get_materialized_view_configuration_changes', 'dbt')(existing_relation, new_config)) }}
{% endmacro %}
{% macro default__get_materialized_view_configuration_changes(existing_relation, new_config) %}
  {{ return(statements.reconfiguration(existing_relation, compiled_code)) }}
{% endmacro %}

{% macro get_alter_materialized_view_as_sql(relation, changes, sql, existing, backup, intermediate) %}
  {{ return(adapter.dispatch('get_alter_materialized_view_as_sql', 'dbt')(
    relation, changes, sql, existing, backup, intermediate
  )) }}
{% endmacro %}
{% macro default__get_alter_materialized_view_as_sql(relation, changes, sql, existing, backup, intermediate) %}
  {{ get_replace_sql(existing, relation, sql) if changes.requires_full_refresh else changes.statements | join(';') }}
{% endmacro %}
