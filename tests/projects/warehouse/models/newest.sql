{{ config(materialized='newest_two') }}
select * from {{ ref('orders') }}
