{% set query %}
select 1 as whole, cast(1.5 as double precision) as fraction, cast(1234.50 as decimal(8,2)) as exact, '007' as digits, '' as blank,
    true as flag, date '2024-01-02' as day, timestamp '2024-01-02 03:04:05' as moment, array[1, 2] as list, 1 as whole,
    time '01:02:03' as clock, interval '1 day' as span
union all select 2, 2, null, 'null', null, false, null, null, null, 3, null, null
order by 1
{% endset %}
{% set table = run_query(query) %}
{% call statement('kept', fetch_result=true) %}select 1 as a, 'b' as b{% endcall %}
{% set kept = load_result('kept') %}
{% if execute %}
{{ table.column_names }} {{ table | length }} {{ table.rows | length }} {{ table.rows[0] }} {{ table[1]['digits'] }} {{ table[0].day }}
{% for column in table.columns %}{{ column.name }} {{ column.values() }} {{ column.values_without_nulls() | length }}
{% endfor %}
{{ table.columns['whole'] }} {{ table.columns[0] | sum }} {{ table.columns.keys() }} {{ table.rows[1].dict() }} {{ table.rows[0].items()[:2] }}
{{ table.rows[0].get('absent', 5) }} {{ 2 in table.columns[0] }} {{ table.rows | map(attribute='whole') | list }} {{ table.rows[0][1:3] }}
{{ table.rename(column_names=table.column_names | map('upper') | list).column_names }} {{ table.select(['flag']).rows[0].values() }}
{{ table.order_by('whole', reverse=true).limit(1).exclude(['list']).rows[0].values() | length }}
{% set small = table.select(['whole', 'digits', 'fraction', 'flag']) %}
{% for result in [small.pivot('flag'), small.pivot('flag', 'digits'), small.join(small, 'whole'), small.merge([small, small]),
    small.distinct('flag'), small.normalize('whole', ['digits']), small.denormalize('digits', 'flag', 'fraction'),
    small.bins('fraction', 2, 0, 4), small.homogenize('whole', [1, 2, 3]), small.group_by('digits').merge(),
    small.group_by('digits')['007'], small.rename({'flag': 'Is On'}, slug_columns=true), small.where(dict)] %}
{{ result.column_names }} {% for row in result %}{{ row.values() | join('|') }} {% endfor %}
{% endfor %}
{{ small.group_by('digits').keys() }} {{ small.find(dict).digits }} {{ small }}
{{ kept.data }} {{ kept['table'].columns[1].values() }} {{ kept.response }} {{ kept.response.code }} {{ load_result('absent') }}
{{ run_query('select 1 as a where false').columns[0].values() }} {{ get_columns_in_query('select 1 as a, 2 as b') }}
{% set existing = adapter.get_relation(target.database, target.schema, 'existing') %}
{{ existing.identifier }} {{ existing.type }} {{ load_relation(this) }} {{ adapter.check_schema_exists(target.database, target.schema) }}
{{ adapter.check_schema_exists(target.database, 'absent') }} {{ adapter.get_columns_in_relation(this) }}
{% for c in adapter.get_columns_in_relation(existing) %}
{{ c.name }} {{ c.dtype }} {{ c.data_type }} {{ c.char_size }} {{ c.numeric_precision }} {{ c.numeric_scale }} {{ c.is_numeric() }}
{% endfor %}
{% endif %}
