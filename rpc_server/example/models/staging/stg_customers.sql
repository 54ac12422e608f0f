select
    id as customer_id,
    country,
    channel,
    signed_up_on
from {{ source('webshop', 'customers') }}
