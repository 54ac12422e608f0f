{{ config(materialized='incremental', incremental_strategy='merge', unique_key=['id'], merge_update_columns=['total'],
  incremental_predicates=['DBT_INTERNAL_DEST.id > 1']) }}
select * from {{ ref('orders') }}
