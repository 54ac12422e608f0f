{# Where BigQuery's statements on schemas and relations differ from the standard ones. #}

{% macro bigquery__get_drop_sql(relation) -%}
    drop {{ 'external table' if relation.type == 'external' else relation.type | replace('_', ' ') }} if exists {{ relation.render() }}
{%- endmacro %}

{% macro bigquery__rename_relation(from_relation, to_relation) %}
    {% do dbt.run_query(adapter.rename_statement(from_relation, to_relation)) %}
{% endmacro %}

{% macro bigquery__list_schemas(database) %}{{ return(adapter.list_schemas(database)) }}{% endmacro %}

{% macro bigquery__check_schema_exists(information_schema, schema) %}
    {{ return(adapter.check_schema_exists(information_schema.database, schema)) }}
{% endmacro %}

{% macro bigquery__list_relations_without_caching(schema_relation) %}
    {{ return(adapter.list_relations_without_caching(schema_relation)) }}
{% endmacro %}

{% macro bigquery__get_columns_in_relation(relation) %}{{ return(adapter.read_columns(relation)) }}{% endmacro %}

{% macro bigquery__get_empty_subquery_sql(select_sql, select_sql_header=none) -%}
    {{ select_sql_header or '' }}select * from (
        {{ select_sql }}
    ) as __dbt_sbq
    where false and current_timestamp() = current_timestamp()
    limit 0
{% endmacro %}

{% macro bigquery__get_empty_schema_sql(columns) %}
    {{ return(dbt.default__get_empty_schema_sql(adapter.nest_column_data_types(columns))) }}
{% endmacro %}

{# The model is a copy of the tables that it refers to, made by a copy job, which is free. #}
{% materialization copy, adapter='bigquery' %}
    {%- set mode = config.get('copy_materialization') or 'table' %}
    {%- if mode not in ('table', 'incremental') %}
        {%- do exceptions.raise_compiler_error("`copy_materialization` is table or incremental, not '" ~ mode ~ "'.") %}
    {%- endif %}
    {%- set tables = [] %}
    {%- for each in model.refs %}
        {%- do tables.append(ref(*([each.package, each.name] | select), version=each.version)) %}
    {%- endfor %}
    {%- for names in model.sources %}{% do tables.append(source(*names)) %}{% endfor %}
    {%- set copy = this.incorporate(type='table') %}
    {{ run_hooks(pre_hooks) }}
    {% call statement('main') %}{{ adapter.copy_statement(tables, copy, mode == 'incremental') }}{% endcall %}
    {{ run_hooks(post_hooks) }}
    {% do apply_grants(copy, config.get('grants')) %}
    {{ return({'relations': [copy]}) }}
{% endmaterialization %}

{# The built-in lifecycles, for a materialization that wraps one. #}
{% macro materialization_table_bigquery() %}{{ return(run_lifecycle('table')) }}{% endmacro %}
{% macro materialization_view_bigquery() %}{{ return(run_lifecycle('view')) }}{% endmacro %}
{% macro materialization_incremental_bigquery() %}{{ return(run_lifecycle('incremental')) }}{% endmacro %}
