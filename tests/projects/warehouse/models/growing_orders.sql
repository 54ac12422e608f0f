{{ config(materialized='ephemeral') }}
select *{% if var('day') > 1 %}, total * 2 as doubled{% endif %} from {{ ref('orders') }}
