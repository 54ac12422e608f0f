-- depends_on: {{ ref('raw_orders') }}
select id, customer_id, status, amount, updated_at from {{ source('raw', 'orders') }}
