{{ config(materialized='table', contract={'enforced': true}) }}
select id, struct(customer as name, [amount] as amounts) as buyer from {{ ref('current_orders') }}
