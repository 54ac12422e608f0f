{% macro who() %}root{% endmacro %}

{% macro thread_id() %}a macro{% endmacro %}

{% macro default__flavour() %}root default{% endmacro %}

{% macro test_positive(model, column_name) %}
select * from {{ model }} where {{ column_name }} <= 0
{% endmacro %}
