select
    id as order_id,
    customer_id,
    ordered_at,
    status,
    payment_method
from {{ source('webshop', 'orders') }}
