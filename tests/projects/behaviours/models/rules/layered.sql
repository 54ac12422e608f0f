{{ config(materialized='view', tags=['from_call'], meta={'owner': 'call'}, pre_hook='select 3') }}
{{ config(post_hook=[after_commit('select 4'), ' '], grants={'+select': []}) }}
select '{{ config.get("materialized") }}' as materialized, '{{ model.config.tags | join(",") }}' as tags
