{{ config(
    materialized='table', partition_by={'field': 'updated_at', 'data_type': 'timestamp', 'granularity': 'month'},
    cluster_by=['customer', 'id'], labels={'team': 'sales'}, hours_to_expiration=6, kms_key_name='key',
    partition_expiration_days=7, persist_docs={'relation': true}
) }}
select * from {{ ref('current_orders') }}
