{{ config(grants={'roles/bigquery.dataViewer': ['user:a@example.com', 'group:b@example.com']}, labels={'a': 'b'}) }}
select * from {{ ref('current_orders') }}
