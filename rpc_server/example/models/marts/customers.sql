with spending as (
    select
        customer_id,
        count(*) as orders,
        max(ordered_at) as last_ordered_at,
        sum(amount) as lifetime_value
    from {{ ref('orders') }}
    where status != 'returned'
    group by customer_id
)

select
    customers.customer_id,
    customers.country,
    customers.channel,
    customers.signed_up_on,
    spending.last_ordered_at,
    coalesce(spending.orders, 0) as orders,
    coalesce(spending.lifetime_value, 0) as lifetime_value
from {{ ref('stg_customers') }} as customers
left join spending on customers.customer_id = spending.customer_id
