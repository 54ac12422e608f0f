{{ config(materialized='incremental', unique_key='id', zorder='id') }}
select * from {{ ref('current_orders') }}
