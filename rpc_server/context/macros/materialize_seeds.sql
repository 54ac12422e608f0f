{# The steps of a seed. `load_agate_table()` gives the file's rows. #}

{% macro create_csv_table(model, agate_table) %}
  {{ return(adapter.dispatch('create_csv_table', 'dbt')(model, agate_table)) }}
{% endmacro %}
{% macro default__create_csv_table(model, agate_table) %}
  {% set text = statements.create_seed_table(this, agate_table) %}
  {% do run_statements([text]) %}
  {{ return(text) }}
{% endmacro %}

{% macro reset_csv_table(model, full_refresh, old_relation, agate_table) %}
  {{ return(adapter.dispatch('reset_csv_table', 'dbt')(model, full_refresh, old_relation, agate_table)) }}
{% endmacro %}
{% macro default__reset_csv_table(model, full_refresh, old_relation, agate_table) %}
  {% if not full_refresh %}
    {% do adapter.truncate_relation(old_relation) %}
    {{ return('truncate table ' ~ old_relation) }}
  {% endif %}
  {% do adapter.drop_relation(old_relation) %}
  {{ return(create_csv_table(model, agate_table)) }}
{% endmacro %}

{% macro load_csv_rows(model, agate_table) %}
  {{ return(adapter.dispatch('load_csv_rows', 'dbt')(model, agate_table)) }}
{% endmacro %}
{% macro default__load_csv_rows(model, agate_table) %}
  {{ return(statements.load_rows(this, agate_table)) }}
{% endmacro %}

{% macro get_csv_sql(create_or_truncate_sql, insert_sql) %}
  {{ return(adapter.dispatch('get_csv_sql', 'dbt')(create_or_truncate_sql, insert_sql)) }}
{% endmacro %}
{% macro default__get_csv_sql(create_or_truncate_sql, insert_sql) %}
  {{ return(create_or_truncate_sql ~ ';\n' ~ insert_sql) }}
{% endmacro %}

{% macro get_batch_size() %}
  {{ return(adapter.dispatch('get_batch_size', 'dbt')()) }}
{% endmacro %}
{% macro default__get_batch_size() %}
  {{ return(10000) }}
{% endmacro %}

{% macro get_binding_char() %}
  {{ return(adapter.dispatch('get_binding_char', 'dbt')()) }}
{% endmacro %}
{% macro default__get_binding_char() %}
  {{ return('%s') }}
{% endmacro %}
