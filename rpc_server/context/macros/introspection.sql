{# What the warehouse holds, and what a query would give. #}

{% macro load_cached_relation(relation) %}
    {{ return(adapter.get_relation(relation.database, relation.schema, relation.identifier)) }}
{% endmacro %}

{% macro load_relation(relation) %}{{ return(load_cached_relation(relation)) }}{% endmacro %}

{% macro get_columns_in_relation(relation) %}
    {{ return(adapter.dispatch('get_columns_in_relation', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__get_columns_in_relation(relation) %}{{ return(adapter.read_columns(relation)) }}{% endmacro %}

{% macro sql_convert_columns_in_relation(table) %}
    {{ return(modules.itertools.starmap(api.Column, table) | list) }}
{% endmacro %}

{% macro get_list_of_column_names(columns) %}{{ return(columns | map(attribute='name') | list) }}{% endmacro %}

{% macro get_columns_in_query(select_sql) %}
    {{ return(adapter.dispatch('get_columns_in_query', 'dbt')(select_sql)) }}
{% endmacro %}

{% macro default__get_columns_in_query(select_sql) %}
    {{ return(dbt.run_query(get_empty_subquery_sql(select_sql)).column_names | list if execute else []) }}
{% endmacro %}

{% macro get_column_schema_from_query(select_sql, select_sql_header=none) %}
    {% if select_sql_header %}{% do dbt.run_query(select_sql_header) %}{% endif %}
    {{ return(adapter.get_column_schema_from_query(select_sql)) }}
{% endmacro %}

{% macro get_empty_subquery_sql(select_sql, select_sql_header=none) %}
    {{ return(adapter.dispatch('get_empty_subquery_sql', 'dbt')(select_sql, select_sql_header)) }}
{% endmacro %}

{% macro default__get_empty_subquery_sql(select_sql, select_sql_header=none) -%}
    {{ select_sql_header or '' }}select * from (
        {{ select_sql }}
    ) as __dbt_sbq
    where false
    limit 0
{% endmacro %}

{% macro get_empty_schema_sql(columns) %}
    {{ return(adapter.dispatch('get_empty_schema_sql', 'dbt')(columns)) }}
{% endmacro %}

{% macro default__get_empty_schema_sql(columns) -%}
    select
    {% for column in columns.values() -%}
        {%- if not column.get('data_type') -%}
            {{ exceptions.raise_compiler_error("The column '" ~ column.name ~ "' needs a data_type.") }}
        {%- endif %}
      {{ cast('null', column.data_type) }} as {{ adapter.quote(column.name) if column.get('quote') else column.name }}
        {{- '' if loop.last else ', ' }}
    {%- endfor %}
{%- endmacro %}

{% macro get_limit_subquery_sql(sql, limit) %}{{ adapter.dispatch('get_limit_sql', 'dbt')(sql, limit) }}{% endmacro %}

{% macro default__get_limit_sql(sql, limit) %}
  {{ sql }}
  {{ '' if limit is none else 'limit ' ~ limit }}
{%- endmacro %}

{% macro validate_sql(sql) %}
    {{ return(adapter.dispatch('validate_sql', 'dbt')(sql)) }}
{% endmacro %}

{% macro default__validate_sql(sql) %}
    {% if execute %}{% do store_result('validate_sql', *adapter.execute('explain ' ~ sql, auto_begin=true)) %}{% endif %}
    {{ return(load_result('validate_sql')) }}
{% endmacro %}

{% macro information_schema_name(database) %}
    {{ return(adapter.dispatch('information_schema_name', 'dbt')(database)) }}
{% endmacro %}

{% macro default__information_schema_name(database) -%}
    {{ database ~ '.' if database else '' }}INFORMATION_SCHEMA
{%- endmacro %}

{% macro list_schemas(database) %}
    {{ return(adapter.dispatch('list_schemas', 'dbt')(database)) }}
{% endmacro %}

{% macro default__list_schemas(database) %}
    {{ return(dbt.run_query('select distinct schema_name ' ~ dbt._from_schemata(database))) }}
{% endmacro %}

{% macro check_schema_exists(information_schema, schema) %}
    {{ return(adapter.dispatch('check_schema_exists', 'dbt')(information_schema, schema)) }}
{% endmacro %}

{% macro default__check_schema_exists(information_schema, schema) %}
    {% set named = " and schema_name = '" ~ dbt.escape_single_quotes(schema) ~ "'" %}
    {{ return(dbt.run_query('select count(*) ' ~ dbt._from_schemata(information_schema.database) ~ named)) }}
{% endmacro %}

{% macro _from_schemata(database) -%}
    from information_schema.schemata
    where lower(catalog_name) = lower('{{ dbt.escape_single_quotes((database or target.database).strip('"`')) }}')
{%- endmacro %}

{% macro list_relations_without_caching(schema_relation) %}
    {{ return(adapter.dispatch('list_relations_without_caching', 'dbt')(schema_relation)) }}
{% endmacro %}

{% macro default__list_relations_without_caching(schema_relation) %}
    {{ return(adapter.relations_table(schema_relation)) }}
{% endmacro %}

{% macro get_seed_column_quoted_csv(model, column_names) %}
    {% set names = [] %}
    {% for name in column_names %}
        {% do names.append(adapter.quote_seed_column(name, model.config.get('quote_columns'))) %}
    {% endfor %}
    {{ return(names | join(', ')) }}
{% endmacro %}
