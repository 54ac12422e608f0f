{{ config(materialized='table') }}
select total, shop, id from {{ ref('orders') }}
