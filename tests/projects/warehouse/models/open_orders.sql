select id, total from {{ ref('orders') }} where status = 'open'
