{{ config(materialized='incremental', incremental_strategy='replace_where', incremental_predicates="day >= '2024-01-02'") }}
select * from {{ ref('current_orders') }}
{% if is_incremental() %} where day >= '2024-01-02' {% endif %}
