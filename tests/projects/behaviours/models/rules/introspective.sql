{% set seed = ref('raw_customers') %}
select
{%- for column in adapter.get_columns_in_relation(seed) %}
    {{ column.quoted }}, -- {{ column.data_type }} {{ column.is_string() }} {{ column.is_number() }}
{%- endfor %}
    {{ load_relation(seed) is not none }} as built,
    '{{ api.Relation.create(schema="s", identifier="t").include(database=false) }}' as made
from {{ seed }}
