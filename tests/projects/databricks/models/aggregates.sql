select {{ dbt.any_value('id') }} as id, {{ dbt.bool_or('paid') }} as paid, {{ dbt.listagg('customer', "','", none, 1) }} as names
from {{ ref('orders') }}
where id = 1
