{# The second round changes one order, drops one and adds one. #}
select id, customer, amount, day, cast(updated_at as timestamp) as updated_at from {{ ref('orders') }}
{% if var('round', 1) == 2 %}
where id = 3
union all select 1, 'Changed', 11.5, date '2024-01-01', timestamp '2024-01-03 08:00:00'
union all select 4, 'New', 40, date '2024-01-03', timestamp '2024-01-03 09:00:00'
{% endif %}
