{# Changes to schemas and relations. `adapter.create_schema` and its like call these, so projects can override them. #}

{% macro create_schema(relation) %}
    {{ return(adapter.dispatch('create_schema', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__create_schema(relation) -%}
    {% call statement('create_schema') %}create schema if not exists {{ relation.without_identifier() }}{% endcall %}
{%- endmacro %}

{% macro drop_schema(relation) %}
    {{ return(adapter.dispatch('drop_schema', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__drop_schema(relation) -%}
    {% call statement('drop_schema') %}drop schema if exists {{ relation.without_identifier() }} cascade{% endcall %}
{%- endmacro %}

{% macro get_drop_sql(relation) %}
    {{ return(adapter.dispatch('get_drop_sql', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__get_drop_sql(relation) %}
    {% set by_type = {'table': drop_table, 'view': drop_view, 'materialized_view': drop_materialized_view} %}
    {{ return(by_type.get(relation.type, dbt._drop_sql)(relation)) }}
{% endmacro %}

{% macro _drop_sql(relation) -%}
    drop {{ relation.type | replace('_', ' ') }} if exists {{ relation.render() }} cascade
{%- endmacro %}

{% macro drop_relation(relation) %}
    {{ return(adapter.dispatch('drop_relation', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__drop_relation(relation) -%}
    {% call statement('drop_relation', auto_begin=false) %}{{ get_drop_sql(relation) }}{% endcall %}
{%- endmacro %}

{% macro rename_relation(from_relation, to_relation) %}
    {{ return(adapter.dispatch('rename_relation', 'dbt')(from_relation, to_relation)) }}
{% endmacro %}

{% macro default__rename_relation(from_relation, to_relation) -%}
    {% call statement('rename_relation') -%}
        alter table {{ from_relation.render() }}
        rename to {{ adapter.quote_as_configured(to_relation.identifier, 'identifier') }}
    {%- endcall %}
{%- endmacro %}

{% macro truncate_relation(relation) %}
    {{ return(adapter.dispatch('truncate_relation', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__truncate_relation(relation) -%}
    {% call statement('truncate_relation') %}truncate table {{ relation.render() }}{% endcall %}
{%- endmacro %}

{% macro alter_column_type(relation, column_name, new_column_type) %}
    {{ return(adapter.dispatch('alter_column_type', 'dbt')(relation, column_name, new_column_type)) }}
{% endmacro %}

{% macro default__alter_column_type(relation, column_name, new_column_type) -%}
    {% do run_statements(statements.retype(relation, column_name, new_column_type)) %}
{%- endmacro %}

{% macro drop_schema_named(schema_name) %}
    {% do adapter.drop_schema(api.Relation.create(schema=schema_name)) %}
{% endmacro %}

{# Despite their names, these give the statement and do not run it. #}
{% macro drop_table(relation) %}
    {{ return(adapter.dispatch('drop_table', 'dbt')(relation)) }}
{% endmacro %}
{% macro default__drop_table(relation) %}
    {{ return(dbt._drop_sql(relation.incorporate(type='table'))) }}
{% endmacro %}

{% macro drop_view(relation) %}
    {{ return(adapter.dispatch('drop_view', 'dbt')(relation)) }}
{% endmacro %}
{% macro default__drop_view(relation) %}
    {{ return(dbt._drop_sql(relation.incorporate(type='view'))) }}
{% endmacro %}

{% macro drop_materialized_view(relation) %}
    {{ return(adapter.dispatch('drop_materialized_view', 'dbt')(relation)) }}
{% endmacro %}
{% macro default__drop_materialized_view(relation) %}
    {{ return(dbt._drop_sql(relation.incorporate(type='materialized_view'))) }}
{% endmacro %}

{% macro get_rename_sql(relation, new_name) -%}
    alter {{ relation.type | replace('_', ' ') }} {{ relation.render() }} rename to {{ new_name }}
{%- endmacro %}
{% macro get_rename_table_sql(relation, new_name) %}
    {{ return(dbt.get_rename_sql(relation.incorporate(type='table'), new_name)) }}
{% endmacro %}
{% macro get_rename_view_sql(relation, new_name) %}
    {{ return(dbt.get_rename_sql(relation.incorporate(type='view'), new_name)) }}
{% endmacro %}
{% macro get_rename_materialized_view_sql(relation, new_name) %}
    {{ return(dbt.get_rename_sql(relation.incorporate(type='materialized_view'), new_name)) }}
{% endmacro %}
