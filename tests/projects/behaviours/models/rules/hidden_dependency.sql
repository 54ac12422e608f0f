-- depends_on: {{ ref('customers') }}
{# {{ ref('orders') }} is in a Jinja comment, so it does not count. #}
{% if execute %}select id from {{ ref('customers') }}{% endif %}
