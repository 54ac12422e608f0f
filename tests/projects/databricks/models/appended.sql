{{ config(materialized='incremental', incremental_strategy='append') }}
select * from {{ ref('current_orders') }}
