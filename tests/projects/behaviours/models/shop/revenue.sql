select customer_id
{%- for status in var('statuses') %},
    sum(case when status = '{{ status }}' then amount else 0 end) as {{ status }}
{%- endfor %}
from {{ ref('orders') }}
group by 1
