{# Text, in SQL that differs between warehouses. #}

{% macro concat(fields) %}
    {{ return(adapter.dispatch('concat', 'dbt')(fields)) }}
{% endmacro %}

{% macro default__concat(fields) %}{{ fields | join(' || ') }}{% endmacro %}

{% macro hash(field) %}
    {{ return(adapter.dispatch('hash', 'dbt')(field)) }}
{% endmacro %}

{% macro default__hash(field) %}md5(cast({{ field }} as {{ api.Column.translate_type('string') }})){% endmacro %}

{% macro string_literal(value) %}
    {{ return(adapter.dispatch('string_literal', 'dbt')(value)) }}
{% endmacro %}

{% macro default__string_literal(value) %}'{{ value }}'{% endmacro %}

{% macro escape_single_quotes(expression) %}
    {{ return(adapter.dispatch('escape_single_quotes', 'dbt')(expression)) }}
{% endmacro %}

{% macro default__escape_single_quotes(expression) %}{{ expression | replace("'", "''") }}{% endmacro %}

{# A call with one argument to a line. #}
{% macro _call_on_lines(function, arguments) %}

    {{ function }}(
        {{ arguments | join(',\n        ') }}
    )
{%- endmacro %}

{% macro length(expression) %}
    {{ return(adapter.dispatch('length', 'dbt')(expression)) }}
{% endmacro %}

{% macro default__length(expression) %}{{ dbt._call_on_lines('length', [expression]) }}{% endmacro %}

{% macro position(substring_text, string_text) %}
    {{ return(adapter.dispatch('position', 'dbt')(substring_text, string_text)) }}
{% endmacro %}

{% macro default__position(substring_text, string_text) -%}
    {{ dbt._call_on_lines('position', [substring_text ~ ' in ' ~ string_text]) }}
{%- endmacro %}

{% macro right(string_text, length_expression) %}
    {{ return(adapter.dispatch('right', 'dbt')(string_text, length_expression)) }}
{% endmacro %}

{% macro default__right(string_text, length_expression) -%}
    {{ dbt._call_on_lines('right', [string_text, length_expression]) }}
{%- endmacro %}

{% macro replace(field, old_chars, new_chars) %}
    {{ return(adapter.dispatch('replace', 'dbt')(field, old_chars, new_chars)) }}
{% endmacro %}

{% macro default__replace(field, old_chars, new_chars) -%}
    {{ dbt._call_on_lines('replace', [field, old_chars, new_chars]) }}
{% endmacro %}

{% macro split_part(string_text, delimiter_text, part_number) %}
    {{ return(adapter.dispatch('split_part', 'dbt')(string_text, delimiter_text, part_number)) }}
{% endmacro %}

{% macro default__split_part(string_text, delimiter_text, part_number) -%}
    {{ dbt._call_on_lines('split_part', [string_text, delimiter_text, part_number]) }}
{% endmacro %}

{# Counts from the end, by way of the number of delimiters. #}
{% macro _split_part_negative(string_text, delimiter_text, part_number) -%}
    {%- set without = 'replace(' ~ string_text ~ ',  ' ~ delimiter_text ~ ", '')" -%}
    {%- set from_start = 'length(' ~ string_text ~ ') - length( ' ~ without ~ ' ) + 2 + ' ~ part_number -%}
    {{ dbt._call_on_lines('split_part', [string_text, delimiter_text, from_start]) }}
{% endmacro %}
