{% set query %}
select cast(1.5 as double precision) as f, cast(2 as integer) as i, '007' as s, cast(null as integer) as n,
    cast('2024-01-02' as date) as d, true as b
{% endset %}
{% set table = run_query(query) %}
{% call statement('named', fetch_result=true) %}select 'x' as letter union all select 'y' order by 1{% endcall %}
{% if execute %}
-- {{ table.rows[0].values() }} {{ table.column_names }} {{ table.columns['s'].values() }}
-- {{ load_result('named')['data'] }}
{% endif %}
select 1 as id
