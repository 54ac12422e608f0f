{{ config(materialized='incremental', incremental_strategy='insert_overwrite', partition_by={'field': 'day'}, partitions=["'2024-01-01'"]) }}
select * from {{ ref('current_orders') }}
