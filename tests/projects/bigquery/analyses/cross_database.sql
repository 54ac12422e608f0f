{% set orders = ref('current_orders') %}
{{ [dbt.dateadd('day', 1, 'a'), dbt.datediff('a', 'b', 'month'), dbt.date_trunc('month', 'a')] | join(' ') }}
{{ [dbt.last_day('a', 'month'), dbt.date(2024, 2, 29), dbt.current_timestamp(), dbt.current_timestamp_backcompat()] | join(' ') }}
{{ [dbt.concat(['a', 'b']), dbt.hash('a'), dbt.split_part('a', 'b', 2), dbt.split_part('a', 'b', -1)] | join(' ') }}
{{ [dbt.position('a', 'b'), dbt.right('a', 2), dbt.length('a'), dbt.replace('a', 'b', 'c')] | join(' ') }}
{{ [dbt.string_literal('a'), dbt.escape_single_quotes("it's"), dbt.cast_bool_to_text('a')] | join(' ') }}
{{ [dbt.type_string(), dbt.type_int(), dbt.type_bigint(), dbt.type_float(), dbt.type_numeric()] | join(' ') }}
{{ [dbt.type_timestamp(), dbt.type_boolean(), dbt.cast('a', 'b'), dbt.except(), dbt.intersect()] | join(' ') }}
{{ [dbt.safe_cast('a', 'int64'), dbt.safe_cast([1], 'array<int64>'), dbt.safe_cast({'a': 1}, 'json')] | join(' ') }}
{{ [dbt.safe_cast("'struct(1)'", 'struct<a int64>'), dbt.safe_cast(["'a'", 'b'], 'array<struct<a int64>>')] | join(' ') }}
{{ [dbt.any_value('a'), dbt.bool_or('a'), dbt.listagg('a'), dbt.listagg('a', 'b', 'order by c', 2)] | join(' ') }}
{{ [dbt.array_construct([1, 2]), dbt.array_construct([]), dbt.array_append('a', 1), dbt.array_concat('a', 'b')] | join(' ') }}
{{ [dbt.get_empty_subquery_sql('a'), snapshot_hash_arguments(['a', 'b']), snapshot_string_as_time('a')] | join(' ') }}
{{ [source('raw', 'clicks'), orders.project, orders.dataset, target.project, target.dataset, target.location] | join(' ') }}
{% for view in ['COLUMNS', 'SCHEMATA', '__TABLES__', none] %}{{ orders.information_schema(view) }} {% endfor %}
{{ orders.incorporate(location='eu').information_schema('TABLE_STORAGE') }}
{{ orders.information_schema().replace(information_schema_view='TABLES') }}
{{ adapter.parse_partition_by({'field': 'A', 'data_type': 'datetime'}).render('t') }} {{ adapter.quote('a') }}
{{ api.Column.translate_type('text') }} {{ api.Column.string_type(3) }} {{ api.Column('a', 'STRING').data_type }}
{% for column in adapter.get_columns_in_relation(orders) %}
{{ [column.quoted, column.dtype, column.data_type, column.mode, column.is_string(), column.is_number()] | join(' ') }}
{% endfor %}
