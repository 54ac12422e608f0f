select id, name, joined from {{ ref('customers') }}
