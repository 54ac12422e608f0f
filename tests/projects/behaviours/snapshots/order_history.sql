{% snapshot order_history %}
{{ config(unique_key='id', strategy='timestamp', updated_at='updated_at') }}
select * from {{ ref('orders') }}
{% endsnapshot %}

{% snapshot status_history %}
{{ config(target_schema='fixed', unique_key='id', strategy='check', check_cols=['status']) }}
select id, status from {{ ref('orders') }}
{% endsnapshot %}
