{# For materializations that a project defines. `statements` gives the SQL that the built-in lifecycles send. #}

{# Also callable as create_table_as(relation, sql), as the macro of Spark's adapters is. #}
{% macro create_table_as(temporary, relation, compiled_code=none, language='sql') %}
  {% if compiled_code is none and 'sql' in kwargs %}{% set compiled_code = kwargs['sql'] %}{% endif %}
  {% if compiled_code is none %}{{ return(create_table_as(false, temporary, relation)) }}{% endif %}
  {% if language != 'sql' %}
    {{ exceptions.raise_compiler_error("create_table_as builds SQL only. Materialize a Python model as table or incremental.") }}
  {% endif %}
  {{ return(adapter.dispatch('create_table_as', 'dbt')(temporary, relation, compiled_code)) }}
{% endmacro %}
{% macro default__create_table_as(temporary, relation, sql, language='sql') %}
  {{ return(statements.create_table_as(temporary, relation, sql)) }}
{% endmacro %}

{% macro get_create_table_as_sql(temporary, relation, sql) %}
  {{ return(adapter.dispatch('get_create_table_as_sql', 'dbt')(temporary, relation, sql)) }}
{% endmacro %}
{% macro default__get_create_table_as_sql(temporary, relation, sql) %}
  {{ return(create_table_as(temporary, relation, sql)) }}
{% endmacro %}

{% macro create_view_as(relation, sql) %}
  {{ return(adapter.dispatch('create_view_as', 'dbt')(relation, sql)) }}
{% endmacro %}
{% macro default__create_view_as(relation, sql) %}
  {{ return(statements.create_view_as(relation, sql)) }}
{% endmacro %}

{% macro get_create_view_as_sql(relation, sql) %}
  {{ return(adapter.dispatch('get_create_view_as_sql', 'dbt')(relation, sql)) }}
{% endmacro %}
{% macro default__get_create_view_as_sql(relation, sql) %}
  {{ return(create_view_as(relation, sql)) }}
{% endmacro %}

{% macro get_create_sql(relation, sql) %}
  {{ return(adapter.dispatch('get_create_sql', 'dbt')(relation, sql)) }}
{% endmacro %}
{% macro default__get_create_sql(relation, sql) %}
  {% if relation.is_materialized_view %}{{ return(get_create_materialized_view_as_sql(relation, sql)) }}{% endif %}
  {{ return(get_create_table_as_sql(false, relation, sql) if relation.is_table else get_create_view_as_sql(relation, sql)) }}
{% endmacro %}

{% macro make_intermediate_relation(base_relation, suffix='__dbt_tmp') %}
  {{ return(adapter.dispatch('make_intermediate_relation', 'dbt')(base_relation, suffix)) }}
{% endmacro %}
{% macro default__make_intermediate_relation(base_relation, suffix='__dbt_tmp') %}
  {{ return(statements.suffixed(base_relation, suffix)) }}
{% endmacro %}

{% macro make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') %}
  {{ return(adapter.dispatch('make_backup_relation', 'dbt')(base_relation, backup_relation_type, suffix)) }}
{% endmacro %}
{% macro default__make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') %}
  {{ return(statements.suffixed(base_relation, suffix).incorporate(type=backup_relation_type)) }}
{% endmacro %}

{% macro make_temp_relation(base_relation, suffix='__dbt_tmp') %}
  {{ return(adapter.dispatch('make_temp_relation', 'dbt')(base_relation, suffix)) }}
{% endmacro %}
{% macro default__make_temp_relation(base_relation, suffix='__dbt_tmp') %}
  {{ return(statements.temporary(base_relation, suffix ~ modules.datetime.datetime.now().strftime('%H%M%S%f'))) }}
{% endmacro %}

{% macro get_or_create_relation(database, schema, identifier, type) %}
  {{ return(adapter.dispatch('get_or_create_relation', 'dbt')(database, schema, identifier, type)) }}
{% endmacro %}
{% macro default__get_or_create_relation(database, schema, identifier, type) %}
  {% set found = adapter.get_relation(database=database, schema=schema, identifier=identifier) %}
  {{ return([true, found] if found else [false, api.Relation.create(database, schema, identifier, type)]) }}
{% endmacro %}

{% macro drop_relation_if_exists(relation) %}
  {% if relation is not none %}{% do adapter.drop_relation(relation) %}{% endif %}
{% endmacro %}

{% macro can_clone_table() %}
  {{ return(adapter.dispatch('can_clone_table', 'dbt')()) }}
{% endmacro %}
{% macro default__can_clone_table() %}{{ return(statements.clones_tables()) }}{% endmacro %}

{% macro create_or_replace_clone(this_relation, defer_relation) %}
  {{ return(adapter.dispatch('create_or_replace_clone', 'dbt')(this_relation, defer_relation)) }}
{% endmacro %}
{% macro default__create_or_replace_clone(this_relation, defer_relation) %}
  {{ return(statements.clone(defer_relation, this_relation)) }}
{% endmacro %}

{# The built-in lifecycles, for a materialization that wraps one. #}
{% macro materialization_table_default() %}{{ return(run_lifecycle('table')) }}{% endmacro %}
{% macro materialization_view_default() %}{{ return(run_lifecycle('view')) }}{% endmacro %}
{% macro materialization_incremental_default() %}{{ return(run_lifecycle('incremental')) }}{% endmacro %}
{% macro materialization_snapshot_default() %}{{ return(run_lifecycle('snapshot')) }}{% endmacro %}
{% macro materialization_seed_default() %}{{ return(run_lifecycle('seed')) }}{% endmacro %}
{% macro materialization_materialized_view_default() %}{{ return(run_lifecycle('materialized_view')) }}{% endmacro %}

{% macro scalar_function_sql(target_relation) %}
  {{ return(adapter.dispatch('scalar_function_sql', 'dbt')(target_relation)) }}
{% endmacro %}
{% macro default__scalar_function_sql(target_relation) %}
  {{ return(statements.create_function(target_relation, model)) }}
{% endmacro %}
