select
    products.product_id,
    products.product_name,
    products.category,
    sum(items.quantity) as units,
    sum(items.amount) as revenue
from {{ ref('priced_items') }} as items
inner join {{ ref('stg_products') }} as products on items.product_id = products.product_id
group by 1, 2, 3
