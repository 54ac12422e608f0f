{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key=['id', 'shop'], predicates=['total > 15']) }}
select * from {{ ref('orders') }}
