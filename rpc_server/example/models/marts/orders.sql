with totals as (
    select order_id, sum(quantity) as items, sum(amount) as amount
    from {{ ref('priced_items') }}
    group by order_id
)

select
    orders.order_id,
    orders.customer_id,
    orders.ordered_at,
    orders.status,
    orders.payment_method,
    totals.items,
    totals.amount
from {{ ref('stg_orders') }} as orders
inner join totals on orders.order_id = totals.order_id
