{# Where Databricks' statements on schemas and relations differ from the standard ones. #}

{% macro databricks__get_drop_sql(relation) -%}
    drop {{ relation.type | replace('_', ' ') if relation.is_view or relation.is_materialized_view else 'table' }}
    if exists {{ relation.render() }}
{%- endmacro %}

{% macro spark__rename_relation(from_relation, to_relation) -%}
    {% call statement('rename_relation') -%}
        alter {{ 'view' if from_relation.is_view else 'table' }} {{ from_relation.render() }}
        rename to {{ to_relation.render() }}
    {%- endcall %}
{%- endmacro %}

{% macro databricks__list_schemas(database) %}
    {{ return(dbt.run_query('show schemas in ' ~ adapter.quote(database or target.database))) }}
{% endmacro %}

{% macro databricks__check_schema_exists(information_schema, schema) %}
    {% set found = adapter.check_schema_exists(information_schema.database, schema) %}
    {{ return(dbt.run_query('select ' ~ (1 if found else 0))) }}
{% endmacro %}

{% macro create_temporary_view(relation, compiled_code) %}{{ create_table_as(true, relation, compiled_code) }}{% endmacro %}

{% macro load_relation_with_metadata(relation) %}{{ return(load_relation(relation)) }}{% endmacro %}

{% macro current_catalog() %}{{ return(dbt.run_query('select current_catalog()')) }}{% endmacro %}

{% macro use_catalog(catalog) %}{% do dbt.run_query('use catalog ' ~ adapter.quote(catalog)) %}{% endmacro %}

{% macro databricks_copy_into() %}
    {% do exceptions.raise_compiler_error(
        'databricks_copy_into is not supported. Send a `copy into` statement with run_query.'
    ) %}
    {{ varargs }}{{ kwargs }}
{% endmacro %}

{# The built-in lifecycles, for a materialization that wraps one. #}
{% macro materialization_table_databricks() %}{{ return(run_lifecycle('table')) }}{% endmacro %}
{% macro materialization_view_databricks() %}{{ return(run_lifecycle('view')) }}{% endmacro %}
{% macro materialization_incremental_databricks() %}{{ return(run_lifecycle('incremental')) }}{% endmacro %}
{% macro materialization_snapshot_databricks() %}{{ return(run_lifecycle('snapshot')) }}{% endmacro %}
{% macro materialization_seed_databricks() %}{{ return(run_lifecycle('seed')) }}{% endmacro %}
