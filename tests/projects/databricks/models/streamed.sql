{{ config(materialized='streaming_table', liquid_clustered_by='id') }}
select * from stream {{ ref('merged') }}
