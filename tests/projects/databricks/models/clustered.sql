{{ config(materialized='table', liquid_clustered_by='id', tblproperties={'owner.team': 'data'}, databricks_tags={'layer': 'mart'}, grants={'select': ['analysts']}) }}
select * from {{ ref('current_orders') }}
