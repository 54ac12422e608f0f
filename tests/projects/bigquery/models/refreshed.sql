{{ config(materialized='materialized_view', cluster_by='id', enable_refresh=true, refresh_interval_minutes=5.0) }}
select id from {{ ref('merged') }}
