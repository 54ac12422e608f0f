{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='changed_at', batch_size='day',
  begin='2024-01-01', unique_key='id' if target.type == 'postgres' else none) }}
select *, '{{ model.batch.id if model.batch else '' }}' as batch from {{ ref('orders') }}
