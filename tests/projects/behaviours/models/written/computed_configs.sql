{{ config(
    materialized=var('kind', 'view'),
    alias='computed_' ~ var('region'),
    meta={'a': -1, 'b': (1, 2), 'c': target.name == 'prod' and not false, 'd': var('statuses')[0] | upper},
    enabled=true if var('statuses') else false,
) }}
{{ config(grants={}) }}
select {{ apply_to(quoted_region) }} as region
