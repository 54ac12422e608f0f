{# Where DuckDB's SQL differs from the default macros'. #}

{% macro duckdb__type_float() %}
    {{ return('DOUBLE' if adapter.behavior.duckdb_float_as_double else dbt.default__type_float()) }}
{% endmacro %}

{% macro duckdb__safe_cast(field, type) %}try_cast({{ field }} as {{ type }}){% endmacro %}

{% macro duckdb__split_part(string_text, delimiter_text, part_number) %}
    string_split({{ string_text }}, {{ delimiter_text }})[ {{ part_number }} ]
{% endmacro %}

{% macro duckdb__any_value(expression) %}arbitrary({{ expression }}){% endmacro %}

{% macro duckdb__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
    {{ dbt._string_agg(measure, delimiter_text, order_by_clause, limit_num, 'list_aggr', ["'string_agg'"]) }}
{%- endmacro %}

{% macro duckdb__generate_series(upper_bound) %}
    select
        generate_series as generated_number
    from generate_series(1, {{ upper_bound }})
{% endmacro %}

{% macro duckdb__current_timestamp() %}now(){% endmacro %}

{% macro duckdb__current_timestamp_in_utc_backcompat() -%}
    ({{ current_timestamp() }} at time zone 'utc')::{{ type_timestamp() }}
{%- endmacro %}

{% macro duckdb__date(year, month, day) %}make_date({{ year }}, {{ month }}, {{ day }}){% endmacro %}

{% macro duckdb__dateadd(datepart, interval, from_date_or_timestamp) %}
    {% set factor, unit = {'quarter': (3, 'month'), 'week': (7, 'day')}.get(datepart | lower, (1, datepart | lower)) -%}
    {%- set count = 'cast(' ~ interval ~ ' as bigint)' -%}
    ({{ from_date_or_timestamp }} + {{ count if factor == 1 else '(' ~ count ~ ' * ' ~ factor ~ ')' }} * interval 1 {{ unit }})
{%- endmacro %}

{% macro duckdb__datediff(first_date, second_date, datepart) %}
        {% if datepart == 'week' -%}
            {{ dbt._week_boundaries(first_date, second_date, '//') }}
        {%- else -%}
            (date_diff('{{ datepart }}', {{ first_date }}::timestamp, {{ second_date }}::timestamp ))
        {%- endif %}
    {% endmacro %}

{% macro duckdb__last_day(date, datepart) %}{{ dbt._last_day_by_months(date, datepart, 'duckdb') }}{% endmacro %}

{% macro duckdb__rename_relation(from_relation, to_relation) -%}
    {% call statement('rename_relation') -%}
        alter {{ from_relation.type or to_relation.type or 'table' }} {{ from_relation.render() }}
        rename to {{ adapter.quote_as_configured(to_relation.identifier, 'identifier') }}
    {%- endcall %}
{%- endmacro %}

{# Projects that override a macro call these by name, to fall back on the warehouse's own. #}

{% macro duckdb__create_schema(relation) %}
    {{ return(dbt.default__create_schema(relation)) }}
{% endmacro %}

{% macro duckdb__drop_schema(relation) %}
    {{ return(dbt.default__drop_schema(relation)) }}
{% endmacro %}

{% macro duckdb__drop_relation(relation) %}
    {{ return(dbt.default__drop_relation(relation)) }}
{% endmacro %}

{% macro duckdb__get_columns_in_relation(relation) %}
    {{ return(dbt.default__get_columns_in_relation(relation)) }}
{% endmacro %}

{# A common start-up hook. It makes the view of each `external` model that a selected node reads and this run does not build. #}
{% macro register_upstream_external_models() %}
    {%- set done = [] %}
    {%- for key in selected_resources if execute and key in graph.nodes %}
        {%- for id in graph.nodes[key].depends_on.nodes if id in graph.nodes and id not in selected_resources and id not in done %}
            {%- set parent = graph.nodes[id] %}
            {%- if parent.config.materialized == 'external' %}
                {%- do done.append(id) %}
                {%- set relation = api.Relation.create(parent.database, parent.schema, parent.alias) %}
                {%- set first = run_query(adapter.external_view(parent.alias, parent.config, render) ~ ' limit 2') %}
                {#- A model with no rows was written as one row of nulls. #}
                {%- set is_empty = first | length == 1 and first[0] | reject('none') | list | length == 0 %}
                {%- set view = adapter.external_view(parent.alias, parent.config, render, first.column_names, is_empty) %}
                {%- do run_query('create schema if not exists ' ~ relation.without_identifier()) %}
                {%- do run_query('create or replace view ' ~ relation ~ ' as ' ~ view) %}
            {%- endif %}
        {%- endfor %}
    {%- endfor %}
    {%- if done %}{% do adapter.commit() %}{% endif %}
{%- endmacro %}

{# The built-in lifecycles, for a materialization that wraps one. #}
{% macro materialization_table_duckdb() %}{{ return(run_lifecycle('table')) }}{% endmacro %}
{% macro materialization_view_duckdb() %}{{ return(run_lifecycle('view')) }}{% endmacro %}
{% macro materialization_incremental_duckdb() %}{{ return(run_lifecycle('incremental')) }}{% endmacro %}
