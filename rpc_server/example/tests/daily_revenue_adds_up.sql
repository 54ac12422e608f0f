-- Fails if the incremental model has drifted from the orders that it sums.
select daily.revenue, orders.amount
from (select sum(revenue) as revenue from {{ ref('daily_revenue') }}) as daily
cross join (select sum(amount) as amount from {{ ref('orders') }}) as orders
where daily.revenue != orders.amount
