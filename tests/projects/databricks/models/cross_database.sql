{{ config(materialized='table') }}
select
    {{ dbt.dateadd('day', 1, 'day') }} as next_day,
    {{ dbt.datediff('day', "date '2024-03-01'", 'month') }} as months,
    {{ dbt.date_trunc('month', 'day') }} as month_start,
    {{ dbt.last_day('day', 'month') }} as month_end,
    {{ dbt.date(2024, 2, 29) }} as leap_day,
    {{ dbt.concat(['customer', "'!'"]) }} as shouted,
    {{ dbt.hash('id') }} as hashed,
    {{ dbt.split_part("'a-b-c'", "'-'", 2) }} as middle,
    {{ dbt.split_part("'a-b-c'", "'-'", -1) }} as ending,
    {{ dbt.safe_cast('id', dbt.type_string()) }} as label,
    {{ dbt.cast('id', dbt.type_bigint()) }} as big,
    cast(id as {{ dbt.type_int() }}) as whole,
    cast(id as {{ dbt.type_float() }}) as fraction,
    cast(id as {{ dbt.type_numeric() }}) as exact,
    cast(day as {{ dbt.type_timestamp() }}) as midnight,
    {{ dbt.cast_bool_to_text('paid') }} as paid,
    '{{ dbt.escape_single_quotes("it's") }}' as escaped,
    {{ dbt.position("'b'", "'abc'") }} as place,
    {{ dbt.right("'abc'", 2) }} as tail,
    {{ dbt.array_append(dbt.array_construct([1, 2]), 3) }} as numbers,
    {{ dbt.current_timestamp() }} is not null as timely
from {{ ref('orders') }}
