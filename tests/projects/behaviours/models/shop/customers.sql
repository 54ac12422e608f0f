select id, name, joined from {{ ref('raw_customers') }}
