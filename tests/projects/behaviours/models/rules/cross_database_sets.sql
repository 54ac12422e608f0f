select generated_number from ({{ dbt.generate_series(10) }}) as numbers
{{ dbt.except() }} select 1
{{ dbt.intersect() }} select count(*) from (
    {{ dbt.date_spine('day', "cast('2024-01-01' as date)", "cast('2024-01-08' as date)") }}
) as days
