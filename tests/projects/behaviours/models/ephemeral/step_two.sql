{{ config(materialized='ephemeral') }}
with inner_rows as (select * from {{ ref('step_one') }})
select * from inner_rows
