{{ config(materialized='incremental', unique_key='id') }}
select id,
{% if var('day') == 1 %}
  cast(id as integer) as grows, cast(shop as varchar(5)) as widens, status
{% else %}
  cast(id as bigint) as grows, cast(shop || ' shop' as varchar(20)) as widens, total, shop, status
{% endif %}
from {{ ref('orders') }}
