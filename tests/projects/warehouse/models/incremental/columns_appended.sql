{{ config(materialized='incremental', unique_key='id', on_schema_change='append_new_columns') }}
select id,
{% if var('day') == 1 %}
  cast(id as integer) as grows, cast(shop as varchar(5)) as widens, status
{% else %}
  cast(id as bigint) as grows, cast(shop || ' shop' as varchar(20)) as widens, total, shop
{% endif %}
from {{ ref('orders') }}
