{% test between(model, column_name, bounds, strict=false) %}
{{ config(severity='warn') }}
select * from {{ model }}
where {{ column_name }} <{{ '=' if strict }} {{ bounds.low }} or {{ column_name }} > {{ bounds.high }}
{% endtest %}
