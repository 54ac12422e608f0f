{# The cross-database macros. `spark__` and `databricks__` are split as in dbt, since packages call them by name. #}

{% macro spark__current_timestamp() %}current_timestamp(){% endmacro %}

{% macro spark__date(year, month, day) -%}
    to_date('{{ modules.datetime.date(year, month, day).isoformat() }}', 'yyyy-MM-dd')
{%- endmacro %}

{% macro databricks__dateadd(datepart, interval, from_date_or_timestamp) -%}
    timestampadd({{ datepart }}, {{ interval }}, {{ from_date_or_timestamp }})
{%- endmacro %}

{# Both ends are cut to the period, so that this counts the boundaries between them. #}
{% macro databricks__datediff(first_date, second_date, datepart) -%}
    timestampdiff({{ datepart }}, {{ date_trunc(datepart, first_date) }}, {{ date_trunc(datepart, second_date) }})
{%- endmacro %}

{% macro assert_not_null(function, arg) %}
    {{ return(adapter.dispatch('assert_not_null', 'dbt')(function, arg)) }}
{% endmacro %}

{% macro spark__assert_not_null(function, arg) %}
    {%- set value = function ~ '(' ~ arg ~ ')' %}
    coalesce({{ value }}, nvl2({{ value }}, assert_true({{ value }} is not null), null))
{% endmacro %}

{% macro spark__concat(fields) %}concat({{ fields | join(', ') }}){% endmacro %}

{% macro spark__escape_single_quotes(expression) %}{{ expression | replace("'", "\\'") }}{% endmacro %}

{# `split` takes a regular expression and counts from 0. The SQL comment is part of dbt's output. #}
{% macro databricks__split_part(string_text, delimiter_text, part_number) %}
        get(split(
            {{ string_text }},
            -- escape if starts with a special character
            case when regexp_extract({{ delimiter_text }}, '([^A-Za-z0-9])(.*)', 1) != '_'
                then concat('\\', {{ delimiter_text }})
                else {{ delimiter_text }} end
        {% if part_number >= 0 -%}
        ), {{ [part_number - 1, 0] | max }})
        {% else -%}
        ), length({{ string_text }}) - length( replace({{ string_text }}, {{ delimiter_text }}, '') ) + 1 + {{ part_number }} )
        {% endif %}
{% endmacro %}

{# Text cannot be cast to these types, so a unit test's quoted value is taken as an expression. #}
{% macro spark__safe_cast(field, type) %}
    {%- set is_expression = field is string and type.lower().startswith(('array', 'map', 'struct')) -%}
    cast({{ field.strip('"').strip("'") if is_expression else field }} as {{ type }})
{% endmacro %}

{% macro spark__any_value(expression) %}first({{ expression }}){% endmacro %}

{% macro spark__bool_or(expression) %}max({{ expression }}){% endmacro %}

{% macro spark__listagg(measure, delimiter_text, order_by_clause, limit_num) %}
    {%- if order_by_clause %}{% do exceptions.warn('listagg ignores its order_by_clause on Databricks.') %}{% endif -%}
    {%- set values = 'collect_list(' ~ measure ~ ')' %}
    array_join( {{ 'slice( ' ~ values ~ ' , 1, ' ~ limit_num ~ ')' if limit_num else values }} , {{ delimiter_text }})
{% endmacro %}

{% macro spark__array_construct(inputs, data_type) %}array( {{ inputs | join(' , ') }} ){% endmacro %}

{% macro spark__array_concat(array_1, array_2) %}concat({{ array_1 }}, {{ array_2 }}){% endmacro %}

{% macro spark__array_append(array, new_element) -%}
    {{ array_concat(array, array_construct([new_element])) }}
{%- endmacro %}
