{# Dates and times, in SQL that differs between warehouses. #}

{% macro current_timestamp() %}{{ adapter.dispatch('current_timestamp', 'dbt')() }}{% endmacro %}

{% macro default__current_timestamp() %}current_timestamp{% endmacro %}

{% macro current_timestamp_backcompat() %}
    {{ return(adapter.dispatch('current_timestamp_backcompat', 'dbt')()) }}
{% endmacro %}

{% macro default__current_timestamp_backcompat() %}
    current_timestamp::timestamp
{% endmacro %}

{% macro current_timestamp_in_utc_backcompat() %}
    {{ return(adapter.dispatch('current_timestamp_in_utc_backcompat', 'dbt')()) }}
{% endmacro %}

{% macro default__current_timestamp_in_utc_backcompat() %}
    {{ return(adapter.dispatch('current_timestamp_backcompat', 'dbt')()) }}
{% endmacro %}

{% macro date(year, month, day) %}
    {{ return(adapter.dispatch('date', 'dbt')(year, month, day)) }}
{% endmacro %}

{% macro default__date(year, month, day) -%}
    to_date('{{ modules.datetime.date(year, month, day).isoformat() }}', 'YYYY-MM-DD')
{%- endmacro %}

{% macro date_trunc(datepart, date) %}
    {{ return(adapter.dispatch('date_trunc', 'dbt')(datepart, date)) }}
{% endmacro %}

{% macro default__date_trunc(datepart, date) %}date_trunc('{{ datepart }}', {{ date }}){% endmacro %}

{% macro dateadd(datepart, interval, from_date_or_timestamp) %}
    {{ return(adapter.dispatch('dateadd', 'dbt')(datepart, interval, from_date_or_timestamp)) }}
{% endmacro %}

{% macro default__dateadd(datepart, interval, from_date_or_timestamp) -%}
    {{ dbt._call_on_lines('dateadd', [datepart, interval, from_date_or_timestamp]) }}
{% endmacro %}

{% macro datediff(first_date, second_date, datepart) %}
    {{ return(adapter.dispatch('datediff', 'dbt')(first_date, second_date, datepart)) }}
{% endmacro %}

{% macro default__datediff(first_date, second_date, datepart) -%}
    {{ dbt._call_on_lines('datediff', [datepart, first_date, second_date]) | trim }}
{%- endmacro %}

{# Whole weeks between two dates, and one more (or fewer) if a Sunday lies in the rest. #}
{% macro _week_boundaries(first_date, second_date, divide) -%}
    {%- set forwards = 'case when ' ~ first_date ~ ' <= ' ~ second_date -%}
        ({{ datediff(first_date, second_date, 'day') }} {{ divide }} 7 + case
            when date_part('dow', ({{ first_date }})::timestamp) <= date_part('dow', ({{ second_date }})::timestamp) then
                {{ forwards }} then 0 else -1 end
            else
                {{ forwards }} then 1 else 0 end
        end)
{%- endmacro %}

{% macro last_day(date, datepart) %}
    {{ return(adapter.dispatch('last_day', 'dbt')(date, datepart)) }}
{% endmacro %}

{% macro default__last_day(date, datepart) %}{{ dbt.default_last_day(date, datepart) }}{% endmacro %}

{% macro default_last_day(date, datepart) %}{{ dbt._day_before_next(date, datepart, datepart, '1') }}{% endmacro %}

{% macro _day_before_next(date, period, step, steps) -%}
    cast(
        {{ dbt.dateadd('day', '-1', dbt.dateadd(step, steps, dbt.date_trunc(period, date))) }}
        as date)
{%- endmacro %}

{# `last_day` with a quarter as three months. The SQL comment is part of dbt's output. #}
{% macro _last_day_by_months(date, datepart, warehouse) -%}
    {%- if datepart != 'quarter' %}{{ return(dbt.default_last_day(date, datepart)) }}{% endif -%}
    -- {{ warehouse }} dateadd does not support quarter interval.
    {{ dbt._day_before_next(date, datepart, 'month', '3') }}
{%- endmacro %}

{% macro get_intervals_between(start_date, end_date, datepart) %}
    {{ return(adapter.dispatch('get_intervals_between', 'dbt')(start_date, end_date, datepart)) }}
{% endmacro %}

{% macro default__get_intervals_between(start_date, end_date, datepart) %}
    {% if not execute %}{{ return(1) }}{% endif %}
    {{ return(dbt.run_query('select ' ~ dbt.datediff(start_date, end_date, datepart))[0][0]) }}
{% endmacro %}

{% macro date_spine(datepart, start_date, end_date) %}
    {{ return(adapter.dispatch('date_spine', 'dbt')(datepart, start_date, end_date)) }}
{% endmacro %}

{% macro default__date_spine(datepart, start_date, end_date) %}
    {%- set column = 'date_' ~ datepart %}

    with rawdata as (

        {{ dbt.generate_series(dbt.get_intervals_between(start_date, end_date, datepart)) }}

    ),

    all_periods as (

        select (
            {{ dbt.dateadd(datepart, 'row_number() over (order by 1) - 1', start_date) }}
        ) as {{ column }}
        from rawdata

    ),

    filtered as (

        select *
        from all_periods
        where {{ column }} <= {{ end_date }}

    )

    select * from filtered

{% endmacro %}

{# The rest compute in the template, and give no SQL. #}

{% macro py_current_timestring() %}
    {{ return(modules.datetime.datetime.now().strftime('%Y%m%d%H%M%S%f')) }}
{% endmacro %}

{% macro convert_datetime(date_str, date_fmt) %}
    {{ return(modules.datetime.datetime.strptime(date_str.strip(), date_fmt)) }}
{% endmacro %}

{% macro dates_in_range(start_date_str, end_date_str=none, in_fmt='%Y%m%d', out_fmt='%Y%m%d') %}
    {% set first = convert_datetime(start_date_str, in_fmt) %}
    {% set last = first if end_date_str is none else convert_datetime(end_date_str, in_fmt) %}
    {% if last < first %}
        {{ exceptions.raise_compiler_error('The range starts at ' ~ first ~ ', after its end at ' ~ last ~ '.') }}
    {% endif %}
    {% set days = [] %}
    {% for offset in range((last - first).days + 1) %}
        {% set day = first + modules.datetime.timedelta(days=offset) %}
        {% do days.append(day.strftime(out_fmt) if out_fmt else day) %}
    {% endfor %}
    {{ return(days) }}
{% endmacro %}

{% macro partition_range(raw_partition_date, date_fmt='%Y%m%d') %}
    {% set ends = (raw_partition_date | string).split(',') %}
    {% if ends | length > 2 %}
        {{ exceptions.raise_compiler_error('Expected one date, or two with a comma between: ' ~ raw_partition_date) }}
    {% endif %}
    {{ return(dates_in_range(ends[0], ends[-1], in_fmt=date_fmt)) }}
{% endmacro %}
