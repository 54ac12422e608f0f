{# So that two builds of one day give the same history. #}
{% macro snapshot_get_time() %}cast('2024-02-0{{ var("day") }}' as timestamp){% endmacro %}
