select count(*) from {{ ref('orders') }} join {{ ref('step_one') }} using (id)
