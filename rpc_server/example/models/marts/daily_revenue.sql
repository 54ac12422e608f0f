{{ config(materialized='incremental', unique_key='order_date') }}

select
    cast(ordered_at as date) as order_date,
    count(*) as orders,
    {%- for method in var('payment_methods') %}
    sum(case when payment_method = '{{ method }}' then amount else 0 end) as {{ method }}_revenue,
    {%- endfor %}
    sum(amount) as revenue
from {{ ref('orders') }}
{% if is_incremental() %}
-- The latest day may have been partial, so it is counted again.
where ordered_at >= (select max(order_date) from {{ this }})
{% endif %}
group by 1
