{% for name in ['string', 'timestamp', 'float', 'numeric', 'bigint', 'int', 'boolean'] %}[{{ dbt['type_' ~ name]() }}]{% endfor %}
[{{ dbt.cast('a', 'int') }}] [{{ dbt.safe_cast('a', 'int') }}] [{{ dbt.cast_bool_to_text('a') }}]
[{{ dbt.concat(['a', 'b']) }}] [{{ dbt.hash('a') }}] [{{ dbt.string_literal('a') }}] [{{ dbt.escape_single_quotes("it's") }}]
[{{ dbt.length('a') }}] [{{ dbt.position('a', 'b') }}] [{{ dbt.right('a', 2) }}] [{{ dbt.replace('a', 'b', 'c') }}]
[{{ dbt.split_part('a', "','", 2) }}] [{{ dbt.split_part('a', "','", -2) }}] [{{ dbt.default__split_part('a', 'b', 1) }}]
[{{ dbt.any_value('a') }}] [{{ dbt.default__any_value('a') }}] [{{ dbt.bool_or('a') }}] [{{ dbt.equals('a', 'b') }}]
{% for order in [none, 'order by b'] %}{% for limit in [none, 3] %}
[{{ dbt.listagg('a', "'-'", order, limit) }}] [{{ dbt.default__listagg('a', "'-'", order, limit) }}]
{% endfor %}{% endfor %}
[{{ dbt.listagg('a') }}] [{{ dbt.array_construct() }}] [{{ dbt.array_construct([1, 2]) }}] [{{ dbt.array_construct([], 'text') }}]
[{{ dbt.array_append('a', 1) }}] [{{ dbt.array_concat('a', 'b') }}] [{{ dbt.except() }}] [{{ dbt.intersect() }}]
{% for bound in [1, 2, 8, 9] %}[{{ dbt.get_powers_of_two(bound) }}] [{{ dbt.generate_series(bound) }}] [{{ dbt.default__generate_series(bound) }}]{% endfor %}
[{{ dbt.current_timestamp() }}] [{{ dbt.current_timestamp_backcompat() }}] [{{ dbt.current_timestamp_in_utc_backcompat() }}]
[{{ dbt.date(2024, 2, 3) }}] [{{ dbt.default__dateadd('day', 1, 'a') }}] [{{ dbt.default__datediff('a', 'b', 'day') }}]
{% for part in ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second', 'millisecond', 'microsecond'] %}
[{{ dbt.dateadd(part, -1, 'a') }}] [{{ dbt.datediff('a', 'b', part) }}] [{{ dbt.date_trunc(part, 'a') }}] [{{ dbt.last_day('a', part) }}]
{% endfor %}
[{{ dbt.dateadd(datepart='WEEK', interval='n', from_date_or_timestamp='a') }}]
[{{ dbt.date_spine('day', "cast('2024-01-01' as date)", "cast('2024-01-06' as date)") }}]
[{{ dates_in_range('20240227', '20240301') }}] [{{ partition_range('20240101') }}] [{{ partition_range('20240101,20240102') }}]
[{{ get_empty_subquery_sql('select 1') }}] [{{ get_limit_subquery_sql('select 1', 5) }}] [{{ get_limit_subquery_sql('select 1', none) }}]
[{{ get_empty_schema_sql({'a': {'name': 'a', 'data_type': 'int'}, 'b': {'name': 'B', 'data_type': 'text', 'quote': true}}) }}]
[{{ generate_schema_name(' x ', none) }}] [{{ generate_schema_name_for_env('x', none) }}] [{{ generate_database_name() }}]
[{{ generate_alias_name(none, {'name': 'm', 'version': 1.5}) }}] [{{ generate_alias_name(' a ', none) }}]
[{{ is_incremental() }}] [{{ should_full_refresh() }}]
[{{ get_seed_column_quoted_csv({'config': {}}, ['a', 'b']) }}] [{{ get_seed_column_quoted_csv({'config': {'quote_columns': false}}, ['a']) }}]
