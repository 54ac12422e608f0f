{% set day, later = "cast('2024-01-31' as date)", "cast('2025-03-01 12:30:00' as timestamp)" %}
select
    {% for part in ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second', 'millisecond', 'microsecond'] %}
    {{ dbt.datediff(day, later, part) }} as diff_{{ part }},
    {% endfor %}
    {% for part in ['year', 'month', 'week', 'day', 'hour'] %}
    {{ dbt.dateadd(part, 2, day) }} as add_{{ part }},
    {{ dbt.date_trunc(part, later) }} as trunc_{{ part }},
    {% endfor %}
    {% for part in ['month', 'quarter', 'year'] %}
    {{ dbt.last_day(day, part) }} as last_{{ part }},
    {% endfor %}
    {% for name in ['string', 'timestamp', 'float', 'numeric', 'bigint', 'int', 'boolean'] %}
    {{ dbt.cast('null', dbt['type_' ~ name]()) }} as a_{{ name }},
    {% endfor %}
    {{ dbt.date(2024, 2, 9) }} as a_date,
    {{ dbt.current_timestamp() }} is not null as has_clock,
    {{ dbt.current_timestamp_backcompat() }} is not null as has_old_clock,
    {{ dbt.current_timestamp_in_utc_backcompat() }} is not null as has_utc_clock,
    {{ dbt.safe_cast("'1'", dbt.type_int()) }} as safely,
    {{ dbt.cast_bool_to_text('1 = 1') }} as truth,
    {{ dbt.concat(["'a'", "'b'"]) }} as joined,
    {{ dbt.hash("'a'") }} as hashed,
    {{ dbt.length("'abc'") }} as how_long,
    {{ dbt.position("'b'", "'abc'") }} as place,
    {{ dbt.replace("'abc'", "'b'", "'x'") }} as replaced,
    {{ dbt.right("'abc'", 2) }} as ending,
    {{ dbt.split_part("'a-b-c'", "'-'", 1) }} as first_part,
    {{ dbt.split_part("'a-b-c'", "'-'", -1) }} as last_part,
    {{ dbt.string_literal(dbt.escape_single_quotes("it's")) }} as quoted,
    {{ dbt.array_append(dbt.array_construct([1, 2]), 3) }} as appended,
    {{ dbt.array_concat(dbt.array_construct([1]), dbt.array_construct([], 'integer')) }} as concatenated,
    {{ dbt.equals('1', '2') }} as same,
    {{ dbt.any_value('name') }} is null as any_name,
    {{ dbt.bool_or('id > 1') }} as any_later,
    {{ dbt.listagg('name', "', '", 'order by id') }} as names,
    {{ dbt.listagg('name', "', '", 'order by id', 2) }} as two_names
from {{ ref('customers') }}
