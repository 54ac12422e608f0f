select id, joined from {{ ref('customers') }}
