{{ config(tags='logic') }}
select * from {{ ref('orders') }} where customer_id not in (select id from {{ ref('step_one') }})
