{{ config(materialized='ephemeral', alias='first_step') }}

select id from {{ ref('customers') }} -- a comment at the end
