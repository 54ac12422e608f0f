{{ config(materialized='table', partition_by={'field': 'id', 'data_type': 'int64', 'range': {'start': 0, 'end': 9, 'interval': 3}}) }}
select * from {{ ref('current_orders') }}
