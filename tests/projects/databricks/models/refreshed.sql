{{ config(materialized='materialized_view', partition_by='day', tblproperties={'a': 'b'}, schedule={'cron': '0 0 * * * ? *'}) }}
select * from {{ ref('current_orders') }}
