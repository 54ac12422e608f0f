{{ config(materialized='incremental') }}
select * from {{ ref('current_orders') }}
