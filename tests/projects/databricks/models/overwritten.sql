{{ config(materialized='incremental', incremental_strategy='insert_overwrite', partition_by='day') }}
select * from {{ ref('current_orders') }}
