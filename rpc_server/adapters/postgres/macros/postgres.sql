{# Where PostgreSQL's SQL differs from the default macros'. #}

{% macro postgres__split_part(string_text, delimiter_text, part_number) %}
    {%- set split = dbt.default__split_part if part_number >= 0 else dbt._split_part_negative -%}
    {{ split(string_text, delimiter_text, part_number) }}
{% endmacro %}

{% macro postgres__any_value(expression) %}min({{ expression }}){% endmacro %}

{% macro postgres__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
    {{ dbt._string_agg(measure, delimiter_text, order_by_clause, limit_num, 'array_to_string', []) }}
{%- endmacro %}

{% macro postgres__equals(expr1, expr2) -%}
    {%- set nulls_match = adapter.behavior.enable_truthy_nulls_equals_macro -%}
    {{ ' ' if nulls_match else '' }}({{ expr1 }} {{ 'IS NOT DISTINCT FROM' if nulls_match else '=' }} {{ expr2 }})
{%- endmacro %}

{% macro postgres__current_timestamp() %}now(){% endmacro %}

{% macro postgres__current_timestamp_backcompat() %}
    current_timestamp::{{ type_timestamp() }}
{% endmacro %}

{% macro postgres__current_timestamp_in_utc_backcompat() %}
    (current_timestamp at time zone 'utc')::{{ type_timestamp() }}
{% endmacro %}

{% macro postgres__dateadd(datepart, interval, from_date_or_timestamp) %}

    {{ from_date_or_timestamp }} + ((interval '1 {{ datepart }}') * ({{ interval }}))

{% endmacro %}

{# Boundaries crossed: those of a larger unit, times its size, plus the difference in this unit's own field. #}
{% macro postgres__datediff(first_date, second_date, datepart) %}
    {%- set within = {
        'quarter': ('year', 4, "date_part('quarter', ({})::date)"),
        'month': ('year', 12, "date_part('month', ({})::date)"),
        'hour': ('day', 24, "date_part('hour', ({})::timestamp)"),
        'minute': ('hour', 60, "date_part('minute', ({})::timestamp)"),
        'second': ('minute', 60, "floor(date_part('second', ({})::timestamp))"),
        'millisecond': ('minute', 60000, "floor(date_part('millisecond', ({})::timestamp))"),
        'microsecond': ('minute', 60000000, "floor(date_part('microsecond', ({})::timestamp))"),
    } -%}
    {%- set whole = {'year': "date_part('year', ({})::date)", 'day': '({})::date'} %}
        {% if datepart in within -%}
            {%- set unit, size, field = within[datepart] -%}
            ({{ datediff(first_date, second_date, unit) }} * {{ size }} + {{ field.format(second_date) }} - {{ field.format(first_date) }})
        {%- elif datepart in whole -%}
            ({{ whole[datepart].format(second_date) }} - {{ whole[datepart].format(first_date) }})
        {%- elif datepart == 'week' -%}
            {{ dbt._week_boundaries(first_date, second_date, '/') }}
        {%- else -%}
            {{ exceptions.raise_compiler_error("datediff on PostgreSQL has no datepart '" ~ datepart ~ "'.") }}
        {%- endif %}
    {% endmacro %}

{% macro postgres__last_day(date, datepart) %}{{ dbt._last_day_by_months(date, datepart, 'postgres') }}{% endmacro %}

{% macro postgres__information_schema_name(database) %}information_schema{% endmacro %}

{# A schema's name cannot start with its database's here. #}
{% macro postgres__create_schema(relation) -%}
    {%- if relation.database %}{% do adapter.verify_database(relation.database) %}{% endif -%}
    {{ dbt.default__create_schema(relation.include(database=false)) }}
{%- endmacro %}

{% macro postgres__drop_schema(relation) -%}
    {%- if relation.database %}{% do adapter.verify_database(relation.database) %}{% endif -%}
    {{ dbt.default__drop_schema(relation.include(database=false)) }}
{%- endmacro %}

{# Projects that override a macro call these by name, to fall back on the warehouse's own. #}

{% macro postgres__get_columns_in_relation(relation) %}
    {{ return(dbt.default__get_columns_in_relation(relation)) }}
{% endmacro %}

{% macro postgres__snapshot_string_as_time(timestamp) %}
    {{ return(dbt.default__snapshot_string_as_time(timestamp) ~ ' without time zone') }}
{% endmacro %}
