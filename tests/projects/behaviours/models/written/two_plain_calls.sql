{{ config(materialized='view', tags='plain') }}
{{ config(meta={'second': 'call'}) }}
select * from {{ ref('customers') }}
