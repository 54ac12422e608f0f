select 1 as id, 1 as customer_id, 2.5 as amount, 'web' as channel, date '2024-01-01' as paid_on
