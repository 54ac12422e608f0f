{# The cross-database macros, and the one generic test whose SQL differs. #}

{% macro bigquery__current_timestamp() %}current_timestamp(){% endmacro %}

{% macro bigquery__current_timestamp_backcompat() %}current_timestamp{% endmacro %}

{% macro bigquery__date(year, month, day) %}date({{ [year, month, day] | join(', ') }}){% endmacro %}

{% macro bigquery__date_trunc(datepart, date) -%}
    {{ dbt._call_on_lines('timestamp_trunc', ['cast(' ~ date ~ ' as timestamp)', datepart]) | trim }}
{%- endmacro %}

{% macro bigquery__dateadd(datepart, interval, from_date_or_timestamp) %}
    {%- set start = 'cast( ' ~ from_date_or_timestamp ~ ' as datetime)' %}
    {{ dbt._call_on_lines('datetime_add', [start, 'interval ' ~ interval ~ ' ' ~ datepart]) }}
{% endmacro %}

{% macro bigquery__datediff(first_date, second_date, datepart) %}
    {%- set ends = ['cast(' ~ second_date ~ ' as datetime)', 'cast(' ~ first_date ~ ' as datetime)'] %}
    {{ dbt._call_on_lines('datetime_diff', ends + [datepart]) }}
{% endmacro %}

{% macro bigquery__hash(field) %}to_hex({{ dbt.default__hash(field) }}){% endmacro %}

{% macro bigquery__string_literal(value) %}{{ "'" * 3 ~ value ~ "'" * 3 }}{% endmacro %}

{% macro bigquery__escape_single_quotes(expression) %}{{ expression | replace("'", "\\'") }}{% endmacro %}

{% macro bigquery__position(substring_text, string_text) -%}
    {{ dbt._call_on_lines('strpos', [string_text, substring_text]) }}
{%- endmacro %}

{% macro bigquery__right(string_text, length_expression) %}
    case when {{ length_expression }} = 0 then '' else
    {{- dbt._call_on_lines('substr', [string_text, '-1 * (' ~ length_expression ~ ')']) }}
    end
{%- endmacro %}

{% macro bigquery__split_part(string_text, delimiter_text, part_number) %}
    {%- set delimiters = 'length(' ~ string_text ~ ') - length( replace(' ~ string_text ~ ',  ' ~ delimiter_text ~ ", '') )" %}
    {%- set offset = part_number - 1 if part_number >= 0 else ' ' ~ delimiters ~ ' + 1 + ' ~ part_number ~ ' ' %}
    {{ dbt._call_on_lines('split', [string_text, delimiter_text]) }}[safe_offset({{ offset }})]
{% endmacro %}

{% macro bigquery__bool_or(expression) %}logical_or({{ expression }}){% endmacro %}

{% macro bigquery__listagg(measure, delimiter_text, order_by_clause, limit_num) %}
    {%- set rest = [delimiter_text, order_by_clause, limit_num and 'limit ' ~ limit_num] | select | join('\n') %}
    {{- dbt._call_on_lines('string_agg', [measure, rest]) }}
{%- endmacro %}

{% macro bigquery__array_construct(inputs, data_type) %}
    {{ '[ ' ~ inputs | join(' , ') ~ ' ]' if inputs else 'ARRAY<' ~ data_type ~ '>[]' }}
{% endmacro %}

{% macro bigquery__array_concat(array_1, array_2) %}array_concat({{ array_1 }}, {{ array_2 }}){% endmacro %}

{% macro bigquery__array_append(array, new_element) -%}
    {{ array_concat(array, array_construct([new_element])) }}
{%- endmacro %}

{% macro bigquery__except() %}
    except distinct
{% endmacro %}

{% macro bigquery__intersect() %}
    intersect distinct
{% endmacro %}

{# An array is cast item by item. Text cannot be cast to a struct or a geography, so it is taken as an expression. #}
{% macro bigquery__safe_cast(field, type) %}
    {%- set kind = type | lower %}
    {%- if kind.startswith('array') and field is sequence and field is not string and field is not mapping and field %}
        {%- set item = kind[6:-1] %}
        {%- set items = field if not item.startswith(('struct', 'geography'))
            else '[ ' ~ field | map('trim', '"') | map('trim', "'") | join(', ') ~ ' ]' %}
    (select array_agg(safe_cast(i as {{ item }})) from unnest({{ items }}) i)
    {%- elif kind == 'json' and field is mapping %}
    safe_cast(json {{ dbt.string_literal(tojson(field)) }} as json)
    {%- elif kind == 'json' and field is string and field.startswith(("'{", "'[")) %}
    parse_json({{ field }})
    {%- elif kind.startswith(('struct', 'geography')) and field is string %}
    safe_cast({{ field | trim('"') | trim("'") }} as {{ type }})
    {%- else %}
    safe_cast({{ field }} as {{ type }})
    {%- endif %}
{% endmacro %}

{# The alias keeps a column from being mistaken for a table of the same name. #}
{% macro bigquery__test_unique(model, column_name) %}
with dbt_test__target as (
    select {{ column_name }} as unique_field
    from {{ model }}
    where {{ column_name }} is not null
)
select unique_field, count(*) as n_records
from dbt_test__target
group by unique_field
having count(*) > 1
{% endmacro %}

{% macro bigquery__snapshot_hash_arguments(args) -%}
    to_hex(md5(concat({% for arg in args %}{{ '' if loop.first else ", '|'," }}coalesce(cast({{ arg }} as string), ''){% endfor %})))
{%- endmacro %}

{% macro bigquery__snapshot_string_as_time(timestamp) %}TIMESTAMP("{{ timestamp }}"){% endmacro %}
